from .._kernels.interface cimport STREAMS, Outcome, Tile, add_exactly
from .._threads.team cimport Team
from .plan cimport Plan
from .staging cimport Stage


cdef enum:
    # Sums are taken over this many ranges of pieces, whatever the number of threads.
    SHARES = 256
    # Nanoseconds of work below which a call keeps the GIL, and takes no notice of threads.
    SMALL_CALL = 3000


# A plan cut into pieces. Each walk extends this struct, as its first member.
cdef struct Job:
    const Plan* plan
    Py_ssize_t pieces
    Outcome (*visit)(Job*, Stage*, Py_ssize_t piece) noexcept nogil
    Py_ssize_t parts  # if more than 1, threads share each piece in up to so many parts
    Py_ssize_t staged_items  # the most that a buffer must hold; 0 if nothing is staged
    bint sums
    bint small
    Team team
    Stage* stages
    Outcome* outcomes


cdef struct Tally:
    Outcome outcome
    double lost


cdef inline void count_in(Tally* tally, Outcome outcome) noexcept nogil:
    tally.lost += add_exactly(&tally.outcome.total, outcome.total)
    tally.outcome.bad_probability |= outcome.bad_probability


cdef inline Outcome result_of(const Tally* tally) noexcept nogil:
    return Outcome(tally.outcome.total + tally.lost, tally.outcome.bad_probability)


cdef inline bint is_small(const Plan* plan, Py_ssize_t items) noexcept:
    return items * plan.kernel.picoseconds < SMALL_CALL * 1000


cdef inline void start_tile(Tile* tile, const Plan* plan) noexcept nogil:
    cdef int slot
    tile.settings = plan.settings
    for slot in range(STREAMS):
        tile.streams[slot].data = NULL


cdef int start_job(Job* job, Plan* plan, Py_ssize_t items) except -1
cdef Outcome run_job(Job* job) except *
