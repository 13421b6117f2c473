"""Which pool a call runs on, and with how many threads.

These are functions of their arguments alone: they read no clock and keep no state, so tests run
them on simulated machines. All times are in nanoseconds.
"""

cdef enum:
    # What a thread adds to the cost of a team.
    WARM_THREAD = 3_000  # it is awake, and holds its data from the last call
    AWAKE_THREAD = 5_000
    SLEEPING_THREAD = 100_000

    STAYS_AWAKE = 1_000_000  # an idle OpenMP thread spins at least this long
    OUTLASTS_SPINNING = 10_000_000  # work per thread beside which a fight for cores costs little
    KEEPS_WIDTH = 100_000_000

    # Borrowing a pool keeps it awake. A rest lets it fall asleep if its owner is done with it.
    REST = 250_000_000  # OpenBLAS spins for 2^28 cycles
    RESTS_APART = 50  # in rests

    MAX_CREDIT = 8_000_000  # forgives a stray interruption
    TRIAL_CREDIT = 500_000  # forgives a wake-up
    FIRST_WAIT = 10_000_000
    LONGEST_WAIT = 1_000_000_000
    WAIT_PER_LOSS = 128  # so trials that keep failing take about 1% of the time
    TRIAL = 100_000_000  # a loss this soon after the ceiling moved has the same cause as the last


cpdef History no_history() noexcept nogil:
    return History(MAX_CREDIT, MAX_TEAM, -TRIAL, 0, 1, 0)


cdef int size_for(int64_t work, int most, int64_t per_thread) noexcept nogil:
    """Each thread adds to the cost of starting all, so a team grows as the root of the work."""
    cdef int size = 1
    while size < most and work >= 2 * size * size * per_thread:
        size *= 2
    return max(1, min(size, most))


cdef inline int64_t awake_cost(int64_t work, int64_t gap) noexcept nogil:
    return WARM_THREAD if 2 * gap < work else AWAKE_THREAD


cdef bint may_share(int64_t work, int64_t gap) noexcept nogil:
    """If not, no pool could make the call quicker, and it is spared a survey of them."""
    return size_for(work, 2, awake_cost(work, gap)) > 1


cdef int size_in_torch(int64_t work, int limit) noexcept nogil:
    """PyTorch keeps its pool awake, and its last operator left the data with those threads."""
    return max(1, min(work // WARM_THREAD, limit))


cdef inline bint is_dense(const Situation* call) noexcept nogil:
    """Whether calls take enough of the program's time to be worth a spinning pool."""
    return call.gap < min(4 * call.work, <int64_t>STAYS_AWAKE)


cdef int room_in(const Situation* call, Pool pool) noexcept nogil:
    """The threads that the pool can run without fighting others for their cores."""
    cdef Offer offer = call.offers[<int>pool]
    cdef int rivals = offer.rivals
    if pool == BLAS and rivals:
        return 1  # a rival may be in a matrix product, and the team would queue behind it
    if pool == OPENMP and call.work >= <int64_t>OUTLASTS_SPINNING * call.limit:
        return offer.threads
    if pool != BLAS and call.offers[<int>BLAS].awake:  # newer news than the count of rivals
        rivals = max(rivals, call.offers[<int>BLAS].threads - 1)
    return min(offer.threads, max(call.cores, call.limit) - rivals)


cdef int size_in(const Situation* call, Pool pool, int most) noexcept nogil:
    cdef bint dense = is_dense(call)
    cdef bint resting = not dense and call.time // REST % RESTS_APART == RESTS_APART - 1
    cdef bint awake = call.offers[<int>pool].awake and not resting
    cdef Pool default = OPENMP if call.offers[<int>OPENMP].threads else BLAS
    if awake or (dense and pool == default):
        return size_for(call.work, most, awake_cost(call.work, call.gap))
    return size_for(call.work, most, SLEEPING_THREAD) if pool == default else 1


cdef void raise_ceiling(History* history, int64_t time, int limit) noexcept nogil:
    if history.ceiling < limit and time >= history.ceiling_moved + history.wait:
        history.ceiling = min(2 * history.ceiling, <int>MAX_TEAM)
        history.ceiling_moved = time
        history.credit = TRIAL_CREDIT


cdef int steady_width(History* history, int64_t time, int size, int most) noexcept nogil:
    """GNU OpenMP ends the threads that a team leaves out, so a small team takes them along."""
    if size >= history.width or history.width > most or time > history.width_needed + KEEPS_WIDTH:
        history.width, history.width_needed = size, time
    return history.width


cdef Choice choose(const Situation* call, History* history) noexcept nogil:
    """The pool that gives the largest team. Another pool than the default must be awake."""
    cdef Choice best = Choice(OPENMP, 1, 1)
    cdef int pool, most, size
    raise_ceiling(history, call.time, call.limit)
    for pool in range(<int>POOLS):
        most = min(call.limit, history.ceiling, room_in(call, <Pool>pool))
        size = size_in(call, <Pool>pool, most)
        if size > best.size + best.size // 2:  # a few threads more do not pay for a second pool
            best = Choice(<Pool>pool, size, size)
            if pool == OPENMP:
                best.width = steady_width(history, call.time, size, most)
    return best


cdef void settle(History* history, int64_t time, int width, int64_t gain) noexcept nogil:
    """Books the time that a team gained over one of half its size, or lost, as beside a busy core.

    Out of credit, teams are halved: briefly at first, and for longer each time a trial fails.
    """
    history.credit = min(history.credit + gain, <int64_t>MAX_CREDIT)
    if history.credit >= 0:
        return
    cdef int64_t loss = TRIAL_CREDIT - history.credit
    if time + gain < history.ceiling_moved + TRIAL:
        history.wait = min(8 * history.wait, WAIT_PER_LOSS * loss, <int64_t>LONGEST_WAIT)
    else:
        history.wait = FIRST_WAIT
    history.ceiling = max(1, width // 2)
    history.ceiling_moved = time
    history.credit = TRIAL_CREDIT


def simulate_choice(Situation call, History history):
    """For tests, with dicts for the structs: the choice, and the history after it."""
    cdef Choice choice = choose(&call, &history)
    return choice, history


def simulate_outcome(History history, int64_t time, int width, int64_t gain):
    settle(&history, time, width, gain)
    return history
