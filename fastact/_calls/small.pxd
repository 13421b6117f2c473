"""The binder's early exit: a small call on contiguous arrays is one tile, and needs no plan."""

from libc.string cimport memcpy, memset

from .._engine.column_sums cimport FEWEST_SHARED_ROWS
from .._engine.cutting cimport PIPELINE_ROWS, is_brief, padded
from .._engine.floats cimport CAN_FLUSH, FLUSH_NOTHING, FloatState, enter_kernels, leave_kernels
from .._engine.jobs cimport SMALL_CALL
from .._engine.plan cimport Plan
from .._engine.staging cimport aligned, uniform_loop
from .._kernels.interface cimport (
    NATIVE_LOOP, SCRATCH, ItemKernel, Panel, RowKernel, Stream, Tile,
)
from .call cimport Bound, Call
from .formats cimport C_ORDER, CONTIGUOUS, has_shape
from .forms cimport BROADCAST, FULL, PER_COLUMN, PER_ROW


cdef enum:
    ROOM_BYTES = 8192  # of a Plan: for a row kernel's scratch, or a vector repeated for each line


cdef inline int add_stream(Tile* tile, const Call* call, const Bound* bound, bint read) noexcept:
    """With a line for each row along the last axis. Returns the orders in which that is right."""
    cdef Stream* stream = &tile.streams[bound.role.stream]
    cdef int block
    stream[0] = Stream(bound.view.data, 0, 0, bound.view.format, False)
    tile.present |= 1 << bound.role.stream
    if bound.view.format != call.format or bound.view.swapped:
        return 0
    if bound.role.blocks > 1:
        for block in range(1, bound.role.blocks):
            stream[block] = stream[0]
            stream[block].data += block * tile.length * bound.view.itemsize
            tile.present |= 1 << bound.role.stream + block
        return bound.flags & C_ORDER if tile.lines == 1 else 0
    if bound.role.shape in (FULL, BROADCAST) and has_shape(&bound.view, call.shape, call.ndim):
        stream.pitch = tile.length * bound.view.itemsize
        return bound.flags
    if read and bound.array == NULL and bound.role.shape != FULL:
        stream.repeated = True
        return CONTIGUOUS
    if read and bound.role.shape in (BROADCAST, PER_COLUMN):
        return bound.flags & C_ORDER if has_shape(&bound.view, &tile.length, 1) else 0
    if bound.role.shape == PER_COLUMN and has_shape(&bound.view, &tile.length, 1):
        memset(stream.data, 0, tile.length * bound.view.itemsize)
        return C_ORDER if tile.lines < FEWEST_SHARED_ROWS else 0
    if bound.role.shape == PER_ROW and call.form.by_rows and bound.view.ndim >= call.ndim - 1 > 0:
        return bound.flags & C_ORDER
    return 0


cdef inline bint join_lines(Tile* tile, const Call* call, char* room) noexcept:
    """For a kernel over items. One vector along the lines can be repeated to make them one."""
    cdef Stream* stream
    cdef Py_ssize_t line, size = tile.length * call.lead.view.itemsize
    cdef int k
    for k in range(call.operand_count if tile.lines > 1 else 0):
        stream = &tile.streams[call.operands[k].role.stream]
        if stream.pitch == 0 and not stream.repeated:
            if room == NULL or tile.lines * size > ROOM_BYTES:
                return False
            for line in range(tile.lines):
                memcpy(room + line * size, stream.data, size)
            stream.data = room
            room = NULL
    tile.lines, tile.length = 1, tile.lines * tile.length
    return True


cdef inline bint fill_panel(Panel* panel, const Call* call, char* room) noexcept:
    """As the row walk would, for a few rows along the last axis that are not brief."""
    cdef Tile* tile = &panel.tile
    cdef Py_ssize_t pitch = padded(tile.length) * call.kernel.itemsize
    if is_brief(tile.length, call.kernel) or call.row_axes != 1ull << call.ndim - 1:
        return False
    panel.rows, panel.row_length = tile.lines, tile.length
    panel.pipelined = call.form.pipelined and tile.lines >= PIPELINE_ROWS
    panel.pipelined &= tile.loop == NATIVE_LOOP
    panel.through_segments = NULL
    tile.streams[<int>SCRATCH] = Stream(room, pitch * (not panel.pipelined), 0, call.format, False)
    tile.present |= call.form.scratch << SCRATCH
    tile.across = tile.lost_scratch = False
    return tile.lines <= call.kernel.lanes and pitch * (
        1 if panel.pipelined or not call.form.scratch else tile.lines
    ) <= ROOM_BYTES


cdef inline bint run_if_small(const Call* call, Plan* unused) noexcept:
    """The plan only lends its memory, so that calls fit on a small stack."""
    cdef Panel panel
    cdef Tile* tile = &panel.tile
    cdef char* room = aligned(<char*>unused)
    cdef int k, orders = C_ORDER if call.form.by_rows or call.form.indexed else CONTIGUOUS
    tile.lines, tile.length, tile.present = 1, call.shape[call.ndim - 1] if call.ndim else 1, 0
    for k in range(call.ndim - 1):
        tile.lines *= call.shape[k]
    if not 0 < <double>(tile.lines * tile.length) * call.kernel.picoseconds < SMALL_CALL * 1000:
        return False
    for k in range(call.operand_count):
        orders &= add_stream(tile, call, &call.operands[k], True)
    for k in range(call.output_count):
        orders &= add_stream(tile, call, &call.outputs[k], False)
    tile.loop = uniform_loop(call.format)
    if not orders or not (
        fill_panel(&panel, call, room) if call.form.by_rows
        else join_lines(tile, call, room)
    ):
        return False
    tile.start = tile.index_pitch = 0
    for k in range(call.form.kernel_parameters):
        tile.settings.parameters[k] = call.settings.parameters[k]
    tile.settings.prefetch = tile.settings.bypass_cache = False
    tile.settings.flushes = CAN_FLUSH and call.flush != FLUSH_NOTHING
    cdef FloatState caller = enter_kernels(call.flush)
    if call.form.by_rows:
        (<RowKernel>call.kernel.run)(&panel)
    else:
        (<ItemKernel>call.kernel.run)(tile)
    leave_kernels(caller)
    return True
