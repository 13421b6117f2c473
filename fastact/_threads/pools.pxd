from .policy cimport Pool

# A member's part in a launch. The caller is member 0. One thread may play several members in turn.
ctypedef void (*Part)(void* context, int member) noexcept nogil

cdef bint find_torch() except -1
cdef bint may_borrow_torch() noexcept nogil
cdef int openmp_cores() noexcept nogil
cdef int openmp_limit() noexcept nogil
cdef int capacity(Pool pool) noexcept nogil
cdef int muster(Pool pool, int width) noexcept nogil
cdef void launch(Pool pool, int width, Part part, void* context) noexcept nogil
cdef void end_pools() noexcept nogil
cdef void enter_child() noexcept nogil
