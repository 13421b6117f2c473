from libc.stdint cimport int64_t

from .team cimport Team


cpdef int get_limit() noexcept
cdef int team_size(int64_t work) except -1
cdef void start_call() noexcept
cdef void finish_call(const Team* team) noexcept
