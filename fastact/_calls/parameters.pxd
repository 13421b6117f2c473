from .call cimport Call


cdef int read_parameters(Call* call) except -1
cdef int refuse_value(const Call* call, described, value) except -1
