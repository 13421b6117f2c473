"""The elementwise walk: lines run along the fastest axis, and a piece is one tile of them."""

from libc.string cimport memcpy

from .._kernels.interface cimport OPERANDS, OUT, X, Stream, Tile, TileKernel
from .caching cimport BYPASS_BYTES, choose_stores
from .floats cimport FloatState, enter_kernels, leave_kernels
from .jobs cimport Job, is_small, run_job, start_job, start_tile
from .plan cimport (
    Axes, Axis, blocks, first_axes, gather_axes, is_adjacent, pace, set_trivial,
)
from .staging cimport TILE_BYTES, Span, Stage, Window, bind, slots_of, write_back


cdef enum:
    # Of a tile, when some operand is fastest from line to line. Lines whose length is a power of
    # two would compete for the same few cache sets.
    TRANSPOSED_LENGTH = 192


cdef struct Tiling:
    Job job
    unsigned slots
    bint dense  # a tile's short lines are packed into one long one
    Py_ssize_t tile_lines, tile_length
    Py_ssize_t tiles_down, tiles_along  # in one run of the lines' fastest axis
    Axes items, lines


cdef Outcome visit_tile(Job* job, Stage* stage, Py_ssize_t piece) noexcept nogil:
    cdef Tiling* tiling = <Tiling*>job
    cdef Py_ssize_t run = tiling.lines.axis[0].size, outer = 0, line = 0, item = 0
    if piece:
        item = piece % tiling.tiles_along * tiling.tile_length
        line = piece // tiling.tiles_along % tiling.tiles_down * tiling.tile_lines
        outer = piece // tiling.tiles_along // tiling.tiles_down
    cdef Window window = Window(
        Span(&tiling.lines, outer * run + line, min(tiling.tile_lines, run - line)),
        Span(&tiling.items, item, min(tiling.tile_length, tiling.items.size - item)),
    )
    cdef Tile tile
    start_tile(&tile, job.plan)
    bind(&tile, job.plan, &window, tiling.slots, stage, tiling.dense)
    tile.lines = 1 if tiling.dense else window.lines.count
    tile.length = window.items.count * (window.lines.count if tiling.dense else 1)
    cdef Outcome outcome = (<TileKernel>job.plan.kernel.run)(&tile)
    if stage != NULL:
        write_back(&tile, job.plan, &window, tiling.slots, stage)
    return outcome


cdef void split_off_lines(Tiling* tiling) noexcept:
    """Leave only the fastest axis in `items`."""
    cdef Axes* items = &tiling.items
    cdef Axes* lines = &tiling.lines
    if items.count == 1:
        set_trivial(lines, 1)
        return
    lines.count = items.count - 1
    lines.size = items.size // items.axis[0].size
    memcpy(lines.axis, items.axis + 1, lines.count * sizeof(Axis))
    items.count = 1
    items.size = items.axis[0].size


cdef bint face_transposed(Tiling* tiling, int slot) noexcept:
    """If the operand is faster along some other axis, make that the lines' fastest."""
    cdef Axis* lines = tiling.lines.axis
    cdef int k, fastest = 0
    for k in range(tiling.lines.count):
        if pace(&lines[k], slot) < pace(&lines[fastest], slot):
            fastest = k
    if tiling.items.axis[0].strides[slot] == 0:
        return False
    if pace(&lines[fastest], slot) >= pace(tiling.items.axis, slot):
        return False
    lines[0], lines[fastest] = lines[fastest], lines[0]
    return True


cdef bint is_worth_packing(const Plan* plan, Tiling* tiling) noexcept:
    """Ragged short lines are. So are many lines that only a repeated operand keeps apart."""
    cdef Py_ssize_t length = tiling.items.size, lanes = plan.kernel.lanes
    cdef Py_ssize_t line_bytes = length * plan.kernel.itemsize
    cdef const Axis* lines = tiling.lines.axis
    cdef int slot
    if length < 4 * lanes and length % lanes:
        return True
    if line_bytes > TILE_BYTES // 4 or not 8 * TILE_BYTES < lines.size * line_bytes < BYPASS_BYTES:
        return False
    for slot in range(OPERANDS):
        if lines.strides[slot] not in (0, length * tiling.items.axis[0].strides[slot]):
            return False
    return True


cdef Outcome walk_tiles(Plan* plan, bint sums) except *:
    cdef Tiling tiling
    cdef Job* job = &tiling.job
    cdef int slot, lanes = plan.kernel.lanes
    cdef bint transposed = False
    gather_axes(&tiling.items, plan, first_axes(plan.ndim), OUT if plan.operands[OUT].data else X)
    cdef Py_ssize_t size = tiling.items.size
    if size == 0:
        return Outcome(0, False)
    split_off_lines(&tiling)
    cdef Py_ssize_t length = tiling.items.size
    tiling.slots = slots_of(plan, False)
    tiling.dense = length < size and is_worth_packing(plan, &tiling)
    start_job(job, plan, size)
    job.visit = visit_tile
    job.sums = sums
    cdef bint staged = tiling.dense
    for slot in range(OPERANDS):
        if tiling.slots >> slot & 1 and not is_adjacent(plan, tiling.items.axis, slot):
            staged = True
            transposed = transposed or face_transposed(&tiling, slot)
    if not staged:
        choose_stores(plan, tiling.items.axis, size)

    cdef Py_ssize_t run = tiling.lines.axis[0].size, room
    cdef Py_ssize_t batches = job.team.size * job.team.batches
    tiling.tile_lines, tiling.tile_length = run, length
    if staged or sums:
        # Transposed, a tile must be large to have long runs in both directions.
        room = TILE_BYTES // plan.kernel.itemsize * (4 if transposed else 1)
        tiling.tile_length = min(
            length, max(room // run, TRANSPOSED_LENGTH) if transposed else room
        )
        tiling.tile_lines = room // tiling.tile_length
    elif batches > 1 and run >= min(8 * batches, length // lanes):
        tiling.tile_lines = blocks(run, batches)
    elif batches > 1:
        tiling.tile_length = blocks(length, batches * lanes) * lanes
    tiling.tiles_down = blocks(run, tiling.tile_lines)
    tiling.tiles_along = blocks(length, tiling.tile_length)
    job.pieces = tiling.tiles_down * tiling.tiles_along * blocks(tiling.lines.size, run)
    job.staged_items = tiling.tile_lines * tiling.tile_length if staged else 0
    return run_job(job)


cdef int walk_line(Plan* plan) except -1:
    """For a flat plan of one contiguous line. A short one is a tile as it stands."""
    cdef Py_ssize_t length = plan.axis[1].size
    if not is_small(plan, length):
        walk_tiles(plan, False)
        return 0
    cdef Tile tile
    cdef int slot
    start_tile(&tile, plan)
    tile.lines, tile.length = 1, length
    for slot in range(OPERANDS):
        tile.streams[slot] = Stream(plan.operands[slot].data, 0, 0, plan.operands[X].format)
    cdef FloatState caller = enter_kernels(plan.flush)
    (<TileKernel>plan.kernel.run)(&tile)
    leave_kernels(caller)
