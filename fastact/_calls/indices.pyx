"""Reads and checks `offsets` and `groups`.

Another thread may change either during the call. Offsets are therefore copied before they are
checked, and group numbers later become offsets in a way that is safe whatever they hold.
"""

import numpy as np

cimport numpy as cnp
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.string cimport memcpy

from .._engine.plan cimport AxisSet, View
from .._kernels.interface cimport SIGNED, is_float
from .._kernels.slots cimport Surveyor
from .call cimport HAS_CONTAINER, Grouping, name_of, option
from .formats cimport is_exact_array, look_at, shape_tuple
from .forms cimport GROUPS, OFFSETS
from .operands cimport as_array, is_container

from .._engine.builds import table

cnp.import_array()

cdef Surveyor surveyor = <Surveyor><void*><size_t>table("pack", 32).SURVEY


cdef Survey survey(const Py_ssize_t* items, Py_ssize_t count) noexcept nogil:
    return surveyor(items, count)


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
