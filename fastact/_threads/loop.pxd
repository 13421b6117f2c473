from libc.stdint cimport int64_t

from .._engine.floats cimport Flush
from .policy cimport Pool

# Does the pieces first <= piece < last of a job. No two threads have the same worker number.
ctypedef void (*Task)(void* job, int worker, Py_ssize_t first, Py_ssize_t last) noexcept nogil


cdef struct Loop:
    Task task
    void* job
    Py_ssize_t pieces
    int size
    int batches  # per thread; with more than one, a thread that is done takes others' batches
    Flush flush


cdef void run_alone(const Loop* loop) noexcept nogil
cdef int64_t run_on(Pool pool, int width, const Loop* loop) noexcept nogil
