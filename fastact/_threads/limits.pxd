cpdef bint set_torch_calling(bint calling) noexcept nogil
cpdef int get_limit() except -1

cdef bint torch_is_calling() except -1
cdef int usable_cores() noexcept nogil
