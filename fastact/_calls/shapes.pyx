"""Reads `axis`, and fits each operand's axes to the lead's."""

import numpy as np

from cpython.object cimport PyObject

from .._engine.plan cimport MAX_AXES, View, first_axes
from .call cimport Bound, name_of, rows_along_axis
from .formats cimport has_shape, shape_tuple, size_of_view
from .forms cimport (
    ABSENT, BROADCAST, CHANNELS, PER_COLUMN, PER_ROW, ROW_BROADCAST, ROWS, is_full,
)
from .indices cimport fit_groups


cdef extern from "Python.h":
    bint PyIndex_Check(PyObject*)
    bint PyBool_Check(PyObject*)
    bint PyTuple_CheckExact(PyObject*)
    Py_ssize_t PyNumber_AsSsize_t(PyObject*, void* exception) except? -1


cdef inline int as_axis(PyObject* axis, int ndim) except -1:
    if PyBool_Check(axis) or not PyIndex_Check(axis):
        raise TypeError(f"axis must be an integer, not {type(<object>axis).__name__}")
    cdef Py_ssize_t index = PyNumber_AsSsize_t(axis, NULL)  # clips what would overflow
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(f"axis {<object>axis} is out of range for {ndim} dimensions")
    return index + ndim if index < 0 else index


cdef AxisSet as_axes(tuple axes, int ndim) except? 0:
    cdef AxisSet one, chosen = 0
    for each in axes:
        one = <AxisSet>1 << as_axis(<PyObject*>each, ndim)
        if chosen & one:
            raise ValueError(f"axis {axes} names an axis twice")
        chosen |= one
    return chosen


cdef AxisSet as_class_axis(PyObject* axis, int ndim, str meaning) except? 0:
    if ndim == 0:
        raise ValueError(f"the input is 0-d, so it has no axis of {meaning}")
    if axis != <PyObject*>None:
        return <AxisSet>1 << as_axis(axis, ndim)
    if ndim > 2:
        raise ValueError(
            f"axis is required above two dimensions: the {meaning} lie along axis=1 in PyTorch, "
            "but axis=-1 in JAX"
        )
    return <AxisSet>1 << ndim - 1


cdef inline bint is_one_for_all(const Call* call, const Bound* bound) noexcept:
    if bound.role.shape == PER_ROW and call.form.axis_kind == CHANNELS:
        return bound.view.ndim <= 1 and size_of_view(&bound.view) == 1
    return bound.role.scalar and bound.view.ndim == 0


cdef inline AxisSet read_axis(const Call* call, PyObject* axis) except? 0:
    """As in NumPy, a 0-d array accepts 0 and -1."""
    cdef AxisSet every = first_axes(call.ndim)
    cdef int k
    if call.form.axis_kind == ROWS:
        if PyTuple_CheckExact(axis):
            return as_axes(<tuple>axis, call.ndim)
        if axis == <PyObject*>None:
            return every
        return <AxisSet>1 << as_axis(axis, max(call.ndim, 1)) & every
    if call.form.axis_kind != CHANNELS:
        return as_class_axis(axis, call.ndim, "classes")
    for k in range(call.operand_count):
        if call.operands[k].role.shape == PER_ROW and is_one_for_all(call, &call.operands[k]):
            if axis != <PyObject*>None:
                as_axis(axis, max(call.ndim, 1))
            return every
    return every & ~as_class_axis(axis, call.ndim, "slopes")


cdef int shape_of(Py_ssize_t* shape, const Call* call, const Role* role, bint keepdims) noexcept:
    """Fills in the shape of an array that does not broadcast, and returns its length."""
    cdef AxisSet missing = missing_axes(call, role, keepdims)
    cdef int k, ndim = 0
    for k in range(call.ndim):
        if not missing >> k & 1:
            shape[ndim] = call.shape[k]
            if role.shape == PER_ROW and call.row_axes >> k & 1:
                shape[ndim] = rows_along_axis(call)
            ndim += 1
    if ndim:
        shape[ndim - 1] *= role.blocks
    return ndim


