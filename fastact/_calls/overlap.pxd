from .call cimport Bound, Call


cdef bint overlaps_itself(const Bound* bound) except -1
cdef bint overlap(const Bound* a, const Bound* b) except -1
cdef int protect_inputs(Call* call) except -1
