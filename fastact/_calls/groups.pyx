"""Checks `offsets` and `groups`, and turns a call with either into one over adjacent groups.

Both are copied before they are checked, so no other thread can change what was found valid.
"""

import numpy as np

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.string cimport memcpy

from .._engine.groups cimport Groups, walk_groups
from .._engine.plan cimport AxisSet, View
from .._kernels.interface cimport SIGNED, is_float
from .call cimport HAS_CONTAINER, Bound, Grouping, name_of, option, own
from .formats cimport (
    NumpyArray, PyArray_BYTES, PyArray_DIMS, has_shape, is_exact_array, look_at, shape_tuple,
)
from .forms cimport FULL, GROUPS, OFFSETS, PER_ROW, ROW_BROADCAST
from .operands cimport as_array, is_container


cdef extern from "numpy/arrayobject.h":
    object take "PyArray_TakeFrom"(
        NumpyArray*, PyObject* indices, int axis, NumpyArray* out, cnp.NPY_CLIPMODE
    )


cnp.import_array()


cdef inline Py_ssize_t* items_of(PyObject* indices) noexcept:
    return <Py_ssize_t*>PyArray_BYTES(<NumpyArray*>indices)


cdef inline Py_ssize_t length_of(PyObject* indices) noexcept:
    return PyArray_DIMS(<NumpyArray*>indices)[0]


cdef inline PyObject* new_indices(Call* call, cnp.npy_intp length) except NULL:
    return own(call, cnp.PyArray_SimpleNew(1, &length, cnp.NPY_INTP))


cdef PyObject* copy_indices(Call* call, array, str name) except NULL:
    cdef View view
    look_at(&view, <PyObject*>array)
    if view.ndim != 1:
        shape = shape_tuple(view.shape, view.ndim)
        raise ValueError(f"{name} must have one dimension, but has shape {shape}")
    cdef PyObject* indices = new_indices(call, view.shape[0])
    if view.format == SIGNED and not view.swapped:
        if view.strides[0] == view.itemsize == sizeof(Py_ssize_t):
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


cdef Py_ssize_t joined_steps(const Py_ssize_t* items, Py_ssize_t count) noexcept nogil:
    """All steps from one item to the next, bitwise or'ed, which vectorises on any CPU.

    It is at least the largest step; or negative, if one falls or an item is negative.
    """
    cdef size_t steps = 0, signs = 0
    cdef Py_ssize_t k
    for k in range(1, count):
        steps |= <size_t>items[k] - <size_t>items[k - 1]
        signs |= items[k]
    return -1 if <Py_ssize_t>signs < 0 or count and items[0] < 0 else steps


cdef int check_offsets(Grouping* grouping) except -1:
    offsets = <object>grouping.indices
    grouping.count = length_of(grouping.indices) - 1
    if grouping.count < 0:
        raise ValueError("offsets is empty, but must start at 0")
    if items_of(grouping.indices)[0] != 0:
        raise ValueError(f"offsets must start at 0, not {offsets[0]}")
    grouping.size_bound = joined_steps(items_of(grouping.indices), grouping.count + 1)
    if grouping.size_bound < 0:
        k = np.argmax(offsets[1:] < offsets[:-1]) + 1
        raise ValueError(
            f"offsets must never fall, but offsets[{k}] is {offsets[k]} after {offsets[k - 1]}"
        )


cdef int check_numbers(Grouping* grouping) except -1:
    cdef const Py_ssize_t* numbers = items_of(grouping.indices)
    cdef Py_ssize_t k, length = length_of(grouping.indices)
    cdef size_t largest = 0  # a negative number is larger than any other
    grouping.ordered = joined_steps(numbers, length) >= 0
    for k in range(max(length - 1, 0) if grouping.ordered else 0, length):
        largest = max(largest, <size_t>numbers[k])
    if <Py_ssize_t>largest < 0:
        k = np.argmax(<object>grouping.indices < 0)
        raise ValueError(
            f"groups must be at least 0, but groups[{k}] is {numbers[k]}; to leave an entry out, "
            "put it in any group and mask it with where="
        )
    # No array can have one item for each of so many groups, and the count must not overflow.
    grouping.count = min(largest, <size_t>-1 >> 2) + 1 if length else 0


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
    grouping.indices = copy_indices(call, value, name)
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


