"""The one parallel loop."""

from cython.parallel cimport prange
from libc.stdint cimport INT64_MAX
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from .floats cimport FloatState, enter_kernels, finish_stores, leave_kernels


cdef extern from * nogil:
    """
    #include <time.h>  // Python.h leaves it out from 3.13 on
    #ifdef __linux__
    #include <sys/syscall.h>
    #include <unistd.h>
    static long thread_id() { static __thread long id; return id ? id : id = syscall(SYS_gettid); }
    #else
    static long thread_id() { return 0; }
    #endif
    """
    long thread_id()
    const int __ATOMIC_RELAXED
    Py_ssize_t __atomic_fetch_add(Py_ssize_t*, Py_ssize_t, int)
    void* __builtin_alloca_with_align(size_t, size_t bits)


cdef long members[MAX_TEAM]


cdef set member_ids():
    """The system's numbers for the threads that the last teams had, but for their leaders."""
    cdef set ids = set()
    cdef int worker = 1
    while worker < MAX_TEAM and members[worker]:
        ids.add(members[worker])
        worker += 1
    return ids


cdef int64_t now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec * <int64_t>1_000_000_000 + time.tv_nsec


cdef struct Shift:  # one thread's part in a loop, on a cache line of its own
    Py_ssize_t next_batch  # other threads take from it too
    Py_ssize_t pieces_done
    int64_t busy
    char padding[40]


cdef struct Loop:
    Task task
    void* job
    Py_ssize_t pieces
    int size, batches
    Flush flush
    Shift* shifts


cdef inline void do_batch(const Loop* loop, int worker, Py_ssize_t batch) noexcept nogil:
    cdef Py_ssize_t first = loop.pieces * batch // (loop.size * loop.batches)
    cdef Py_ssize_t last = loop.pieces * (batch + 1) // (loop.size * loop.batches)
    loop.task(loop.job, worker, first, last)
    loop.shifts[worker].pieces_done += last - first


cdef void work(Loop loop, int worker) noexcept nogil:
    """A thread starts on the same range in every call, so its cache stays warm.

    Then it helps the others, whose cores may be slower or shared.
    """
    cdef Shift* shift = &loop.shifts[worker]
    cdef FloatState caller = enter_kernels(loop.flush)
    cdef Py_ssize_t batch
    cdef int turn, owner
    cdef int64_t began = now()
    if members[worker] != thread_id():
        members[worker] = thread_id()
    shift.pieces_done = 0
    if loop.batches == 1:
        do_batch(&loop, worker, worker)
    else:
        for turn in range(loop.size):
            owner = (worker + turn) % loop.size
            batch = take(&loop.shifts[owner].next_batch)
            while batch < loop.batches:
                do_batch(&loop, worker, owner * loop.batches + batch)
                batch = take(&loop.shifts[owner].next_batch)
    finish_stores()
    shift.busy = now() - began
    leave_kernels(caller)


cdef inline Py_ssize_t take(Py_ssize_t* counter) noexcept nogil:
    return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)


cdef void run_team(Team* team, Task task, void* job, Py_ssize_t pieces) noexcept nogil:
    cdef int worker, size = min(team.size, pieces)
    cdef Shift* shifts = <Shift*>__builtin_alloca_with_align(size * sizeof(Shift), 8 * 64)
    cdef int batches = min(team.batches, pieces // size)
    cdef Loop loop = Loop(task, job, pieces, size, batches, team.flush, shifts)
    cdef int64_t start = now()
    for worker in range(size):
        shifts[worker].next_batch = 0
    for worker in prange(size, num_threads=size, schedule="static"):
        work(loop, worker)
    team.elapsed += now() - start

    # The quickest thread shows what the work takes when nothing interrupts it.
    cdef int64_t alone = INT64_MAX
    for worker in range(size):
        if shifts[worker].pieces_done:
            alone = min(alone, shifts[worker].busy * pieces // shifts[worker].pieces_done)
    team.useful += alone


cdef void share_out(Team* team, Task task, void* job, Py_ssize_t pieces) noexcept nogil:
    cdef FloatState caller
    if team.size > 1 and pieces > 1:
        run_team(team, task, job, pieces)
    else:
        caller = enter_kernels(team.flush)
        task(job, 0, 0, pieces)
        leave_kernels(caller)
