"""Gives a call its team: asks the census and the policy, runs the loop, and books the outcome.

One lock guards the census, the history and OpenBLAS's pool. No call waits for it: one that finds
it taken works alone. Its holder never needs the GIL. Calls from PyTorch do without all three.
"""

from libcpp.atomic cimport atomic

from .census cimport enrol, restart_census, survey
from .limits cimport get_limit, torch_is_calling, usable_cores
from .loop cimport Loop, run_alone, run_on
from .policy cimport (
    BLAS,
    OPENMP,
    POOLS,
    TORCH,
    Choice,
    History,
    Pool,
    Situation,
    choose,
    may_share,
    no_history,
    settle,
    size_in_torch,
)
from .pools cimport end_pools, enter_child, find_torch, muster
from .system cimport ThreadId, at_fork, before_unloading, now, per_thread, sched_yield, this_thread

POOL_NAMES = ("blas", "torch", "openmp")


cdef struct Caller:
    Choice choice  # for its present call
    bint adapts  # the policy made that choice, and is told the outcome
    int64_t last_call  # when it ended
    int64_t launches[<int>POOLS]


cdef atomic[ThreadId] lock_holder
cdef atomic[int] calls_under_way, forced_size, forced_pool
cdef History history = no_history()
cdef int64_t imported = now()


cdef inline bint try_lock() noexcept nogil:
    cdef ThreadId nobody = 0
    return lock_holder.compare_exchange_strong(nobody, this_thread())


cdef void unlock() noexcept nogil:
    lock_holder.store(0)


cdef Choice adapt(int64_t work, int64_t last_call) except *:
    cdef Situation call
    cdef int64_t time = now()
    call.time, call.work, call.gap = time - imported, work, time - last_call
    call.limit, call.cores = get_limit() if may_share(work, call.gap) else 1, usable_cores()
    if call.limit == 1 or calls_under_way.load() or not try_lock():
        return Choice(OPENMP, 1, 1)
    survey(call.offers, time, work)
    cdef Choice choice = choose(&call, &history)
    unlock()
    return choice


cdef int team_size(int64_t work) except -1:
    cdef Caller* caller = per_thread[Caller]()
    cdef bint in_torch = torch_is_calling()
    cdef Pool forced = TORCH if in_torch else <Pool>forced_pool.load()
    cdef int limit, size = forced_size.load()
    caller.adapts = not (size or in_torch)
    if size:
        caller.choice = Choice(forced, size, size)
    elif in_torch:
        limit = get_limit()
        caller.choice = Choice(TORCH, size_in_torch(work, limit), limit)
    else:
        caller.choice = adapt(work, caller.last_call)
    return caller.choice.size


cdef void start_call() noexcept nogil:
    calls_under_way.fetch_add(1)


cdef bint run_team(Team* team, Loop loop) noexcept nogil:
    """Returns False, with nothing done, if there is no second thread to be had."""
    cdef Caller* caller = per_thread[Caller]()
    cdef Pool pool = caller.choice.pool
    cdef bint locks = caller.adapts or pool == BLAS
    if locks and not try_lock():
        return False
    cdef int width = muster(pool, caller.choice.width)
    if width > 1:
        if caller.adapts and pool != BLAS:
            enrol(pool, width)
        loop.size = min(team.size, width, loop.pieces)
        loop.batches = min(team.batches, loop.pieces // loop.size)
        team.gain += run_on(pool, width, &loop)
        team.launches += 1
        caller.launches[<int>pool] += 1
    if locks:
        unlock()
    return width > 1


cdef void share_out(Team* team, Task task, void* job, Py_ssize_t pieces) noexcept nogil:
    cdef Loop loop = Loop(task, job, pieces, 1, 1, team.flush)
    if not (team.size > 1 and pieces > 1 and run_team(team, loop)):
        run_alone(&loop)


cdef void finish_call(const Team* team) noexcept nogil:
    cdef Caller* caller = per_thread[Caller]()
    caller.last_call = now()
    if team.launches and caller.adapts and try_lock():
        settle(&history, caller.last_call - imported, caller.choice.width, team.gain)
        unlock()
    calls_under_way.fetch_sub(1)


cdef void await_team() noexcept nogil:
    """OpenBLAS ends its threads at a fork and at exit, and hangs if they are at work."""
    while not try_lock() and lock_holder.load() != this_thread():  # a signal handler may exit
        sched_yield()


cdef void before_fork() noexcept nogil:
    await_team()
    end_pools()


cdef void after_fork() noexcept nogil:
    restart_census()
    unlock()


cdef void after_fork_in_child() noexcept nogil:
    global history
    history = no_history()
    calls_under_way.store(0)
    enter_child()
    after_fork()


at_fork(before_fork, after_fork, after_fork_in_child)
before_unloading(await_team)


def force(int size, pool="openmp"):
    """For tests: all but small calls get this team, whatever the limits. A size of 0 ends that.

    Returns the arguments that restore the setting.
    """
    cdef int number = POOL_NAMES.index(pool)
    find_torch()
    return forced_size.exchange(size), POOL_NAMES[forced_pool.exchange(number)]


def launches():
    """For tests and benchmarks: how often this thread has run a team on each pool."""
    return {name: per_thread[Caller]().launches[<int>pool] for pool, name in enumerate(POOL_NAMES)}
