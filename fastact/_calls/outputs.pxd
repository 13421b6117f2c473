from .call cimport Call


cdef int place_outputs(Call* call) except -1
cdef object results(const Call* call, double total)
