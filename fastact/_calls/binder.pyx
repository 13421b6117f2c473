"""The one way from a public function to its kernel: check the call, plan it, walk the plan."""

from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF

from .._engine.items cimport walk_items
from .._engine.plan cimport Plan
from .._engine.rows cimport walk_rows
from .._kernels.interface cimport Outcome
from .call cimport UNREDUCED, Call, has_groups
from .forms cimport ABSENT, REDUCTION, Compiled, Form
from .groups cimport arrange_groups, walk_in_groups
from .indices cimport read_groups
from .losses cimport weigh_rows
from .operands cimport read_operands
from .outputs cimport place_outputs, results
from .overlap cimport protect_inputs
from .parameters cimport read_parameters
from .planning cimport make_plan
from .shapes cimport fit_shapes
from .small cimport run_if_small
from .values cimport check_values, refuse_stray

from .._description import name_of


cdef extern from "Python.h":
    """
    #if defined(Py_GIL_DISABLED) && PY_VERSION_HEX >= 0x030E0000
    #define share_between_threads PyUnstable_Object_EnableDeferredRefcount
    #else
    #define share_between_threads(value)
    #endif
    """
    void share_between_threads(object)  # or they would fight over its reference count
    const int METH_FASTCALL
    ctypedef void* PyCFunction
    ctypedef struct PyMethodDef:
        const char* ml_name
        PyCFunction ml_meth
        int ml_flags
        const char* ml_doc
    object PyCFunction_NewEx(PyMethodDef*, object self, PyObject* module)


cdef inline int check_refused(const Call* call) except -1:
    cdef int k
    for k in range(call.form.arity if call.form.refused else 0):
        if call.form.refused >> k & 1 and call.arguments[k] != <PyObject*>None:
            refuse((<object>call.form.described).arguments[k])


cdef int refuse(argument) except -1:
    raise argument.error(argument.message)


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
    check_refused(call)
    if read_operands(call) or has_groups(call) and read_groups(call):
        return with_containers(call)
    fit_shapes(call)
    if call.form.kernel_parameters:
        read_parameters(call)
    if place_outputs(call):
        return with_containers(call)
    protect_inputs(call)
    if call.form.has_checks:
        check_values(call, &plan)
    if call.form.options[<int>REDUCTION] != ABSENT:
        weigh_rows(call, &plan)
    elif call.grouping.indices != NULL:
        arrange_groups(call)
    elif run_if_small(call, &plan):
        return results(call, 0)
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
    function = PyCFunction_NewEx(&entry, Compiled(description), NULL)
    share_between_threads(function)
    return function
