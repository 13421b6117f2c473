"""The walk over items: lines run along the fastest axis, and a piece is one tile of them."""

from .._kernels.interface cimport SIGNED, ItemKernel, Stream, Tile
from .caching cimport BYPASS_BYTES, choose_stores
from .floats cimport FloatState, enter_kernels, leave_kernels
from .jobs cimport SMALL_CALL, Job, run_job, start_job, start_tile, work_of
from .plan cimport (
    MAY_REPEAT, Array, Axes, Axis, is_adjacent, merge_axes, pace, real_format, runs_of, sort_axes,
)
from .staging cimport (
    TILE_BYTES, Span, Stage, Window, choose_loop, format_bit, present, write_back,
)


cdef enum:
    # Of a tile, when some array is fastest from line to line. Lines whose length is a power of
    # two would compete for the same few cache sets.
    TRANSPOSED_LENGTH = 192
    FEW_LINES = 8  # that are quicker one by one than packed


cdef struct Tiling:
    Job job
    bint dense  # a tile's short lines are packed into one long one
    Axes items, lines
    Py_ssize_t run, runs  # a tile's lines are cut from one run
    Py_ssize_t tile_lines, tile_length
    Py_ssize_t tiles_down, tiles_along  # in one run


cdef Outcome visit_tile(Job* job, Stage* stage, Py_ssize_t piece) noexcept nogil:
    cdef Tiling* tiling = <Tiling*>job
    cdef Py_ssize_t outer = 0, line = 0, item = 0
    if piece:
        if tiling.dense:  # the same lines of each run in turn, so that a packed bias serves all
            piece = piece % tiling.runs * tiling.tiles_down + piece // tiling.runs
        item = piece % tiling.tiles_along * tiling.tile_length
        line = piece // tiling.tiles_along % tiling.tiles_down * tiling.tile_lines
        outer = piece // tiling.tiles_along // tiling.tiles_down
    cdef Window window = Window(
        Span(&tiling.lines, outer * tiling.run + line, min(tiling.tile_lines, tiling.run - line)),
        Span(&tiling.items, item, min(tiling.tile_length, tiling.items.size - item)),
        tiling.dense,
        ~0u,
    )
    cdef Tile tile
    start_tile(&tile, job.plan)
    cdef unsigned staged = present(&tile, job.plan, &window, stage)
    tile.lines = 1 if tiling.dense else window.lines.count
    tile.length = window.items.count * (window.lines.count if tiling.dense else 1)
    tile.start, tile.index_pitch = window.lines.start * tiling.items.size + item, tiling.items.size
    cdef Outcome outcome = (<ItemKernel>job.plan.kernel.run)(&tile)
    if staged:
        write_back(job.plan, &window, staged, stage)
    return outcome


cdef inline bint repeats(const Plan* plan, const Axis* axis, int place) noexcept:
    return axis.strides[place] == 0 and plan.arrays[place].use & MAY_REPEAT


cdef inline bint needs_buffer(const Plan* plan, const Axis* axis, int place) noexcept:
    cdef const Array* array = &plan.arrays[place]
    if repeats(plan, axis, place):
        return not array.readable or array.format != real_format(plan)
    return not is_adjacent(plan, axis, place) or array.seen == SIGNED


cdef bint face_transposed(Tiling* tiling, const Plan* plan, int place) noexcept:
    """If the array is faster along some other axis, make that the lines' fastest."""
    cdef Axis* lines = tiling.lines.axis
    cdef int k, fastest = 0
    for k in range(1 if plan.indexed else tiling.lines.count):
        if pace(&lines[k], place) < pace(&lines[fastest], place):
            fastest = k
    if tiling.items.axis.strides[place] == 0:
        return False
    if pace(&lines[fastest], place) >= pace(tiling.items.axis, place):
        return False
    lines[0], lines[fastest] = lines[fastest], lines[0]
    return True


cdef bint is_worth_packing(const Plan* plan, const Tiling* tiling) noexcept:
    """Very short lines are, and others if what keeps them apart is packed once for many tiles."""
    cdef Py_ssize_t length = tiling.items.size, lanes = plan.kernel.lanes
    cdef Py_ssize_t line_bytes = length * plan.kernel.itemsize
    cdef const Axis* lines = tiling.lines.axis
    cdef int place
    if tiling.lines.size <= FEW_LINES or line_bytes > TILE_BYTES // 4:
        return False
    for place in range(plan.count):
        if lines.strides[place] not in (0, length * tiling.items.axis.strides[place]):
            if tiling.lines.count == 1 or lines[1].strides[place] or lines[1].size < 4:
                return 2 * length < lanes
            if length >= 4 * lanes:
                return False
    if length < 4 * lanes and length % lanes:
        return True
    return 8 * TILE_BYTES // line_bytes < lines.size < BYPASS_BYTES // line_bytes


