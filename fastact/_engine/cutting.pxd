"""How rows are cut into panels and segments.

Lanes run along a row if it is long and adjacent in memory, and across the rows otherwise. What
decides the order of a sum depends on the shapes alone, and so not on the threads.
"""

from .._kernels.interface cimport is_half
from .builds cimport Kernel
from .plan cimport ONCE_PER_PANEL, SUMMED, Array, Plan, is_adjacent, pace, runs_of
from .staging cimport TILE_BYTES


cdef enum:
    BRIEF_ROW_BYTES = 128  # up to here, transposing costs less than reducing across lanes
    PIPELINE_ROWS = 4  # the fewest that keep a pipeline busy for half of its turns
    ROW_TILES = 4  # the longest row that is not cut into segments
    # More lines than these, so far apart, compete for a few cache sets and are lost between passes.
    SAME_SET_LINES = 64
    SAME_SET_BYTES = 2048
    PACKED_TILES = 16
    MAX_RANGES = 64  # of segments, within which totals are added up, and which threads can take


cdef struct Cut:
    bint across, pipelined
    bint packed  # a panel is staged although the kernel could read it
    Py_ssize_t piece_rows  # more than the lanes, if several panels are staged together
    Py_ssize_t run, run_pieces  # no piece crosses from one run of rows to the next
    Py_ssize_t segment_length, segments, ranges


cdef inline bint is_brief(Py_ssize_t length, const Kernel* kernel) noexcept nogil:
    return length <= BRIEF_ROW_BYTES and length * kernel.itemsize <= BRIEF_ROW_BYTES


cdef inline Py_ssize_t padded(Py_ssize_t length) noexcept nogil:
    """Keeps each line of scratch aligned."""
    return (length + 15) & ~15


cdef inline Py_ssize_t most_staged_items(const Plan* plan) noexcept nogil:
    """The most that a buffer must hold, for rows of any length."""
    return PACKED_TILES * TILE_BYTES // plan.kernel.itemsize


cdef inline bint can_pipeline(const Cut* cut, const Plan* plan) noexcept nogil:
    """It takes whole rows, in the kernel's precision and where they lie."""
    cdef const Array* array
    cdef int place
    if cut.across or cut.segments > 1 or plan.others.axis.size < PIPELINE_ROWS:
        return False
    # Two long rows of several inputs do not fit in the fastest cache, and a mask slows short ones.
    if plan.count > 2 and (
        plan.within.size < 8 * plan.kernel.lanes if plan.scratch
        else plan.within.size * plan.kernel.itemsize > TILE_BYTES // 2
    ):
        return False
    for place in range(plan.count):
        array = &plan.arrays[place]
        if not array.use & (ONCE_PER_PANEL | SUMMED) and (
            is_half(array.seen) or not is_adjacent(plan, plan.within.axis, place)
        ):
            return False
    return plan.pipelined and plan.within.count == 1


cdef inline bint shares_cache_sets(const Plan* plan) noexcept nogil:
    """Judged as if the lead had the kernel's precision, so that its dtype cannot change a sum."""
    cdef Py_ssize_t pitch = plan.within.axis.strides[plan.lead] // plan.arrays[plan.lead].itemsize
    return pitch * plan.kernel.itemsize % SAME_SET_BYTES == 0 and (
        SAME_SET_LINES < plan.within.size <= most_staged_items(plan) // plan.kernel.lanes
    )


cdef inline void cut_rows(Cut* cut, const Plan* plan) noexcept nogil:
    """Choose the lanes' direction, the rows of a piece and the length of a segment."""
    cdef Py_ssize_t lanes = plan.kernel.lanes, room = TILE_BYTES // plan.kernel.itemsize
    cdef Py_ssize_t rows = plan.others.size, length = max(plan.within.size, 1)
    cdef Py_ssize_t run = plan.others.axis.size, panels
    cdef bint interleaved = pace(plan.others.axis, plan.lead) < pace(plan.within.axis, plan.lead)
    # How many short rows there are must not change their bits.
    cut.across = is_brief(length, &plan.kernel) or interleaved and 4 * rows > lanes
    cut.packed = False
    if cut.across:
        panels = max(room // lanes // length - 1, 0) | 1  # odd, to use all cache sets
        if interleaved and run % lanes == 0 and run < panels * lanes:
            panels = 1  # which lies within one run of rows, and so needs no staging
        cut.piece_rows = lanes * min(panels, runs_of(rows, lanes))
        cut.segment_length = min(length, room // lanes)
        cut.packed = interleaved and shares_cache_sets(plan)
        if cut.packed:
            cut.piece_rows, cut.segment_length = lanes, length
    elif interleaved and rows > 1:
        cut.piece_rows = rows
        cut.segment_length = min(padded(length), room // rows // padded(lanes) * padded(lanes))
    else:
        cut.piece_rows = min(lanes, rows)
        if cut.piece_rows * padded(min(length, room + 1)) > room:
            cut.piece_rows = max(1, room // padded(length))
        cut.segment_length = 2 * room if length > ROW_TILES * room else padded(length)
    cut.segments = runs_of(length, cut.segment_length)
    cut.ranges = min(cut.segments, <Py_ssize_t>MAX_RANGES)
    cut.pipelined = can_pipeline(cut, plan)


cdef inline Py_ssize_t count_pieces(Cut* cut, const Plan* plan, int threads) noexcept nogil:
    """A pipeline gets as many rows as a panel can have, if that leaves pieces for all threads."""
    cdef Py_ssize_t most, wanted = 1 if threads == 1 else 4 * threads
    cut.run = plan.others.size
    if cut.pipelined:
        if plan.sums:  # whose order must not depend on the threads
            wanted = 16
        most = max(plan.others.size // wanted, <Py_ssize_t>PIPELINE_ROWS)
        cut.run = plan.others.axis.size
        cut.piece_rows = runs_of(cut.run, runs_of(cut.run, min(most, plan.kernel.lanes)))
    cut.run_pieces = runs_of(cut.run, cut.piece_rows)
    return cut.run_pieces * runs_of(plan.others.size, cut.run)
