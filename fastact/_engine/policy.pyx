"""How many threads a call gets. The GIL guards all the state here.

Idle OpenMP and BLAS threads spin, so a team that meets another pool, or a busy core, can lose
milliseconds to save microseconds. Teams therefore earn credit for the time they save and pay for
the time they lose; in debt, they shrink for a while.
"""

import os

from .team cimport now

from . import host


cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define HAS_OPENMP 1
    #else
    #define HAS_OPENMP 0
    #define omp_get_max_threads() 1
    #define omp_get_num_procs() 1
    #endif
    """
    const bint built_with_openmp "HAS_OPENMP"
    int omp_get_max_threads()
    int omp_get_num_procs()


cdef enum:  # nanoseconds, but for the factor
    WORK_PER_AWAKE_THREAD = 1_500
    WORK_PER_SLEEPING_THREAD = 30_000
    STAYS_AWAKE = 20_000  # calls this close together keep a team awake, or are worth waking it
    MAX_CREDIT = 2_000_000
    PAUSE_PER_DEBT = 100
    MAX_PAUSE = 1_000_000_000
    CROWDED_PAUSE = 20_000_000


HAS_OPENMP = built_with_openmp
MAX_THREADS = 1024

cdef int openmp_default = min(host.requested_threads() or omp_get_num_procs(), MAX_THREADS)
cdef int limit = min(openmp_default, host.requested_threads() or host.cpu_quota() or MAX_THREADS)
cdef int overruled = 0  # the OpenMP limit at the time of set_num_threads
cdef bint serial_only = not built_with_openmp or host.is_forked_child()
cdef bint adaptive = True

cdef int running = 0  # calls under way, in all Python threads
cdef int64_t last_finish = 0, credit = 0, paused_until = 0
cdef int paused_size = 1


def stay_serial():
    """A forked child inherits OpenMP's pool without its threads, and would wait for them forever."""
    global serial_only
    serial_only = True


os.register_at_fork(after_in_child=stay_serial)


def set_limit(int threads):
    global limit, overruled
    limit, overruled = threads, omp_get_max_threads()


cpdef int get_limit() noexcept:
    if serial_only:
        return 1
    cdef int openmp_limit = omp_get_max_threads()  # threadpoolctl's handle on us
    if openmp_limit == openmp_default or openmp_limit == overruled:
        return limit
    return min(limit, openmp_limit)


def set_adaptive(bint enabled):
    """If disabled, every call that is not small gets all threads: tests need to be sure of them."""
    global adaptive
    adaptive = enabled


cdef int size_for(int64_t work, int most, bint awake) noexcept:
    """Each thread adds to the cost of starting all, so a team grows as the root of the work.

    Powers of two keep the size steady: libgomp ends the threads that a smaller team leaves out.
    """
    cdef int64_t per_thread = WORK_PER_AWAKE_THREAD if awake else WORK_PER_SLEEPING_THREAD
    cdef int size = 1
    while size < most and work >= 2 * size * size * per_thread:
        size *= 2
    return min(size, most)


def planned_size(int64_t work, int most, bint awake):
    return size_for(work, most, awake)


cdef int team_size(int64_t work) noexcept:
    cdef int most = get_limit()
    if most == 1 or not adaptive:
        return most
    cdef int64_t time = now()
    if running:  # other Python threads are already using the cores
        pause(1, time + CROWDED_PAUSE)
    if time < paused_until:
        most = min(most, paused_size)
    return size_for(work, most, time - last_finish < STAYS_AWAKE)


cdef void pause(int size, int64_t until) noexcept:
    global paused_size, paused_until
    paused_size, paused_until = size, max(until, paused_until)


cdef void start_call() noexcept:
    global running
    running += 1


cdef void finish_call(const Team* team) noexcept:
    global running, last_finish, credit
    running -= 1
    last_finish = now()
    credit = min(credit + team.useful - team.elapsed, MAX_CREDIT)
    if credit < 0:
        pause(team.size // 2, last_finish + min(-credit * PAUSE_PER_DEBT, MAX_PAUSE))
        credit = 0