cdef void find_ends(Grouping* grouping) noexcept:
    """The offsets of ordered group numbers."""
    cdef const Py_ssize_t* numbers = items_of(grouping.indices)
    cdef Py_ssize_t* ends = items_of(grouping.offsets) + 1
    cdef Py_ssize_t k, end = 0
    for k in range(length_of(grouping.indices)):
        ends[numbers[k]] = k + 1
    for k in range(grouping.count):
        ends[k] = end = max(end, ends[k])


cdef void sort_positions(Grouping* grouping, Py_ssize_t* order) noexcept:
    """A counting sort, which keeps the order within a group. Numbers turn into places."""
    cdef Py_ssize_t* numbers = items_of(grouping.indices)
    cdef Py_ssize_t* ends = items_of(grouping.offsets) + 1
    cdef Py_ssize_t k, place, length = length_of(grouping.indices), total = 0
    for k in range(length):
        ends[numbers[k]] += 1
    for k in range(grouping.count):
        ends[k], total = total, total + ends[k]
    for k in range(length):
        place = ends[numbers[k]]
        ends[numbers[k]] = place + 1
        numbers[k], order[place] = place, k


cdef int sort_operand(Call* call, Bound* operand, PyObject* order) except -1:
    array = <object>operand.array
    if not cnp.PyArray_IS_C_CONTIGUOUS(array):  # broadcast axes are not expanded
        array = array[tuple([slice(None if stride else 1) for stride in array.strides])]
    operand.array = own(call, take(
        <NumpyArray*><PyObject*>array, order, own_axis(call, operand), NULL, cnp.NPY_CLIP
    ))
    look_at(&operand.view, operand.array)


cdef int sort_arrays(Call* call) except -1:
    """The walk gets copies that are sorted by group, and one of them for its output."""
    cdef Grouping* grouping = &call.grouping
    cdef Bound* out = call.outputs
    cdef PyObject* order = new_indices(call, length_of(grouping.indices))
    cdef int k
    sort_positions(grouping, items_of(order))
    for k in range(call.operand_count):
        if not is_per_group(&call.operands[k]) and stride_along(call, &call.operands[k]):
            sort_operand(call, &call.operands[k], order)
    if out.role.shape != FULL:
        return 0
    dtype = (<object>out.array).dtype
    call.out_is_other_input = False
    call.out_is_lead = (
        stride_along(call, call.lead) != 0 and has_shape(&call.lead.view, call.shape, call.ndim)
        and (<object>call.lead.array).dtype == dtype
    )
    if call.out_is_lead:
        grouping.sorted_out = call.lead.array
    else:
        grouping.sorted_out = own(call, np.empty(shape_tuple(call.shape, call.ndim), dtype))
    look_at(&out.view, grouping.sorted_out)


cdef int arrange_groups(Call* call) except -1:
    """Find the offsets of group numbers, and make each group's positions adjacent."""
    cdef Grouping* grouping = &call.grouping
    grouping.offsets = grouping.indices
    grouping.sorted_out = NULL
    if not grouping.numbered:
        return 0
    # Numbers such as user ids would cost memory and time for all the empty groups between them.
    if grouping.count > 8 * length_of(grouping.indices) + 64 and not numbers_matter(call):
        distinct, ranks = np.unique(<object>grouping.indices, return_inverse=True)
        grouping.indices, grouping.count = own(call, ranks), len(distinct)
    cdef cnp.npy_intp length = grouping.count + 1
    grouping.offsets = own(call, cnp.PyArray_ZEROS(1, &length, cnp.NPY_INTP, False))
    if grouping.ordered:
        find_ends(grouping)
    else:
        sort_arrays(call)
    grouping.size_bound = joined_steps(items_of(grouping.offsets), grouping.count + 1)


cdef inline void describe(const Call* call, const Bound* bound, Groups* groups) noexcept:
    groups.strides[bound.role.stream] = stride_along(call, bound)
    groups.paddings[bound.role.stream] = bound.role.padding


cdef int walk_in_groups(Call* call, Plan* plan) except -1:
    cdef const Grouping* grouping = &call.grouping
    cdef Groups groups
    cdef int k
    groups.offsets, groups.count = items_of(grouping.offsets), grouping.count
    groups.size_bound = grouping.size_bound
    for k in range(call.operand_count):
        describe(call, &call.operands[k], &groups)
    for k in range(call.output_count):
        describe(call, &call.outputs[k], &groups)
    walk_groups(plan, &groups)
    if grouping.sorted_out != NULL:
        take(
            <NumpyArray*>grouping.sorted_out, grouping.indices, grouping.axis,
            <NumpyArray*>call.outputs.array, cnp.NPY_CLIP,
        )
