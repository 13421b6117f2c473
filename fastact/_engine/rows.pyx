"""The walk over rows: a kernel takes a panel of rows at a time, and long rows in segments."""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from .._kernels.interface cimport (
    MAX_TOTALS_BYTES, SCRATCH, Panel, Request, RowKernel, Stream, Tile, size_of,
)
from .._threads.team cimport share_out
from .caching cimport choose_stores, prefetch_panels
from .column_sums cimport (
    ColumnSums, deliver_sums, deliver_zeros, prepare_sums, present_sums, sum_range,
)
from .cutting cimport Cut, count_pieces, cut_rows, padded
from .jobs cimport Job, Tally, count_in, result_of, run_job, start_job, start_tile
from .plan cimport (
    ONCE_PER_PANEL, SUMMED, WRITTEN, Axes, is_adjacent, merge_axes, real_format, sort_axes,
)
from .staging cimport (
    ALIGNMENT, TILE_BYTES, Span, Stage, Window, aligned, present, write_back,
)


cdef enum:
    USUAL_PASSES = 3  # a team that shares a panel starts anew for each


cdef struct RowWalk:
    Job job
    unsigned full_arrays, per_row_arrays
    Cut cut
    bint scratch_in_out  # between the passes over a long row, the output serves as scratch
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
    cdef Py_ssize_t start = segment * walk.cut.segment_length
    cdef Py_ssize_t length = min(walk.cut.segment_length, plan.within.size - start)
    cdef Span part = Span(&plan.within, start, length)
    window[0] = Window(visit.rows, part, walk.cut.packed, walk.full_arrays)
    if walk.cut.across:
        window.lines, window.items = part, visit.rows
    cdef unsigned staged = present(tile, plan, window, stage)
    tile.lines, tile.length, tile.start = window.lines.count, window.items.count, start
    if visit.column_sums != NULL:
        present_sums(tile, &walk.columns, plan, visit.column_sums)
    cdef Py_ssize_t pitch = plan.kernel.lanes if walk.cut.across else padded(tile.length)
    if walk.cut.pipelined:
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
    cdef Py_ssize_t segment, first = walk.cut.segments * index // walk.cut.ranges
    for segment in range(first, walk.cut.segments * (index + 1) // walk.cut.ranges):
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
        share_out(&walk.job.team, pass_over_ranges, visit, walk.cut.ranges)
    for index in range(walk.cut.ranges):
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
    visit.panel.pipelined = walk.cut.pipelined
    visit.panel.through_segments = NULL
    if walk.cut.segments > 1:
        visit.panel.through_segments = through_segments
    start_tile(tile, plan)
    tile.across = walk.cut.across
    tile.lost_scratch = walk.cut.segments > 1 and not walk.scratch_in_out

    cdef Window whole, per_row = Window(Span(NULL, 0, 1), visit.rows, False, walk.per_row_arrays)
    cdef unsigned staged = 0, staged_per_row = 0
    if walk.per_row_arrays:
        staged_per_row = present(tile, plan, &per_row, stage)
    if walk.cut.segments == 1:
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
    cdef Py_ssize_t outer = piece // walk.cut.run_pieces if piece >= walk.cut.run_pieces else 0
    cdef Py_ssize_t first = (piece - outer * walk.cut.run_pieces) * walk.cut.piece_rows
    cdef Py_ssize_t count = min(walk.cut.run - first, walk.cut.piece_rows)
    return visit_rows(job, stage, Span(&job.plan.others, outer * walk.cut.run + first, count), NULL)


cdef void add_rows(
    Job* job, Stage* stage, Py_ssize_t first, Py_ssize_t last, char* column_sums
) noexcept nogil:
    cdef const RowWalk* walk = <RowWalk*>job
    cdef Py_ssize_t count
    while first < last:
        count = min(last - first, walk.cut.piece_rows, walk.cut.run - first % walk.cut.run)
        visit_rows(job, stage, Span(&job.plan.others, first, count), column_sums)
        first += count


cdef Outcome visit_summed_range(Job* job, Stage* stage, Py_ssize_t index) noexcept nogil:
    sum_range(&(<RowWalk*>job).columns, index, add_rows, job, stage)
    return Outcome(0, False)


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
    cut_rows(&walk.cut, plan)

    cdef Py_ssize_t size = plan.others.size * max(plan.within.size, 1)
    cdef const Axes* fastest = &plan.others if walk.cut.across else &plan.within
    cdef bint out_is_direct = (
        plan.out >= 0 and plan.others.count == plan.within.count == 1
        and is_adjacent(plan, fastest.axis, plan.out)
    )
    walk.scratch_in_out = (
        plan.scratch and walk.cut.segments > 1 and out_is_direct and not plan.out_is_other_input
        and plan.arrays[plan.out].format == real_format(plan)
    )
    # The ends of a row go through the cache in any case, and hold up the stores that do not.
    cdef bint pays = plan.within.size >= TILE_BYTES // 8 or plan.count > 2 and not plan.scratch
    if out_is_direct and pays and not (walk.cut.across or walk.scratch_in_out):
        choose_stores(plan, fastest.axis, size)
    prefetch_panels(plan, plan.others.axis, walk.cut.piece_rows, size, walk.cut.pipelined)
    return size


cdef void walk_rows_alone(
    Plan* plan, Stage* stage, Py_ssize_t share, Py_ssize_t shares
) noexcept nogil:
    """One of so many even shares of the rows, for a thread that is at work on another job."""
    cdef RowWalk walk
    if prepare(&walk, plan) == 0:
        return
    walk.job.plan = plan
    walk.shared_totals = NULL
    cdef Py_ssize_t piece, pieces = count_pieces(&walk.cut, plan, shares)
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
    job.pieces = count_pieces(&walk.cut, plan, job.team.size)
    job.staged_items = walk.cut.segment_length * (1 if walk.cut.pipelined else walk.cut.piece_rows)
    walk.shared_totals = walk.columns.room = NULL
    try:
        if walk.columns.arrays:
            count_pieces(&walk.cut, plan, 1)  # threads take ranges instead
            prepare_sums(&walk.columns, job, plan.kernel.lanes if walk.cut.across else 1)
            job.visit, job.pieces = visit_summed_range, walk.columns.ranges
        # A few long panels would leave threads idle, so the threads share each in turn.
        if walk.cut.ranges >= 4 and job.pieces < 4 * job.team.size and job.pieces % job.team.size:
            start_job(job, plan, size // USUAL_PASSES)
            job.sharers = walk.cut.ranges
            walk.shared_totals = <char*>malloc(walk.cut.ranges * MAX_TOTALS_BYTES + ALIGNMENT)
            if walk.shared_totals == NULL:
                raise MemoryError("fastact could not allocate room for partial sums")
        outcome = run_job(job)
        if walk.columns.arrays:
            deliver_sums(&walk.columns, plan)
        return outcome
    finally:
        free(walk.shared_totals)
        free(walk.columns.room)
