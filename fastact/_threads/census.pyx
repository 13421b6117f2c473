"""Which pools are awake, and how many threads run outside each, from CPU clocks.

The time of the process, less that of the caller and of a pool's members, is that of its rivals.
No other thread is looked at. Callers hold the lock in team.pyx. Times are in nanoseconds.
"""

from libc.string cimport memset
from libcpp.atomic cimport atomic

from .limits cimport usable_cores
from .policy cimport BLAS, MAX_TEAM, OPENMP, POOLS, TORCH
from .pools cimport capacity, launch, may_borrow_torch
from .system cimport ThreadId, cpu_time, now, process_cpu_time, sched_yield, this_thread


cdef enum:
    LONGEST_TICK = 10_000_000  # only so often is a running thread's time added to the process's
    SHORTEST_PERIOD = 2 * LONGEST_TICK
    RECENT_PERIOD = 50_000_000  # a longer one says little about the present
    BRIEF_WAKING = 500_000  # signals, as from a profiler or job control, stir a sleeping thread
    WORK_PER_COUNT_COST = 16
    TIME_PER_COUNT_COST = 2_000
    GLANCE_INTERVAL = 200_000
    GUESS_INTERVAL = 1_000_000_000


cdef struct Member:
    ThreadId thread
    int64_t cpu_time  # at the last count


cdef struct Roster:
    int width  # 0 until the pool has been enrolled
    int64_t spent  # by its members in the last period
    int64_t glimpsed  # the first member's CPU time, at the last glance
    bint running  # at the last glance
    Member members[MAX_TEAM]  # from 1; the thread of member 0 is the one that launched them


cdef struct Census:
    int64_t counted, glanced, guessed  # when each was last done
    int64_t period, cost  # of the last count
    int64_t process_time
    Member caller
    int64_t spent  # in the last period, by all threads but the caller
    bint blas_is_ours  # no other thread seems to be giving it products
    int64_t per_blas_member, outside_blas  # spent since that was last judged


cdef Census census
cdef Roster rosters[<int>POOLS]
cdef atomic[bint] all_called


cdef void answer_roll_call(void* roster, int member) noexcept nogil:
    (<Roster*>roster).members[member] = Member(this_thread(), cpu_time(this_thread()))


cdef void answer_and_stay(void* roster, int member) noexcept nogil:
    """OpenBLAS would give a thread that is done a second part. Its caller starts last."""
    answer_roll_call(roster, member)
    if member == 0:
        all_called.store(True)
    while not all_called.load():
        sched_yield()


cdef void enrol(Pool pool, int width) noexcept nogil:
    """Learns which threads the pool has, unless that is known."""
    cdef Roster* roster = &rosters[<int>pool]
    if pool == BLAS:
        if width <= roster.width:
            return
        all_called.store(False)
        launch(pool, width, answer_and_stay, roster)
        census.blas_is_ours = True
    elif width != roster.width or roster.members[0].thread != this_thread():
        launch(pool, width, answer_roll_call, roster)
        if pool == TORCH:
            census.guessed = now()
    roster.width = width


cdef void count_members(Roster* roster) noexcept nogil:
    cdef int number
    cdef int64_t total
    roster.spent = 0
    for number in range(1, roster.width):
        total = cpu_time(roster.members[number].thread)
        if total < 0:
            roster.width = 0
            return
        roster.spent += total - roster.members[number].cpu_time
        roster.members[number].cpu_time = total


cdef void watch_blas() noexcept nogil:
    """A thread that gives OpenBLAS a product works on it as long as any member does."""
    cdef const Roster* blas = &rosters[<int>BLAS]
    census.per_blas_member += blas.spent // max(1, blas.width - 1)
    census.outside_blas += census.spent - blas.spent
    if not blas.spent or max(census.per_blas_member, 4 * census.outside_blas) > LONGEST_TICK:
        census.blas_is_ours = blas.spent and census.per_blas_member > 4 * census.outside_blas
        census.per_blas_member = census.outside_blas = 0


cdef void count(int64_t time) noexcept nogil:
    cdef Member caller = Member(this_thread(), cpu_time(this_thread()))
    cdef int pool
    for pool in range(<int>POOLS):  # first, since that brings the process's clock up to date
        count_members(&rosters[pool])
    cdef int64_t process_time = process_cpu_time()
    census.period = time - census.counted
    census.spent = process_time - census.process_time
    if caller.thread == census.caller.thread:
        census.spent -= caller.cpu_time - census.caller.cpu_time
    else:
        census.spent -= census.period  # one caller or another may have run throughout
    census.counted, census.process_time, census.caller = time, process_time, caller
    watch_blas()
    census.cost = min(now() - time, cpu_time(caller.thread) - caller.cpu_time)


