"""The one way from a public function to its kernel: check the call, plan it, walk the plan."""

from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF

from .._engine.items cimport walk_items
from .._engine.plan cimport (
    MAY_REPEAT, ONCE_PER_PANEL, SUMMED, WRITTEN, Plan, View, add_array, real_format, start_plan,
)
from .._engine.rows cimport walk_rows
from .._kernels.interface cimport BOOLEAN, SIGNED, Format, Outcome, is_float, is_half
from .call cimport UNREDUCED, Bound, Call, has_groups
from .forms cimport (
    ABSENT, DATA, FULL, INDICES, MASK, PER_COLUMN, PER_ROW, REDUCTION, ROW_BROADCAST, Compiled,
    Form,
)
from .groups cimport arrange_groups, read_groups, walk_in_groups
from .losses cimport weigh_rows
from .operands cimport read_operands
from .outputs cimport place_outputs, results
from .overlap cimport protect_inputs
from .parameters cimport read_parameters
from .shapes cimport fit_shapes
from .values cimport check_values, refuse_stray

from .._description import name_of


cdef extern from "Python.h":
    const int METH_FASTCALL
    ctypedef void* PyCFunction
    ctypedef struct PyMethodDef:
        const char* ml_name
        PyCFunction ml_meth
        int ml_flags
        const char* ml_doc
    object PyCFunction_NewEx(PyMethodDef*, object self, PyObject* module)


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


cdef int check_refused(const Call* call) except -1:
    cdef int k
    for k in range(call.form.arity):
        if call.form.refused >> k & 1 and call.arguments[k] != <PyObject*>None:
            refused = (<object>call.form.described).arguments[k]
            raise refused.error(refused.message)


cdef object with_containers(const Call* call):
    from .. import _containers
    description = <object>call.form.described
    arguments = {
        name_of(argument): <object>call.arguments[<int>k]
        for k, argument in enumerate(description.arguments)
    }
    return _containers.call(description, arguments)


cdef inline object run(Call* call):
    cdef Plan plan
    if call.form.refused:
        check_refused(call)
    if read_operands(call) or has_groups(call) and read_groups(call):
        return with_containers(call)
    fit_shapes(call)
    read_parameters(call)
    if place_outputs(call):
        return with_containers(call)
    protect_inputs(call)
    check_values(call, &plan)
    if call.form.options[<int>REDUCTION] != ABSENT:
        weigh_rows(call, &plan)
    if call.grouping.indices != NULL:
        arrange_groups(call)
    make_plan(call, &plan)
    if call.grouping.indices != NULL:
        walk_in_groups(call, &plan)
        return results(call, 0)
    cdef Outcome outcome = walk_rows(&plan) if call.form.by_rows else walk_items(&plan)
    if outcome.out_of_domain:
        refuse_stray(call)
    return results(call, outcome.total)


cdef object enter(Compiled compiled, PyObject** arguments, Py_ssize_t count):
    """Under the stable ABI a `def` would take its arguments as a new tuple; this borrows them."""
    cdef Call call
    cdef const Form* form = &compiled.form
    cdef int k
    if count != form.arity:
        raise TypeError(f"{compiled.description.function} needs {form.arity} arguments")
    if form.variant != NULL and arguments[form.variant_argument] != <PyObject*>None:
        form = form.variant
    call.form = form
    call.arguments, call.flush, call.reduction = arguments, form.flush, UNREDUCED
    call.overwrites_input = call.out_is_lead = call.out_is_other_input = False
    call.owned_count = 0
    call.grouping.indices = NULL
    try:
        return run(&call)
    finally:
        for k in range(call.owned_count):
            Py_XDECREF(call.owned[k])


cdef PyMethodDef entry = PyMethodDef("bound", <PyCFunction>enter, METH_FASTCALL, NULL)


def bind(description):
    """A function that takes the description's arguments, by position, and runs its kernel."""
    return PyCFunction_NewEx(&entry, Compiled(description), NULL)
