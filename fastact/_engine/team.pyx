"""The one parallel loop."""

from cython.parallel cimport prange
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from .floats cimport FloatState, enter_kernels, leave_kernels


cdef int64_t now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec * <int64_t>1_000_000_000 + time.tv_nsec


cdef inline void work(
    Flush flush, Task task, void* job, int worker, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef FloatState caller = enter_kernels(flush)
    task(job, worker, first, last)
    leave_kernels(caller)


cdef void share_out(Team* team, Task task, void* job, Py_ssize_t pieces) noexcept nogil:
    """Give each thread one range of the pieces: the same in every call, so its cache stays warm."""
    cdef int worker, size = team.size
    cdef Flush flush = team.flush
    if size == 1:
        work(flush, task, job, 0, 0, pieces)
        return

    cdef int64_t began, busy = 0, start = now()
    for worker in prange(size, num_threads=size, schedule="static"):
        began = now()
        work(flush, task, job, worker, pieces * worker // size, pieces * (worker + 1) // size)
        busy += now() - began
    team.elapsed += now() - start
    team.useful += busy