cdef inline bint is_one_small_tile(const Plan* plan, Tile* tile) noexcept:
    """If the arrays are a tile as they lie, and too small for a job, fill it in."""
    cdef const Axis* along = plan.others.axis
    cdef const Axis* down = along + 1 if plan.others.count == 2 else plan.within.axis
    cdef const Array* array
    cdef unsigned formats = 0
    cdef int place
    if plan.others.count > 2 or work_of(plan, plan.others.size) >= SMALL_CALL:
        return False
    if down.size > FEW_LINES and along.size % plan.kernel.lanes and along.size < TILE_BYTES // 64:
        return False
    start_tile(tile, plan)
    for place in range(plan.count):
        if needs_buffer(plan, along, place):
            return False
        array = &plan.arrays[place]
        tile.streams[array.stream] = Stream(
            array.data, down.strides[place], 0, array.seen, repeats(plan, along, place)
        )
        formats |= format_bit(tile, array.stream)
    tile.loop = choose_loop(plan, formats)
    tile.lines, tile.length, tile.start, tile.index_pitch = down.size, along.size, 0, along.size
    return True


cdef Outcome walk_items(Plan* plan) except *:
    """The plan has no row axes."""
    cdef Axes* axes = &plan.others
    if axes.size == 0:
        return Outcome(0, False)
    if not plan.indexed:
        sort_axes(axes, plan.out if plan.out >= 0 else plan.lead)
    merge_axes(axes, plan.count)
    cdef Tile tile
    if plan.sums or not is_one_small_tile(plan, &tile):
        return walk_tiles(plan)
    cdef FloatState caller = enter_kernels(plan.flush)
    (<ItemKernel>plan.kernel.run)(&tile)
    leave_kernels(caller)
    return Outcome(0, False)


cdef Outcome walk_tiles(Plan* plan) except *:
    cdef Tiling tiling
    cdef Job* job = &tiling.job
    cdef int place, lanes = plan.kernel.lanes
    cdef Py_ssize_t size = plan.others.size, length = plan.others.axis.size
    tiling.items = Axes(plan.others.axis, 1, length)
    tiling.lines = plan.within  # one line
    if plan.others.count > 1:
        tiling.lines = Axes(plan.others.axis + 1, plan.others.count - 1, size // length)
    tiling.dense = is_worth_packing(plan, &tiling)
    start_job(job, plan, size)
    job.visit = visit_tile
    cdef bint staged = tiling.dense, transposed = False
    for place in range(plan.count):
        if needs_buffer(plan, tiling.items.axis, place):
            staged = True
            transposed = transposed or face_transposed(&tiling, plan, place)
    if not staged:
        choose_stores(plan, tiling.items.axis, size)

    cdef Py_ssize_t run = tiling.lines.axis.size, room = TILE_BYTES // plan.kernel.itemsize
    cdef Py_ssize_t batches = job.team.size * job.team.batches
    if tiling.dense and 4 * run * length < room:  # a tile of one run would be tiny
        run = tiling.lines.size
    tiling.run, tiling.tile_lines, tiling.tile_length = run, run, length
    if staged or plan.sums:
        # Transposed, a tile must be large to have long runs in both directions.
        room *= 4 if transposed else 1
        if transposed and not tiling.dense:
            tiling.tile_length = min(length, max(room // run, TRANSPOSED_LENGTH))
        else:
            tiling.tile_length = min(length, room)
        tiling.tile_lines = min(run, room // tiling.tile_length)
    elif batches > 1 and run >= min(8 * batches, length // lanes):
        tiling.tile_lines = runs_of(run, runs_of(batches, tiling.lines.size // run))
    elif batches > 1:
        tiling.tile_length = runs_of(length, batches * lanes) * lanes
    tiling.tiles_down = runs_of(run, tiling.tile_lines)
    tiling.tiles_along = runs_of(length, tiling.tile_length)
    tiling.runs = tiling.lines.size // run
    job.pieces = tiling.tiles_down * tiling.tiles_along * tiling.runs
    job.staged_items = tiling.tile_lines * tiling.tile_length if staged else 0
    return run_job(job)
