"""The walk over rows: a kernel takes a panel of rows at a time, and long rows in segments.

Lanes run along a row if it is long and adjacent in memory, and across the rows otherwise. How rows
are cut depends on the shapes alone, so any number of threads gives the same bits.
"""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from .._kernels.interface cimport (
    MAX_TOTALS_BYTES, SCRATCH, Panel, Request, RowKernel, Stream, Tile, is_half, size_of,
)
from .._threads.team cimport share_out
from .caching cimport choose_stores, prefetch_panels
from .column_sums cimport (
    ColumnSums, deliver_sums, deliver_zeros, prepare_sums, present_sums, sum_range,
)
from .cutting cimport PIPELINE_ROWS, is_brief, padded
from .jobs cimport Job, Tally, count_in, result_of, run_job, start_job, start_tile
from .plan cimport (
    ONCE_PER_PANEL, SUMMED, WRITTEN, Array, Axes, is_adjacent, merge_axes, pace, real_format,
    runs_of, sort_axes,
)
from .staging cimport (
    ALIGNMENT, TILE_BYTES, Span, Stage, Window, aligned, present, write_back,
)


cdef enum:
    ROW_TILES = 4  # the longest row that is not cut into segments
    # More lines than these, so far apart, compete for a few cache sets and are lost between passes.
    SAME_SET_LINES = 64
    SAME_SET_BYTES = 2048
    PACKED_TILES = 16
    MAX_RANGES = 64  # of segments, within which totals are added up, and which threads can take
    USUAL_PASSES = 3  # a team that shares a panel starts anew for each


cdef struct RowWalk:
    Job job
    unsigned full_arrays, per_row_arrays
    bint across, pipelined
    bint packed  # a panel is staged although the kernel could read it
    bint scratch_in_out  # between the passes over a long row, the output serves as scratch
    Py_ssize_t piece_rows  # more than the lanes, if several panels are staged together
    Py_ssize_t run, run_pieces  # no piece crosses from one run of rows to the next
    Py_ssize_t segment_length, segments, ranges
    char* shared_totals  # one for each range, if threads share a panel
    ColumnSums columns


cdef struct Visit:
    Panel panel  # first, so that the kernel's pointer to it leads here
    RowWalk* walk
    Stage* stage
    Span rows
    const Request* request
    char* column_sums  # those that these rows add to, if any


cdef inline unsigned open_segment(
    const Visit* visit, Tile* tile, Window* window, Stage* stage, Py_ssize_t segment
) noexcept nogil:
    """Returns the outputs that must be written back."""
    cdef const RowWalk* walk = visit.walk
    cdef const Plan* plan = walk.job.plan
    cdef Py_ssize_t start = segment * walk.segment_length
    cdef Span part = Span(&plan.within, start, min(walk.segment_length, plan.within.size - start))
    window[0] = Window(visit.rows, part, walk.packed, walk.full_arrays)
    if walk.across:
        window.lines, window.items = part, visit.rows
    cdef unsigned staged = present(tile, plan, window, stage)
    tile.lines, tile.length, tile.start = window.lines.count, window.items.count, start
    if visit.column_sums != NULL:
        present_sums(tile, &walk.columns, plan, visit.column_sums)
    cdef Py_ssize_t pitch = plan.kernel.lanes if walk.across else padded(tile.length)
    if walk.pipelined:
        pitch = 0
    if walk.scratch_in_out:
        tile.streams[<int>SCRATCH] = tile.streams[plan.arrays[plan.out].stream]
    elif plan.scratch:
        tile.streams[<int>SCRATCH] = Stream(
            stage.scratch, pitch * plan.kernel.itemsize, 0, real_format(plan), False
        )
    return staged


