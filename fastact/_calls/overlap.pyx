"""Keeps inputs safe from being overwritten too early."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport intptr_t

from .._engine.plan cimport View
from .call cimport hold_array, own
from .formats cimport has_shape, size_of_view
from .forms cimport BROADCAST, FULL

cnp.import_array()

# An exact answer can take exponential time. After so many tries, arrays count as overlapping.
MAX_WORK = 10_000


cdef inline Py_ssize_t reach(const View* view, int k) noexcept:
    return max(view.strides[k], -view.strides[k])


cdef bint strides_nest(const View* view) noexcept:
    """Whether each axis steps over all the faster ones, as in any slice of a real array."""
    cdef int k, other
    cdef Py_ssize_t covered
    for k in range(view.ndim):
        covered = view.itemsize
        for other in range(view.ndim):
            if other != k and reach(view, other) <= reach(view, k):
                covered += reach(view, other) * (view.shape[other] - 1)
        if reach(view, k) < covered and view.shape[k] > 1:
            return False
    return True


cdef bint overlaps_itself(const Bound* bound) except -1:
    if strides_nest(&bound.view):
        return False
    view = np.asarray(<object>bound.array)
    while view.ndim and view.size:
        if np.may_share_memory(view[:1], view[1:], MAX_WORK):
            return True
        view = view[0, ...]
    return False


cdef struct Extent:
    intptr_t low, high


cdef inline Extent extent_of(const View* view) noexcept:
    cdef Extent extent = Extent(<intptr_t>view.data, <intptr_t>view.data + view.itemsize)
    cdef Py_ssize_t span
    cdef int k
    for k in range(view.ndim):
        span = view.strides[k] * (view.shape[k] - 1)
        extent.low += min(span, 0)
        extent.high += max(span, 0)
    return extent


cdef bint side_by_side(const View* a, const View* b) noexcept:
    """Whether they are different columns of one matrix, as the halves of a gated unit are."""
    cdef int k, last = a.ndim - 1
    if last < 1 or not has_shape(a, b.shape, b.ndim) or a.itemsize != b.itemsize:
        return False
    cdef Py_ssize_t pitch = a.strides[last - 1], width = a.shape[last] * a.itemsize
    if not width <= max(a.data - b.data, b.data - a.data) <= pitch - width or width == 0:
        return False
    for k in range(last):
        if a.strides[k] % pitch or b.strides[k] % pitch:
            return False
    return a.strides[last] == b.strides[last] == a.itemsize


cdef inline bint are_far_apart(const View* a, const View* b) noexcept:
    cdef Extent first = extent_of(a), second = extent_of(b)
    return first.high <= second.low or second.high <= first.low


cdef bint overlap(const Bound* a, const Bound* b) except -1:
    if are_far_apart(&a.view, &b.view) or side_by_side(&a.view, &b.view):
        return False
    if size_of_view(&a.view) == 0 or size_of_view(&b.view) == 0:
        return False
    return np.may_share_memory(<object>a.array, <object>b.array, MAX_WORK)


cdef inline bint are_twins(const Bound* operand, const Bound* output) noexcept:
    """Whether each item is last read just before the same item of the output is written."""
    cdef const View* a = &operand.view
    cdef const View* b = &output.view
    cdef int k
    if a.data != b.data or a.itemsize != b.itemsize or not has_shape(a, b.shape, b.ndim):
        return False
    for k in range(a.ndim):
        if a.strides[k] != b.strides[k] and a.shape[k] > 1:
            return False
    return output.role.shape == FULL and operand.role.shape in (FULL, BROADCAST)


cdef int copy_operand(Call* call, Bound* operand) except -1:
    """Broadcast axes are not expanded: a plan repeats an axis of length 1."""
    array = <object>operand.array
    distinct = tuple([slice(None if stride else 1) for stride in array.strides])
    hold_array(operand, own(call, array[(*distinct, ...)].copy(order="K")))


cdef int protect_inputs(Call* call) except -1:
    cdef Bound* operand
    cdef const Bound* output
    cdef int k, other
    for k in range(call.output_count):
        output = &call.outputs[k]
        for other in range(0 if output.is_new else call.operand_count):
            operand = &call.operands[other]
            if are_far_apart(&operand.view, &output.view):
                continue
            if are_twins(operand, output):
                call.overwrites_input = True
                call.out_is_lead |= operand == call.lead
                call.out_is_other_input |= operand != call.lead
            elif overlap(operand, output):
                call.overwrites_input = True
                copy_operand(call, operand)