cdef inline bint broadcasts(const Call* call, View* view, AxisSet single) noexcept:
    """Along the axes in `single` it must have one item per row."""
    cdef int k, lacking = call.ndim - view.ndim
    cdef Py_ssize_t length
    if lacking < 0:
        return False
    for k in range(lacking, call.ndim):
        length = rows_along_axis(call) if single >> k & 1 else call.shape[k]
        if view.shape[k - lacking] != 1 and view.shape[k - lacking] != length:
            return False
    view.missing = first_axes(lacking)
    return True


cdef inline bint fits(const Call* call, Bound* bound) noexcept:
    cdef const Role* role = bound.role
    cdef View* view = &bound.view
    cdef Py_ssize_t shape[MAX_AXES]
    if is_full(role) and has_shape(view, call.shape, call.ndim):
        view.missing = 0
        return True
    if role.shape == BROADCAST or role.shape == ROW_BROADCAST:
        return broadcasts(call, view, call.row_axes if role.shape == ROW_BROADCAST else 0)
    if is_one_for_all(call, bound):
        view.missing = ~(<AxisSet>0)
        return True
    cdef bint keepdims = view.ndim == call.ndim
    view.missing = missing_axes(call, role, keepdims)
    return has_shape(view, shape, shape_of(shape, call, role, keepdims)) and (
        role.blocks == 1 or view.ndim > 0
    )


cdef str expectation(const Call* call, const Role* role):
    cdef Py_ssize_t shape[MAX_AXES]
    lead = f"the shape {shape_tuple(call.shape, call.ndim)} of {name_of(call.lead)}"
    exact = shape_tuple(shape, shape_of(shape, call, role, False))
    axes = tuple([k for k in range(call.ndim) if call.row_axes >> k & 1])
    along = axes[0] if len(axes) == 1 else axes
    if role.shape == BROADCAST:
        return f"broadcast to {lead}"
    if role.shape == ROW_BROADCAST and call.grouping.indices != NULL:
        return (
            f"broadcast to {lead}, but with length 1 along axis {along}, or length "
            f"{call.grouping.count} for one number per group"
        )
    if role.shape == ROW_BROADCAST:
        return f"broadcast to {lead}, with length 1 along axis {along}"
    if role.shape == PER_COLUMN:
        return f"have shape {exact}, to lie along axis {along} of {lead}"
    if role.shape == PER_ROW:
        row = "row" if call.grouping.indices == NULL else "group"
        return f"have shape {exact}, with one number for each {row} in {lead}"
    if role.blocks > 1:
        return f"have {role.blocks} times {lead}, side by side on the last axis"
    return f"have {lead}"


cdef int refuse_shape(const Call* call, const Bound* bound, const Role* role) except -1:
    expected = expectation(call, role)
    if role.otherwise != NULL:
        expected += f", or {expectation(call, role.otherwise)}"
    raise ValueError(
        f"{name_of(bound)} has shape {shape_tuple(bound.view.shape, bound.view.ndim)}, "
        f"but must {expected}"
    )


cdef int fit_shapes(Call* call) except -1:
    cdef const Role* role
    cdef Bound* bound
    cdef int k
    call.ndim, call.shape = call.lead.view.ndim, call.lead.view.shape
    call.lead.view.missing = call.row_axes = 0
    if call.form.axis != ABSENT:
        call.row_axes = read_axis(call, call.arguments[call.form.axis])
    if call.grouping.indices != NULL:
        fit_groups(call)
    for k in range(call.operand_count):
        bound = &call.operands[k]
        if bound == call.lead or fits(call, bound):
            continue
        role = bound.role
        if role.otherwise != NULL:
            bound.role = role.otherwise
        if bound.role == role or not fits(call, bound):
            refuse_shape(call, bound, role)