cdef void pass_over_range(
    const Visit* visit, Stage* stage, Py_ssize_t index, void* totals
) noexcept nogil:
    cdef const RowWalk* walk = visit.walk
    cdef const Request* request = visit.request
    cdef char room[MAX_TOTALS_BYTES + ALIGNMENT]
    cdef void* more = aligned(room)
    cdef Tile tile = visit.panel.tile
    cdef Window window
    cdef unsigned staged
    cdef Py_ssize_t segment, first = walk.segments * index // walk.ranges
    for segment in range(first, walk.segments * (index + 1) // walk.ranges):
        staged = open_segment(visit, &tile, &window, stage, segment)
        request.run(&tile, request.state, totals if segment == first else more)
        if segment != first:
            request.merge(totals, more)
        if request.writes and staged:
            write_back(walk.job.plan, &window, staged, stage)


cdef inline void* shared_totals(const Visit* visit, Py_ssize_t index) noexcept nogil:
    return aligned(visit.walk.shared_totals) + index * MAX_TOTALS_BYTES


cdef void pass_over_ranges(
    void* context, int worker, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    cdef const Visit* visit = <const Visit*>context
    cdef Py_ssize_t index
    for index in range(first, last):
        pass_over_range(visit, visit.walk.job.stages + worker, index, shared_totals(visit, index))


cdef void through_segments(Panel* panel, const Request* request) noexcept nogil:
    cdef Visit* visit = <Visit*>panel
    cdef RowWalk* walk = visit.walk
    cdef char room[MAX_TOTALS_BYTES + ALIGNMENT]
    cdef void* totals = aligned(room)
    cdef Py_ssize_t index
    visit.request = request
    if walk.shared_totals != NULL:
        share_out(&walk.job.team, pass_over_ranges, visit, walk.ranges)
    for index in range(walk.ranges):
        if walk.shared_totals != NULL:
            totals = shared_totals(visit, index)
        else:
            pass_over_range(visit, visit.stage, index, totals)
        if index == 0:
            memcpy(request.totals, totals, request.totals_bytes)
        else:
            request.merge(request.totals, totals)


cdef Outcome run_panels(const Plan* plan, Panel* panel) noexcept nogil:
    """Step across a tile of many short rows, a Vec of them at a time."""
    cdef Py_ssize_t lanes = plan.kernel.lanes, left = panel.rows
    cdef Tally tally = Tally(Outcome(0, False), 0)
    cdef Stream* stream
    cdef int place
    while left > 0:
        panel.rows = panel.tile.length = min(left, lanes)
        count_in(&tally, (<RowKernel>plan.kernel.run)(panel))
        for place in range(plan.count):
            stream = &panel.tile.streams[plan.arrays[place].stream]
            stream.data += 0 if stream.repeated else lanes * size_of(stream.format)
        left -= lanes
    return result_of(&tally)


cdef Outcome visit_rows(Job* job, Stage* stage, Span rows, char* column_sums) noexcept nogil:
    cdef RowWalk* walk = <RowWalk*>job
    cdef const Plan* plan = job.plan
    cdef Visit visit
    cdef Tile* tile = &visit.panel.tile
    visit.walk = walk
    visit.stage = stage
    visit.column_sums = column_sums
    visit.rows = rows
    visit.panel.rows, visit.panel.row_length = visit.rows.count, plan.within.size
    visit.panel.pipelined = walk.pipelined
    visit.panel.through_segments = NULL
    if walk.segments > 1:
        visit.panel.through_segments = through_segments
    start_tile(tile, plan)
    tile.across = walk.across
    tile.lost_scratch = walk.segments > 1 and not walk.scratch_in_out

    cdef Window whole, per_row = Window(Span(NULL, 0, 1), visit.rows, False, walk.per_row_arrays)
    cdef unsigned staged = 0, staged_per_row = 0
    if walk.per_row_arrays:
        staged_per_row = present(tile, plan, &per_row, stage)
    if walk.segments == 1:
        staged = open_segment(&visit, tile, &whole, stage, 0)
    cdef Outcome outcome
    if visit.rows.count > plan.kernel.lanes:
        outcome = run_panels(plan, &visit.panel)
    else:
        outcome = (<RowKernel>plan.kernel.run)(&visit.panel)
    if staged:
        write_back(plan, &whole, staged, stage)
    if staged_per_row:
        write_back(plan, &per_row, staged_per_row, stage)
    return outcome


cdef Outcome visit_panel(Job* job, Stage* stage, Py_ssize_t piece) noexcept nogil:
    cdef const RowWalk* walk = <RowWalk*>job
    cdef Py_ssize_t outer = piece // walk.run_pieces if piece >= walk.run_pieces else 0
    cdef Py_ssize_t first = (piece - outer * walk.run_pieces) * walk.piece_rows
    cdef Py_ssize_t count = min(walk.run - first, walk.piece_rows)
    return visit_rows(job, stage, Span(&job.plan.others, outer * walk.run + first, count), NULL)


cdef void add_rows(
    Job* job, Stage* stage, Py_ssize_t first, Py_ssize_t last, char* column_sums
) noexcept nogil:
    cdef const RowWalk* walk = <RowWalk*>job
    cdef Py_ssize_t count
    while first < last:
        count = min(last - first, walk.piece_rows, walk.run - first % walk.run)
        visit_rows(job, stage, Span(&job.plan.others, first, count), column_sums)
        first += count


cdef Outcome visit_summed_range(Job* job, Stage* stage, Py_ssize_t index) noexcept nogil:
    sum_range(&(<RowWalk*>job).columns, index, add_rows, job, stage)
    return Outcome(0, False)


cdef void cut(RowWalk* walk, const Plan* plan) noexcept nogil:
    """Choose the lanes' direction, the rows of a piece and the length of a segment."""
    cdef Py_ssize_t lanes = plan.kernel.lanes, room = TILE_BYTES // plan.kernel.itemsize
    cdef Py_ssize_t rows = plan.others.size, length = max(plan.within.size, 1)
    cdef Py_ssize_t run = plan.others.axis.size, panels
    cdef bint interleaved = pace(plan.others.axis, plan.lead) < pace(plan.within.axis, plan.lead)
    # How many short rows there are must not change their bits.
    walk.across = is_brief(length, &plan.kernel) or interleaved and 4 * rows >= lanes
    walk.packed = False
    if walk.across:
        panels = max(room // lanes // length - 1, 0) | 1  # odd, to use all cache sets
        if interleaved and run % lanes == 0 and run < panels * lanes:
            panels = 1  # which lies within one run of rows, and so needs no staging
        walk.piece_rows = lanes * min(panels, runs_of(rows, lanes))
        walk.segment_length = min(length, room // lanes)
        walk.packed = interleaved and SAME_SET_LINES < length <= PACKED_TILES * room // lanes and (
            plan.within.axis.strides[plan.lead] % SAME_SET_BYTES == 0
        )
        if walk.packed:
            walk.piece_rows, walk.segment_length = lanes, length
    elif interleaved and rows > 1:
        walk.piece_rows = rows
        walk.segment_length = min(padded(length), room // rows // padded(lanes) * padded(lanes))
    else:
        walk.piece_rows = min(lanes, rows)
        if walk.piece_rows * padded(min(length, room + 1)) > room:
            walk.piece_rows = max(1, room // padded(length))
        walk.segment_length = 2 * room if length > ROW_TILES * room else padded(length)
    walk.segments = runs_of(length, walk.segment_length)
    walk.ranges = min(walk.segments, <Py_ssize_t>MAX_RANGES)


cdef inline bint can_pipeline(const RowWalk* walk, const Plan* plan) noexcept nogil:
    """It takes whole rows, in the kernel's precision and where they lie."""
    cdef const Array* array
    cdef int place
    if walk.across or walk.segments > 1 or plan.others.axis.size < PIPELINE_ROWS:
        return False
    # Two long rows of several inputs do not fit in the fastest cache, and a mask slows short ones.
    if plan.count > 2 and (
        plan.within.size < 8 * plan.kernel.lanes if plan.scratch
        else plan.within.size * plan.kernel.itemsize > TILE_BYTES // 2
    ):
        return False
    for place in range(plan.count):
        array = &plan.arrays[place]
        if walk.full_arrays >> place & 1 and (
            is_half(array.seen) or not is_adjacent(plan, plan.within.axis, place)
        ):
            return False
    return plan.pipelined and plan.within.count == 1


cdef inline Py_ssize_t count_pieces(RowWalk* walk, const Plan* plan, int threads) noexcept nogil:
    """A pipeline gets as many rows as a panel can have, if that leaves pieces for all threads."""
    cdef Py_ssize_t most, wanted = 1 if threads == 1 else 4 * threads
    walk.run = plan.others.size
    if walk.pipelined:
        if plan.sums:  # whose order must not depend on the threads
            wanted = 16
        most = max(plan.others.size // wanted, <Py_ssize_t>PIPELINE_ROWS)
        walk.run = plan.others.axis.size
        walk.piece_rows = runs_of(walk.run, runs_of(walk.run, min(most, plan.kernel.lanes)))
    walk.run_pieces = runs_of(walk.run, walk.piece_rows)
    return walk.run_pieces * runs_of(plan.others.size, walk.run)


cdef inline Py_ssize_t prepare(RowWalk* walk, Plan* plan) noexcept nogil:
    """Returns the number of items, or 0 if there is nothing to do."""
    cdef bint has_results = plan.within.size > 0 or plan.sums
    cdef int place
    walk.per_row_arrays = walk.columns.arrays = 0
    for place in range(plan.count):
        if plan.arrays[place].use & ONCE_PER_PANEL:
            walk.per_row_arrays |= 1 << place
            has_results |= plan.arrays[place].use & WRITTEN
        elif plan.arrays[place].use & SUMMED:
            walk.columns.arrays |= 1 << place
    walk.full_arrays = ~(walk.per_row_arrays | walk.columns.arrays)
    if plan.others.size == 0 or not has_results:
        return 0
    sort_axes(&plan.others, plan.lead)
    sort_axes(&plan.within, plan.lead)
    merge_axes(&plan.others, plan.count)
    merge_axes(&plan.within, plan.count)
    cut(walk, plan)

    cdef Py_ssize_t size = plan.others.size * max(plan.within.size, 1)
    cdef const Axes* fastest = &plan.others if walk.across else &plan.within
    cdef bint out_is_direct = (
        plan.out >= 0 and plan.others.count == plan.within.count == 1
        and is_adjacent(plan, fastest.axis, plan.out)
    )
    walk.scratch_in_out = (
        plan.scratch and walk.segments > 1 and out_is_direct and not plan.out_is_other_input
        and plan.arrays[plan.out].format == real_format(plan)
    )
    # The ends of a row go through the cache in any case, and hold up the stores that do not.
    cdef bint pays = plan.within.size >= TILE_BYTES // 8 or plan.count > 2 and not plan.scratch
    if out_is_direct and pays and not (walk.across or walk.scratch_in_out):
        choose_stores(plan, fastest.axis, size)
    walk.pipelined = can_pipeline(walk, plan)
    prefetch_panels(plan, plan.others.axis, walk.piece_rows, size, walk.pipelined)
    return size


cdef Py_ssize_t most_staged_items(const Plan* plan) noexcept:
    """The most that a buffer must hold, for rows of any length."""
    return PACKED_TILES * TILE_BYTES // plan.kernel.itemsize


cdef void walk_rows_alone(
    Plan* plan, Stage* stage, Py_ssize_t share, Py_ssize_t shares
) noexcept nogil:
    """One of so many even shares of the rows, for a thread that is at work on another job."""
    cdef RowWalk walk
    if prepare(&walk, plan) == 0:
        return
    walk.job.plan = plan
    walk.shared_totals = NULL
    cdef Py_ssize_t piece, pieces = count_pieces(&walk, plan, shares)
    for piece in range(pieces * share // shares, pieces * (share + 1) // shares):
        visit_panel(&walk.job, stage, piece)


cdef Outcome walk_rows(Plan* plan) except *:
    cdef RowWalk walk
    cdef Job* job = &walk.job
    cdef Py_ssize_t size = prepare(&walk, plan)
    if size == 0:
        deliver_zeros(plan)
        return Outcome(0, False)
    start_job(job, plan, size)
    job.visit = visit_panel
    job.pieces = count_pieces(&walk, plan, job.team.size)
    job.staged_items = walk.segment_length * (1 if walk.pipelined else walk.piece_rows)
    walk.shared_totals = walk.columns.room = NULL
    try:
        if walk.columns.arrays:
            count_pieces(&walk, plan, 1)  # threads take ranges instead
            prepare_sums(&walk.columns, job, plan.kernel.lanes if walk.across else 1)
            job.visit, job.pieces = visit_summed_range, walk.columns.ranges
        # A few long panels would leave threads idle, so the threads share each in turn.
        if walk.ranges >= 4 and job.pieces < 4 * job.team.size and job.pieces % job.team.size:
            start_job(job, plan, size // USUAL_PASSES)
            job.sharers = walk.ranges
            walk.shared_totals = <char*>malloc(walk.ranges * MAX_TOTALS_BYTES + ALIGNMENT)
            if walk.shared_totals == NULL:
                raise MemoryError("fastact could not allocate room for partial sums")
        outcome = run_job(job)
        if walk.columns.arrays:
            deliver_sums(&walk.columns, plan)
        return outcome
    finally:
        free(walk.shared_totals)
        free(walk.columns.room)
