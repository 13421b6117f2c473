"""The one parallel loop, which is the same on every pool."""

from libc.stdint cimport INT64_MAX, uintptr_t
from libc.stdlib cimport free, malloc

from .._engine.floats cimport FloatState, enter_kernels, finish_stores, leave_kernels
from .pools cimport launch
from .system cimport now


cdef extern from * nogil:
    const int __ATOMIC_RELAXED
    int64_t __atomic_fetch_add(int64_t*, int64_t, int)


cdef enum:
    CACHE_LINE = 64
    SHIFTS_ON_STACK = 32


cdef struct Shift:  # one thread's part in a loop, on a cache line of its own
    int64_t next_batch  # other threads take from it too
    int64_t pieces_done
    int64_t busy  # nanoseconds
    char padding[CACHE_LINE - 24]


cdef struct Run:
    Loop loop
    Shift* shifts


cdef void run_alone(const Loop* loop) noexcept nogil:
    cdef FloatState caller = enter_kernels(loop.flush)
    loop.task(loop.job, 0, 0, loop.pieces)
    leave_kernels(caller)


cdef inline int64_t take(int64_t* counter) noexcept nogil:
    return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)


cdef inline Py_ssize_t do_batch(const Loop* loop, int worker, Py_ssize_t batch) noexcept nogil:
    cdef Py_ssize_t first = loop.pieces * batch // (loop.size * loop.batches)
    cdef Py_ssize_t last = loop.pieces * (batch + 1) // (loop.size * loop.batches)
    loop.task(loop.job, worker, first, last)
    return last - first


cdef void work(void* context, int worker) noexcept nogil:
    """A thread starts on the same range in every call, so its cache stays warm.

    Then it helps its neighbours, whose cores may be slower, shared, or further from the data.
    Looking at one costs a cache miss, so the less work a thread has, the fewer it looks at.
    """
    cdef Loop loop = (<Run*>context).loop
    cdef Shift* shifts = (<Run*>context).shifts
    if worker >= loop.size:
        return
    cdef FloatState caller = enter_kernels(loop.flush)
    cdef int64_t batch, done = 0, began = now()
    cdef int turn, owner
    if loop.batches == 1:
        done = do_batch(&loop, worker, worker)
    else:
        for turn in range(min(loop.size, loop.batches)):
            owner = (worker + turn) % loop.size
            batch = take(&shifts[owner].next_batch)
            while batch < loop.batches:
                done += do_batch(&loop, worker, owner * loop.batches + batch)
                batch = take(&shifts[owner].next_batch)
    finish_stores()
    shifts[worker].pieces_done = done
    shifts[worker].busy = now() - began
    leave_kernels(caller)


cdef int64_t run_on(Pool pool, int width, const Loop* loop) noexcept nogil:
    """Returns the nanoseconds that the team gained over one of half its size."""
    cdef Shift on_stack[SHIFTS_ON_STACK + 1]
    cdef void* room = on_stack
    if loop.size > SHIFTS_ON_STACK:
        room = malloc((loop.size + 1) * sizeof(Shift))
    if room == NULL:
        run_alone(loop)
        return 0
    cdef Shift* shifts = <Shift*>((<uintptr_t>room | (CACHE_LINE - 1)) + 1)
    cdef Run run = Run(loop[0], shifts)
    cdef int worker
    for worker in range(loop.size):
        shifts[worker].next_batch = 0
    cdef int64_t start = now()
    launch(pool, width, work, &run)
    cdef int64_t elapsed = now() - start

    # The quickest thread shows what the work takes when nothing interrupts it.
    cdef int64_t alone = INT64_MAX
    for worker in range(loop.size):
        if shifts[worker].pieces_done:
            alone = min(alone, shifts[worker].busy * loop.pieces // shifts[worker].pieces_done)
    if room != on_stack:
        free(room)
    return alone // (loop.size // 2) - elapsed
