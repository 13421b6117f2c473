from .call cimport Call


cdef bint is_container(value) except -1
cdef object as_array(value, str name)
cdef int read_operands(Call* call) except -1
