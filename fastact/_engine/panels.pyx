"""The row walk: a kernel takes a panel of rows at a time, and long rows are cut into segments.

Lanes run along a row if it is long and adjacent in memory, and across the rows otherwise. How rows
are cut depends on the shapes alone, so any number of threads gives the same bits.
"""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from .._kernels.interface cimport (
    GRAD, KEPT, MAX_FOUND_BYTES, OPERANDS, OUT, X, Panel, PanelKernel, Sweep, Tile,
)
from .caching cimport choose_stores, prefetch_panels
from .jobs cimport Job, Tally, count_in, result_of, run_job, start_job, start_tile
from .plan cimport (
    Axes, blocks, first_axes, gather_axes, is_adjacent, pace, set_trivial,
)
from .staging cimport (
    ALIGNMENT, TILE_BYTES, Span, Stage, Window, aligned, bind, slots_of, staged_itemsize,
    write_back,
)
from .._threads.team cimport share_out


cdef enum:
    SHORT_ROW_BYTES = 128  # up to here, transposing costs less than reducing across lanes
    ROW_BYTES = 4 * TILE_BYTES  # the longest row that is not cut into segments
    MAX_CHUNKS = 64  # runs of segments that threads can take
    PASSES = 3


cdef struct Paneling:
    Job job
    unsigned slots, per_row_slots
    bint across
    bint batched  # a piece is several panels, staged together
    bint keeps_in_out  # a long row's exponentials wait in the output
    Py_ssize_t piece_rows, segment_length, segments, chunks
    char* shared_found  # one for each chunk, if threads share a panel
    Axes rows, within, single


cdef struct Visit:
    Panel panel  # first, so that the kernel's pointer to it leads here
    Paneling* paneling
    Stage* stage
    Span rows
    const Sweep* sweep


cdef inline Window open_segment(
    const Visit* visit, Tile* tile, Stage* stage, Py_ssize_t segment
) noexcept nogil:
    cdef const Paneling* paneling = visit.paneling
    cdef const Plan* plan = paneling.job.plan
    cdef Py_ssize_t start = segment * paneling.segment_length
    cdef Span part = Span(
        &paneling.within, start, min(paneling.segment_length, paneling.within.size - start)
    )
    cdef Window window = Window(part, visit.rows) if paneling.across else Window(visit.rows, part)
    bind(tile, plan, &window, paneling.slots, stage, False)
    tile.lines, tile.length, tile.start = window.lines.count, window.items.count, start
    if paneling.keeps_in_out:
        tile.streams[KEPT] = tile.streams[OUT]
    elif plan.keeps:
        tile.streams[KEPT].data = stage.kept
        tile.streams[KEPT].pitch = plan.kernel.itemsize * (
            plan.kernel.lanes if paneling.across else padded(tile.length)
        )
    return window


cdef inline Py_ssize_t padded(Py_ssize_t length) noexcept nogil:
    """Keeps each line of exponentials aligned."""
    return (length + 15) & ~15


cdef void sweep_whole(Panel* panel, const Sweep* sweep) noexcept nogil:
    sweep.run(&panel.tile, sweep.known, sweep.found)


