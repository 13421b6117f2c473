"""Turns a checked call into a plan for the engine."""

from .._engine.floats cimport FloatState, enter_kernels, leave_kernels
from .._engine.jobs cimport SMALL_CALL
from .._engine.plan cimport (
    MAY_REPEAT, ONCE_PER_PANEL, SUMMED, WRITTEN, Plan, View, add_array, real_format, start_plan,
)
from .._engine.staging cimport uniform_loop
from .._kernels.interface cimport (
    BOOLEAN, SIGNED, Format, ItemKernel, Stream, Tile, is_float, is_half,
)
from .call cimport Bound, Call
from .formats cimport CONTIGUOUS, has_shape, size_of_view
from .forms cimport (
    ABSENT, DATA, FULL, INDICES, MASK, PER_COLUMN, PER_ROW, REDUCTION, ROW_BROADCAST, Form,
)


cdef inline Format format_seen(const Call* call, const Plan* plan, const Bound* operand) noexcept:
    """Kernels convert 16-bit floats themselves. Data that follows them is rounded like them."""
    if operand.role.holds == MASK or operand.role.holds == INDICES:
        return BOOLEAN if operand.role.holds == MASK else SIGNED
    if is_half(operand.view.format) and plan.kernel.itemsize == 4:
        return operand.view.format
    if operand.role.holds == DATA and operand.array != NULL:
        return call.format
    return real_format(plan)


cdef inline void add_bound(
    const Call* call, Plan* plan, const Bound* bound, Format seen, int use
) noexcept:
    if call.form.by_rows and bound.role.shape in (PER_ROW, ROW_BROADCAST):
        use |= ONCE_PER_PANEL
    add_array(plan, &bound.view, bound.role.stream, seen, use)
    cdef View view
    cdef int block, last = bound.view.ndim - 1
    for block in range(1, bound.role.blocks):
        view = bound.view
        if view.shape[last] > 1:
            view.data += block * call.shape[last] * view.strides[last]
        add_array(plan, &view, bound.role.stream + block, seen, use)


cdef inline void make_plan(const Call* call, Plan* plan) noexcept:
    cdef const Form* form = call.form
    cdef const Bound* bound
    cdef Format seen
    cdef int k, use
    plan.settings = call.settings
    start_plan(plan, call.kernel, call.ndim, call.shape, call.row_axes if form.by_rows else 0)
    plan.flush, plan.indexed, plan.scratch = call.flush, form.indexed, form.scratch
    plan.pipelined = form.pipelined
    plan.sums = form.options[<int>REDUCTION] != ABSENT
    plan.out_is_lead, plan.out_is_other_input = call.out_is_lead, call.out_is_other_input
    for k in range(call.operand_count):
        bound = &call.operands[k]
        if bound == call.lead:
            plan.lead = plan.count
        seen = format_seen(call, plan, bound)
        use = MAY_REPEAT if bound.role.shape != FULL and is_float(seen) else 0
        add_bound(call, plan, bound, seen, use)
    for k in range(call.output_count):
        bound = &call.outputs[k]
        if bound.role.shape == FULL and bound.role.placeable and plan.out < 0:
            plan.out, plan.out_is_new = plan.count, bound.is_new
        use = WRITTEN | SUMMED if bound.role.shape == PER_COLUMN else WRITTEN
        add_bound(call, plan, bound, bound.view.format, use)


cdef inline int add_to_line(Tile* tile, const Call* call, const Bound* bound) noexcept:
    """Returns the orders in which the array is one line, like the lead's."""
    cdef const View* view = &bound.view
    tile.streams[bound.role.stream] = Stream(view.data, 0, 0, view.format, False)
    tile.present |= 1 << bound.role.stream
    if view.format != call.format or view.swapped or bound.role.blocks > 1:
        return 0
    return bound.flags if has_shape(view, call.shape, call.ndim) else 0


cdef inline bint run_as_one_line(const Call* call) noexcept:
    """The early exit: small contiguous arrays of one shape and dtype need no plan."""
    cdef Tile tile
    cdef int k, orders = CONTIGUOUS
    tile.lines, tile.length, tile.present = 1, size_of_view(&call.lead.view), 0
    if tile.length > SMALL_CALL * 1000 or tile.length * call.kernel.picoseconds > SMALL_CALL * 1000:
        return False
    for k in range(call.operand_count):
        orders &= add_to_line(&tile, call, &call.operands[k])
    for k in range(call.output_count):
        orders &= add_to_line(&tile, call, &call.outputs[k])
    if not orders:
        return False
    tile.settings, tile.loop = call.settings, uniform_loop(call.format)
    tile.settings.prefetch = tile.settings.bypass_cache = tile.settings.flushes = False
    cdef FloatState caller = enter_kernels(call.flush)
    (<ItemKernel>call.kernel.run)(&tile)
    leave_kernels(caller)
    return True
