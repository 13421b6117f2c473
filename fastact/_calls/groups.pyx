"""Checks `offsets` and `groups`, and turns a call with either into one over adjacent groups.

Another thread may change either during the call. Offsets are therefore copied before they are
checked, and group numbers become offsets in a way that is safe whatever they hold.
"""

import numpy as np

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.string cimport memcpy

from .._engine.groups cimport Groups, walk_groups
from .._engine.plan cimport AxisSet, View
from .._engine.sorting cimport Blocks, Numbers, find_offsets, find_places, permute
from .._engine.staging cimport ALIGNMENT, aligned
from .._kernels.interface cimport SIGNED, is_float
from .._kernels.slots cimport Survey, Surveyor
from .call cimport HAS_CONTAINER, Bound, Grouping, name_of, option, own
from .formats cimport (
    NumpyArray, PyArray_BYTES, PyArray_DIMS, has_shape, is_exact_array, look_at, shape_tuple,
    size_of_view,
)
from .forms cimport GROUPS, OFFSETS, PER_ROW, ROW_BROADCAST
from .operands cimport as_array, is_container

from .._engine.builds import table


cdef extern from "Python.h":
    ctypedef struct PyThreadState
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState*)


cdef enum:
    FEW_ITEMS = 4000  # a pass over fewer keeps the GIL


cnp.import_array()

cdef Surveyor survey = <Surveyor><void*><size_t>table("pack", 32).SURVEY


cdef inline PyThreadState* release_gil(Py_ssize_t items) noexcept:
    if items < FEW_ITEMS:
        return NULL
    return PyEval_SaveThread()


cdef inline void retake_gil(PyThreadState* state) noexcept:
    if state != NULL:
        PyEval_RestoreThread(state)


cdef inline Py_ssize_t* items_of(PyObject* indices) noexcept:
    return <Py_ssize_t*>PyArray_BYTES(<NumpyArray*>indices)


cdef inline Py_ssize_t length_of(PyObject* indices) noexcept:
    return PyArray_DIMS(<NumpyArray*>indices)[0]


cdef inline PyObject* new_indices(Call* call, cnp.npy_intp length) except NULL:
    return own(call, cnp.PyArray_SimpleNew(1, &length, cnp.NPY_INTP))


cdef PyObject* as_indices(Call* call, array, str name, bint private) except NULL:
    cdef View view
    look_at(&view, <PyObject*>array)
    if view.ndim != 1:
        shape = shape_tuple(view.shape, view.ndim)
        raise ValueError(f"{name} must have one dimension, but has shape {shape}")
    cdef bint clean = cnp.PyArray_TYPE(array) == cnp.NPY_INTP and cnp.PyArray_ISCARRAY_RO(array)
    if clean and not private:
        return own(call, array)
    cdef PyObject* indices = new_indices(call, view.shape[0])
    if clean:
        memcpy(items_of(indices), view.data, length_of(indices) * sizeof(Py_ssize_t))
        return indices
    if view.format == SIGNED or view.itemsize < 8 and not is_float(view.format):
        cnp.PyArray_CopyInto(<cnp.ndarray>indices, array)
        return indices
    with np.errstate(all="ignore"):
        cnp.PyArray_CopyInto(<cnp.ndarray>indices, array)
        for stray in np.flatnonzero(<object>indices != array):
            raise ValueError(
                f"{name} must hold whole numbers below 2**63, but {name}[{stray}] is {array[stray]}"
            )
    return indices


cdef int check_offsets(Grouping* grouping) except -1:
    offsets = <object>grouping.indices
    grouping.count = length_of(grouping.indices) - 1
    if grouping.count < 0:
        raise ValueError("offsets is empty, but must start at 0")
    if items_of(grouping.indices)[0] != 0:
        raise ValueError(f"offsets must start at 0, not {offsets[0]}")
    cdef Survey found = survey(items_of(grouping.indices), grouping.count + 1)
    grouping.longest = found.largest_step
    if found.largest < 0 or found.largest_step < 0:
        k = np.argmax(offsets[1:] < offsets[:-1]) + 1
        raise ValueError(
            f"offsets must never fall, but offsets[{k}] is {offsets[k]} after {offsets[k - 1]}"
        )


cdef int check_numbers(Grouping* grouping) except -1:
    cdef Py_ssize_t length = length_of(grouping.indices)
    cdef Survey found = survey(items_of(grouping.indices), length)
    if found.largest < 0:
        numbers = <object>grouping.indices
        k = np.argmax(numbers < 0)
        raise ValueError(
            f"groups must be at least 0, but groups[{k}] is {numbers[k]}; to leave an entry out, "
            "put it in any group and mask it with where="
        )
    grouping.ordered = found.largest_step >= 0
    # No array can have one item for each of so many groups, and the count must not overflow.
    grouping.count = min(found.largest, PY_SSIZE_T_MAX // 2) + 1 if length else 0


cdef int read_groups(Call* call) except -1:
    cdef Grouping* grouping = &call.grouping
    grouping.numbered, grouping.ordered = option(call, GROUPS) != <PyObject*>None, True
    if grouping.numbered and option(call, OFFSETS) != <PyObject*>None:
        raise ValueError("offsets and groups are two ways to say the same: give at most one")
    cdef str name = "groups" if grouping.numbered else "offsets"
    value = <object>option(call, GROUPS if grouping.numbered else OFFSETS)
    if not is_exact_array(<PyObject*>value) and is_container(value):
        return HAS_CONTAINER
    if not is_exact_array(<PyObject*>value) or not cnp.PyArray_ISINTEGER(value):
        value = as_array(value, name)
    grouping.indices = as_indices(call, value, name, not grouping.numbered)
    if grouping.numbered:
        check_numbers(grouping)
    else:
        check_offsets(grouping)
    return 0


cdef int fit_groups(Call* call) except -1:
    """To the lead, once `axis` is read."""
    cdef Grouping* grouping = &call.grouping
    cdef str name = "groups" if grouping.numbered else "offsets"
    grouping.axis = 0
    while grouping.axis < call.ndim and call.row_axes != <AxisSet>1 << grouping.axis:
        grouping.axis += 1
    if grouping.axis == call.ndim:
        raise ValueError(
            f"{name} cuts one axis into groups, so axis must name exactly one of "
            f"{name_of(call.lead)}, whose shape is {shape_tuple(call.shape, call.ndim)}"
        )
    cdef Py_ssize_t given = length_of(grouping.indices)
    if not grouping.numbered:
        given = items_of(grouping.indices)[grouping.count]
    if given != call.shape[grouping.axis]:
        raise ValueError(
            f"{name} {'has length' if grouping.numbered else 'ends at'} {given}, "
            f"but {name_of(call.lead)} has length {call.shape[grouping.axis]} "
            f"along axis {grouping.axis}"
        )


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