cdef bint count_is_due(int64_t time, int64_t work) noexcept nogil:
    """The system sums the process's time over all its threads, so with thousands it is slow."""
    cdef int64_t period = time - census.counted
    return period >= SHORTEST_PERIOD and (
        work >= WORK_PER_COUNT_COST * census.cost or period >= TIME_PER_COUNT_COST * census.cost
    )


cdef bint was_busy(Pool pool) noexcept nogil:
    """OpenBLAS spins for longer than a recent period, so a little time will do for it."""
    cdef int64_t least = BRIEF_WAKING if pool == BLAS else census.period // 2
    return census.period < RECENT_PERIOD and rosters[<int>pool].spent > least


cdef void glance_at(Roster* roster) noexcept nogil:
    """A thread is running if its clock moves between two readings."""
    cdef int64_t before = roster.glimpsed
    roster.glimpsed = cpu_time(roster.members[1].thread)
    roster.running = before != roster.glimpsed != cpu_time(roster.members[1].thread)


cdef int threads_that_spent(int64_t spent) noexcept nogil:
    """A thread counts from a quarter of the period on: it may have had to share its core."""
    return max(0, (4 * spent + 3 * census.period) // (4 * census.period))


cdef void enrol_blas() noexcept nogil:
    """With more threads than cores, as under a container's quota, even this would be slow."""
    if 1 < capacity(BLAS) <= usable_cores():
        enrol(BLAS, capacity(BLAS))


cdef bint is_awake(Pool pool, bint glance) noexcept nogil:
    cdef Roster* roster = &rosters[<int>pool]
    if roster.width <= 1 or (pool != BLAS and roster.members[0].thread != this_thread()):
        return False
    if glance and not was_busy(pool):
        glance_at(roster)
    return was_busy(pool) or roster.running


cdef void survey(Offer* offers, int64_t time, int64_t work) noexcept nogil:
    """Fills in what each pool has to offer this thread."""
    cdef bint glance = time + work >= census.glanced + GLANCE_INTERVAL
    cdef int pool
    cdef int64_t outside
    enrol_blas()
    if count_is_due(time, work):
        count(time)
    if glance:
        census.glanced = time
    for pool in range(<int>POOLS):
        offers[pool] = Offer(0, 0, is_awake(<Pool>pool, glance))
    for pool in range(<int>POOLS):
        outside = census.spent - rosters[pool].spent
        if pool != BLAS and not offers[<int>BLAS].awake:
            outside -= rosters[<int>BLAS].spent  # it has fallen asleep since
        offers[pool].rivals = threads_that_spent(outside)

    offers[<int>OPENMP].threads = capacity(OPENMP)
    offers[<int>BLAS].threads = min(capacity(BLAS), rosters[<int>BLAS].width)
    if offers[<int>BLAS].awake and not census.blas_is_ours:
        offers[<int>BLAS].rivals = max(1, offers[<int>BLAS].rivals)
    if may_borrow_torch():
        if may_be_torch(time):
            offers[<int>TORCH] = Offer(0, 0, True)
        if offers[<int>TORCH].awake:
            offers[<int>TORCH].threads = capacity(TORCH)


cdef bint may_be_torch(int64_t time) noexcept nogil:
    """Unknown threads that run may be PyTorch's. Only a team on its pool can tell."""
    cdef const Roster* torch = &rosters[<int>TORCH]
    cdef int64_t unknown = census.spent - rosters[<int>BLAS].spent - rosters[<int>OPENMP].spent
    if torch.width and torch.members[0].thread == this_thread():
        return False
    return time >= census.guessed + GUESS_INTERVAL and threads_that_spent(unknown) > 0


cdef void restart_census() noexcept nogil:
    """At the import, and after a fork, which ends the pools."""
    cdef int pool
    for pool in range(<int>POOLS):
        rosters[pool].width = rosters[pool].spent = 0
    memset(&census, 0, sizeof(census))
    census.counted, census.period = now(), RECENT_PERIOD
    census.caller = Member(this_thread(), cpu_time(this_thread()))
    census.process_time = process_cpu_time()


restart_census()
enrol_blas()  # now, while NumPy's import has it awake: a roll call would wake it for 0.1 s
