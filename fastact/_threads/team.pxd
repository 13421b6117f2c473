from libc.stdint cimport int64_t

from .._engine.floats cimport Flush
from .loop cimport Task


cdef struct Team:
    int size
    int batches  # per thread; with more than one, a thread that is done takes others' batches
    Flush flush
    int64_t launches  # this and the next start at 0
    int64_t gain  # nanoseconds, over a team of half the size


# One thread calls these in this order, and share_out as often as it likes. A small call skips all
# but share_out, with a size of 1, and then touches nothing that threads share.
cdef int team_size(int64_t work) except -1  # work is the nanoseconds that one thread would take
cdef void start_call() noexcept nogil
cdef void share_out(Team* team, Task task, void* job, Py_ssize_t pieces) noexcept nogil
cdef void finish_call(const Team* team) noexcept nogil