cdef void sweep_chunk(
    const Visit* visit, Stage* stage, Py_ssize_t chunk, void* found
) noexcept nogil:
    cdef const Paneling* paneling = visit.paneling
    cdef const Sweep* sweep = visit.sweep
    cdef char room[MAX_FOUND_BYTES + ALIGNMENT]
    cdef void* more = aligned(room)
    cdef Tile tile = visit.panel.tile
    cdef Window window
    cdef Py_ssize_t segment, first = paneling.segments * chunk // paneling.chunks
    for segment in range(first, paneling.segments * (chunk + 1) // paneling.chunks):
        window = open_segment(visit, &tile, stage, segment)
        if sweep.refill != NULL and not paneling.keeps_in_out:
            sweep.refill(&tile, sweep.known, more)
        sweep.run(&tile, sweep.known, found if segment == first else more)
        if segment != first:
            sweep.merge(found, more)
        if sweep.writes:
            write_back(&tile, paneling.job.plan, &window, paneling.slots, stage)


cdef void sweep_chunks(void* context, int worker, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef const Visit* visit = <const Visit*>context
    cdef Py_ssize_t chunk
    for chunk in range(first, last):
        sweep_chunk(visit, visit.paneling.job.stages + worker, chunk, shared_found(visit, chunk))


cdef inline void* shared_found(const Visit* visit, Py_ssize_t chunk) noexcept nogil:
    return aligned(visit.paneling.shared_found) + chunk * MAX_FOUND_BYTES


cdef void sweep_segments(Panel* panel, const Sweep* sweep) noexcept nogil:
    cdef Visit* visit = <Visit*>panel
    cdef Paneling* paneling = visit.paneling
    cdef char room[MAX_FOUND_BYTES + ALIGNMENT]
    cdef void* found = aligned(room)
    cdef Py_ssize_t chunk
    visit.sweep = sweep
    if paneling.shared_found != NULL:
        share_out(&paneling.job.team, sweep_chunks, visit, paneling.chunks)
    for chunk in range(paneling.chunks):
        if paneling.shared_found != NULL:
            found = shared_found(visit, chunk)
        else:
            sweep_chunk(visit, visit.stage, chunk, found)
        if chunk == 0:
            memcpy(sweep.found, found, sweep.found_bytes)
        else:
            sweep.merge(sweep.found, found)


cdef Outcome run_panels(const Plan* plan, Panel panel) noexcept nogil:
    """Step through a tile of many short rows, a Vec of them at a time."""
    cdef Py_ssize_t advances[OPERANDS]
    cdef Py_ssize_t lanes = plan.kernel.lanes, left = panel.rows
    cdef Tally tally = Tally(Outcome(0, False), 0)
    cdef int slot
    for slot in range(OPERANDS):
        advances[slot] = lanes * staged_itemsize(plan, slot) if plan.operands[slot].data else 0
    while left > 0:
        panel.rows = panel.tile.length = min(left, lanes)
        count_in(&tally, (<PanelKernel>plan.kernel.run)(&panel))
        for slot in range(OPERANDS):
            panel.tile.streams[slot].data += advances[slot]
        left -= lanes
    return result_of(&tally)


cdef Outcome visit_panel(Job* job, Stage* stage, Py_ssize_t piece) noexcept nogil:
    cdef Paneling* paneling = <Paneling*>job
    cdef Py_ssize_t first = piece * paneling.piece_rows
    cdef Visit visit
    cdef Tile* tile = &visit.panel.tile
    visit.paneling = paneling
    visit.stage = stage
    visit.rows = Span(&paneling.rows, first, min(paneling.piece_rows, paneling.rows.size - first))
    visit.panel.rows = visit.rows.count
    visit.panel.walk = sweep_whole if paneling.segments == 1 else sweep_segments
    start_tile(tile, job.plan)
    tile.across = paneling.across

    cdef Window whole, per_row = Window(Span(&paneling.single, 0, 1), visit.rows)
    if paneling.per_row_slots:
        bind(tile, job.plan, &per_row, paneling.per_row_slots, stage, False)
    if paneling.segments == 1:
        whole = open_segment(&visit, tile, stage, 0)
    cdef Outcome outcome = run_panels(job.plan, visit.panel) if paneling.batched else (
        (<PanelKernel>job.plan.kernel.run)(&visit.panel)
    )
    if paneling.segments == 1:
        write_back(tile, job.plan, &whole, paneling.slots, stage)
    if paneling.per_row_slots:
        write_back(tile, job.plan, &per_row, paneling.per_row_slots, stage)
    return outcome


cdef void cut(Paneling* paneling, const Plan* plan) noexcept:
    """Choose the lanes' direction, the rows of a panel and the length of a segment."""
    cdef Py_ssize_t lanes = plan.kernel.lanes, room = TILE_BYTES // plan.kernel.itemsize
    cdef Py_ssize_t rows = paneling.rows.size, length = max(paneling.within.size, 1)
    cdef Py_ssize_t run = paneling.rows.axis[0].size
    cdef bint interleaved = pace(paneling.rows.axis, X) < pace(paneling.within.axis, X)
    cdef bint brief = length * plan.kernel.itemsize <= SHORT_ROW_BYTES
    cdef Py_ssize_t panels = max(room // (lanes * length) - 1, 0) | 1  # odd, to use all cache sets
    paneling.across = 4 * rows >= lanes and (interleaved or brief)
    if paneling.across:
        if interleaved and run % lanes == 0 and run < panels * lanes:
            panels = 1  # which lies within one run of rows, and so needs no staging
        paneling.piece_rows = lanes * min(panels, blocks(rows, lanes))
        paneling.segment_length = min(length, room // lanes)
    elif interleaved:
        paneling.piece_rows = rows
        paneling.segment_length = room // rows // padded(lanes) * padded(lanes)
    else:
        paneling.piece_rows = max(1, min(lanes, rows, room // padded(length)))
        paneling.segment_length = min(padded(length), ROW_BYTES // plan.kernel.itemsize)
        if length > paneling.segment_length:
            paneling.segment_length = room
    paneling.batched = paneling.piece_rows > lanes
    paneling.segments = blocks(length, paneling.segment_length)
    paneling.chunks = min(paneling.segments, <Py_ssize_t>MAX_CHUNKS)


cdef Outcome walk_panels(Plan* plan, AxisSet reduced, bint sums) except *:
    """A row is all the items that differ only along the reduced axes."""
    cdef Paneling paneling
    cdef Job* job = &paneling.job
    gather_axes(&paneling.rows, plan, first_axes(plan.ndim) & ~reduced, X)
    gather_axes(&paneling.within, plan, reduced, X)
    set_trivial(&paneling.single, 1)
    if paneling.rows.size == 0:
        return Outcome(0, False)
    cut(&paneling, plan)
    paneling.slots = slots_of(plan, False)
    paneling.per_row_slots = slots_of(plan, True)

    cdef Py_ssize_t size = paneling.rows.size * paneling.within.size
    cdef const Axes* fastest = &paneling.rows if paneling.across else &paneling.within
    cdef bint out_is_direct = (
        plan.operands[OUT].data != NULL and paneling.rows.count == paneling.within.count == 1
        and is_adjacent(plan, fastest.axis, OUT)
    )
    paneling.keeps_in_out = (
        plan.keeps and paneling.segments > 1 and out_is_direct
        and plan.operands[OUT].itemsize == plan.kernel.itemsize
        and plan.operands[OUT].data != plan.operands[GRAD].data
    )
    if out_is_direct and not paneling.across and not paneling.keeps_in_out:
        choose_stores(plan, fastest.axis, size)
    prefetch_panels(plan, paneling.rows.axis, paneling.piece_rows, size)

    start_job(job, plan, size)
    job.visit = visit_panel
    job.pieces = blocks(paneling.rows.size, paneling.piece_rows)
    job.sums = sums
    job.staged_items = paneling.segment_length * paneling.piece_rows
    paneling.shared_found = NULL
    # A few long panels would leave threads idle, so the threads share each in turn.
    if job.pieces < 4 * job.team.size and job.pieces % job.team.size and paneling.chunks >= 8:
        start_job(job, plan, size // PASSES)  # the team starts anew for each
        job.parts = paneling.chunks
        paneling.shared_found = <char*>malloc(paneling.chunks * MAX_FOUND_BYTES + ALIGNMENT)
        if paneling.shared_found == NULL:
            raise MemoryError("fastact could not allocate room for partial sums")
    try:
        return run_job(job)
    finally:
        free(paneling.shared_found)
