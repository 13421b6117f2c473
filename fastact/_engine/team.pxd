from libc.stdint cimport int64_t

from .floats cimport Flush


cdef enum:
    MAX_TEAM = 1024


cdef struct Team:
    int size
    int batches  # per thread; with more than one, a thread that is done takes others' batches
    Flush flush
    int64_t elapsed  # nanoseconds spent in parallel regions
    int64_t useful  # what one thread would have needed for the same


# Does the pieces first <= piece < last of a job. No two threads have the same worker number.
ctypedef void (*Task)(void* job, int worker, Py_ssize_t first, Py_ssize_t last) noexcept nogil

cdef int64_t now() noexcept nogil
cdef set member_ids()
cdef void share_out(Team* team, Task task, void* job, Py_ssize_t pieces) noexcept nogil
