"""How many threads a call gets. The GIL guards all the state here.

Idle OpenMP and BLAS threads spin, so a team that meets another pool, or a busy core, can lose
milliseconds to save microseconds. Two things prevent that. A team leaves the cores to any other
running threads of the process. And teams have an account: they earn the time that they save and a
small share of all time, pay for the time that they lose, and halve while they are in debt.
"""

import os

from .team cimport MAX_TEAM, member_ids, now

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


cdef enum:  # nanoseconds
    WORK_PER_AWAKE_THREAD = 3_000
    WORK_PER_SLEEPING_THREAD = 100_000
    STAYS_AWAKE = 1_000_000  # an idle OpenMP thread spins at least this long
    MAX_CREDIT = 10_000_000  # forgives a slow wake-up or a stray interruption
    MAX_DEBT = 15_000_000
    CENSUS_INTERVAL = 5_000_000

# Running threads may be OpenMP's own, started by PyTorch. Only a team that tries finds that out.
cdef int64_t PROBE_INTERVAL = 10_000_000_000
cdef int64_t TIME_PER_CREDIT = 50
cdef int64_t TIME_PER_CENSUS_COST = 200

HAS_OPENMP = built_with_openmp
MAX_THREADS = MAX_TEAM

cdef int openmp_default = min(host.requested_threads() or omp_get_num_procs(), MAX_THREADS)
cdef int cores = min(omp_get_num_procs(), host.cpu_quota() or MAX_THREADS)
cdef int limit = openmp_default if host.requested_threads() else cores
cdef int overruled = 0  # the OpenMP limit at the time of set_num_threads
cdef bint serial_only = not built_with_openmp or host.is_forked_child()
cdef bint adaptive = True

cdef int running = 0  # calls under way, in all Python threads
cdef int strangers = 0  # other running threads, at the last census
cdef int size_in_debt = 1
cdef int64_t credit = MAX_CREDIT
cdef int64_t last_call = now(), next_census = 0, next_probe = 0


def stay_serial():
    """A forked child inherits OpenMP's pool without its threads, and would wait forever."""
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


cdef int free_cores(int most, int64_t time) except -1:
    global strangers, next_census, next_probe
    if time >= next_probe:
        next_probe = time + PROBE_INTERVAL
        return most
    if time >= next_census:
        strangers = host.running_threads(member_ids())
        next_census = time + max(<int64_t>CENSUS_INTERVAL, (now() - time) * TIME_PER_CENSUS_COST)
    return max(1, min(most, max(cores, most) - strangers))


cdef int team_size(int64_t work) except -1:
    cdef int most = get_limit()
    if most == 1 or not adaptive:
        return most
    cdef int64_t time = now()
    if credit + (time - last_call) // TIME_PER_CREDIT < 0:
        most = min(most, size_in_debt)
    # Calls that take a good part of the program's time keep a team awake, or are worth waking it.
    cdef bint awake = time - last_call < min(4 * work, <int64_t>STAYS_AWAKE)
    cdef int size = 1 if running else size_for(work, most, awake)
    return 1 if size == 1 else min(size, free_cores(most, time))


cdef void start_call() noexcept:
    global running
    running += 1


cdef void finish_call(const Team* team) noexcept:
    global running, last_call, credit, size_in_debt
    cdef int64_t time = now()
    running -= 1
    credit = min(credit + (time - last_call) // TIME_PER_CREDIT, <int64_t>MAX_CREDIT)
    last_call = time
    if team.elapsed:
        credit = max(credit + team.useful - team.elapsed, -<int64_t>MAX_DEBT)
        if team.elapsed > team.useful:
            size_in_debt = team.size // 2
