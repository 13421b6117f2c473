"""Turns a call with checked `offsets` or `groups` into one over adjacent groups, and runs that."""

import numpy as np

cimport numpy as cnp

from .._engine.groups cimport Groups, walk_groups
from .._engine.plan cimport View
from .._engine.sorting cimport Blocks, Numbers, find_offsets, find_places, permute
from .._engine.staging cimport ALIGNMENT, aligned
from .call cimport Bound, Grouping, own
from .formats cimport NumpyArray, PyArray_BYTES, has_shape, look_at, size_of_view
from .forms cimport PER_ROW, ROW_BROADCAST
from .indices cimport items_of, length_of, new_indices, survey

cnp.import_array()


cdef extern from "Python.h":
    ctypedef struct PyThreadState
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState*)


cdef enum:
    FEW_ITEMS = 4000  # a pass over fewer keeps the GIL


cdef inline PyThreadState* release_gil(Py_ssize_t items) noexcept:
    if items < FEW_ITEMS:
        return NULL
    return PyEval_SaveThread()


cdef inline void retake_gil(PyThreadState* state) noexcept:
    if state != NULL:
        PyEval_RestoreThread(state)


cdef inline int own_axis(const Call* call, const Bound* bound) noexcept:
    """The groups' axis among the array's own, or a negative number if it lacks that."""
    return call.grouping.axis - (call.ndim - bound.view.ndim)


cdef inline Py_ssize_t stride_along(const Call* call, const Bound* bound) noexcept:
    cdef int axis = own_axis(call, bound)
    if axis < 0 or bound.view.shape[axis] == 1:
        return 0
    return bound.view.strides[axis]


cdef inline bint is_per_group(const Bound* bound) noexcept:
    return bound.role.shape == PER_ROW or bound.role.shape == ROW_BROADCAST


cdef bint numbers_matter(const Call* call) noexcept:
    """Whether some array is indexed by them."""
    cdef int k
    for k in range(call.operand_count):
        if is_per_group(&call.operands[k]) and stride_along(call, &call.operands[k]):
            return True
    return is_per_group(call.outputs)


cdef inline bint must_be_sorted(const Call* call, const Bound* bound) noexcept:
    return not (call.grouping.ordered or is_per_group(bound)) and stride_along(call, bound) != 0


cdef int make_contiguous(Call* call, Bound* operand) except -1:
    """Broadcast axes are not expanded."""
    array = <object>operand.array
    if not cnp.PyArray_IS_C_CONTIGUOUS(array):
        distinct = tuple([slice(None if stride else 1) for stride in array.strides])
        operand.array = own(call, np.ascontiguousarray(array[distinct]))
        look_at(&operand.view, operand.array)


cdef inline Py_ssize_t room_for(const View* view) noexcept:
    return (size_of_view(view) * view.itemsize + ALIGNMENT - 1) & -ALIGNMENT


cdef void sort_items(const Call* call, const Bound* bound, char* unsorted, bint back) noexcept:
    """The view shows the sorted items."""
    cdef const View* view = &bound.view
    cdef int k, axis = own_axis(call, bound)
    cdef Blocks blocks = Blocks(1, view.shape[axis], view.itemsize)
    for k in range(axis):
        blocks.outer *= view.shape[k]
    for k in range(axis + 1, view.ndim):
        blocks.size *= view.shape[k]
    cdef PyThreadState* state = release_gil(size_of_view(view))
    permute(blocks, call.grouping.places, unsorted, view.data, back)
    retake_gil(state)


cdef bint are_alike(const View* a, const View* b) noexcept:
    return has_shape(a, b.shape, b.ndim) and a.format == b.format and a.swapped == b.swapped


cdef Py_ssize_t prepare_copies(Call* call) except -1:
    """Returns the bytes that the sorted copies take. The lead's may serve for the output."""
    cdef Bound* out = call.outputs
    cdef Py_ssize_t size = 0
    cdef int k
    for k in range(call.operand_count):
        if must_be_sorted(call, &call.operands[k]):
            make_contiguous(call, &call.operands[k])
            size += room_for(&call.operands[k].view)
    if not must_be_sorted(call, out):
        return size
    array = <object>out.array
    if not cnp.PyArray_IS_C_CONTIGUOUS(array):
        array = np.empty(array.shape, array.dtype)
    call.grouping.unsorted_out = own(call, array)
    look_at(&out.view, call.grouping.unsorted_out)
    call.out_is_other_input = False
    call.out_is_lead = must_be_sorted(call, call.lead) and are_alike(&call.lead.view, &out.view)
    return size if call.out_is_lead else size + room_for(&out.view)


cdef void make_copies(Call* call, char* room) noexcept:
    cdef Bound* operand
    cdef int k
    for k in range(call.operand_count):
        operand = &call.operands[k]
        if must_be_sorted(call, operand):
            operand.view.data = room
            sort_items(call, operand, PyArray_BYTES(<NumpyArray*>operand.array), False)
            room += room_for(&operand.view)
    if call.grouping.unsorted_out != NULL:
        call.outputs.view.data = call.lead.view.data if call.out_is_lead else room


cdef int arrange_groups(Call* call) except -1:
    """Find the offsets of group numbers. Unless these are ordered, sort the arrays by them."""
    cdef Grouping* grouping = &call.grouping
    cdef Py_ssize_t length = length_of(grouping.indices)
    grouping.offsets = items_of(grouping.indices)
    grouping.unsorted_out = NULL
    if not grouping.numbered:
        return 0
    # Numbers such as user ids would cost memory and time for all the empty groups between them.
    if grouping.count > 8 * length + 64 and not numbers_matter(call):
        distinct, ranks = np.unique(<object>grouping.indices, return_inverse=True)
        grouping.indices, grouping.count = own(call, ranks), len(distinct)

    # One block: malloc would return several to the system, and each call would fault them in anew.
    cdef Py_ssize_t indices = grouping.count + 1 + (0 if grouping.ordered else length)
    cdef Py_ssize_t more = (prepare_copies(call) + ALIGNMENT) // sizeof(Py_ssize_t)
    grouping.offsets = items_of(new_indices(call, indices + more))
    grouping.places = grouping.offsets + grouping.count + 1
    cdef Numbers numbers = Numbers(items_of(grouping.indices), length, grouping.count)
    cdef PyThreadState* state = release_gil(length)
    if grouping.ordered:
        find_offsets(numbers, grouping.offsets)
    else:
        find_places(numbers, grouping.offsets, grouping.places)
    grouping.longest = survey(grouping.offsets, grouping.count + 1).largest_step
    retake_gil(state)
    make_copies(call, aligned(<char*>(grouping.offsets + indices)))


cdef inline void describe(const Call* call, const Bound* bound, Groups* groups) noexcept:
    groups.strides[bound.role.stream] = stride_along(call, bound)
    groups.paddings[bound.role.stream] = bound.role.padding


cdef int walk_in_groups(Call* call, Plan* plan) except -1:
    cdef const Grouping* grouping = &call.grouping
    cdef Groups groups
    cdef int k
    groups.offsets = grouping.offsets
    groups.count = grouping.count
    groups.longest = grouping.longest
    for k in range(call.operand_count):
        describe(call, &call.operands[k], &groups)
    for k in range(call.output_count):
        describe(call, &call.outputs[k], &groups)
    walk_groups(plan, &groups)
    if grouping.unsorted_out != NULL:
        sort_items(call, call.outputs, PyArray_BYTES(<NumpyArray*>grouping.unsorted_out), True)
        if grouping.unsorted_out != call.outputs.array:
            np.copyto(<object>call.outputs.array, <object>grouping.unsorted_out)
