from libc.stdint cimport int64_t

from .._kernels.interface cimport SCRATCH, Outcome, Tile, add_exactly
from .._threads.team cimport Team
from .floats cimport CAN_FLUSH, FLUSH_NOTHING
from .plan cimport Plan
from .staging cimport Stage


cdef enum:
    # Totals are added up within so many ranges of pieces, whatever the number of threads.
    RANGES = 256
    # Nanoseconds of work below which a call keeps the GIL, and takes no notice of threads.
    SMALL_CALL = 3000


# A plan cut into pieces for threads. Each walk extends this struct, as its first member.
cdef struct Job:
    const Plan* plan
    Py_ssize_t pieces
    Outcome (*visit)(Job*, Stage*, Py_ssize_t piece) noexcept nogil
    Py_ssize_t sharers  # if more than 1, up to so many threads share each piece
    Py_ssize_t staged_items  # the most that a buffer must hold; 0 if nothing is staged
    bint small
    Team team
    Stage* stages
    Outcome* outcomes


cdef struct Tally:
    Outcome outcome
    double lost


cdef inline void count_in(Tally* tally, Outcome outcome) noexcept nogil:
    tally.lost += add_exactly(&tally.outcome.total, outcome.total)
    tally.outcome.out_of_domain |= outcome.out_of_domain


cdef inline Outcome result_of(const Tally* tally) noexcept nogil:
    return Outcome(tally.outcome.total + tally.lost, tally.outcome.out_of_domain)


cdef inline int64_t work_of(const Plan* plan, Py_ssize_t items) noexcept:
    """In nanoseconds. A broadcast view can have more items than a count of them could hold."""
    return min(<int64_t>items, <int64_t>1 << 40) * plan.kernel.picoseconds // 1000


cdef inline void start_tile(Tile* tile, const Plan* plan) noexcept nogil:
    tile.settings = plan.settings
    tile.settings.flushes = CAN_FLUSH and plan.flush != FLUSH_NOTHING
    tile.present = plan.streams | plan.scratch << SCRATCH


cdef int start_job(Job* job, Plan* plan, Py_ssize_t items) except -1
cdef Outcome run_job(Job* job) except *
