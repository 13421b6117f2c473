"""Turns a checked call into a plan for the engine."""

from .._engine.plan cimport (
    MAY_REPEAT, ONCE_PER_PANEL, SUMMED, WRITTEN, Plan, View, add_array, real_format, start_plan,
)
from .._kernels.interface cimport BOOLEAN, SIGNED, Format, is_float, is_half
from .call cimport Bound, Call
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
