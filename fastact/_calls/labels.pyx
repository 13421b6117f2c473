"""Checks class indices before anything is written."""

import numpy as np

from .._kernels.interface cimport add_exactly
from .outputs cimport has_shape, shape_tuple

cnp.import_array()


cdef cnp.ndarray as_labels(cnp.ndarray target, cnp.npy_intp* shape, int ndim):
    """The indices as contiguous int64; the largest uint64 values wrap round."""
    if cnp.PyArray_TYPE(target) == cnp.NPY_BOOL:
        raise TypeError("target is boolean: class indices are integers, probabilities are floats")
    if not has_shape(target, shape, ndim):
        raise ValueError(
            f"target has shape {np.shape(target)}, but class indices, one for each row of logits, "
            f"have shape {shape_tuple(shape, ndim)}"
        )
    return cnp.PyArray_FROM_OTF(
        target, cnp.NPY_INT64, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    )


cdef Census check_labels(
    cnp.ndarray labels, bint unsigned_, Py_ssize_t classes, ignore_index, cnp.ndarray weights
) except *:
    """`weights` is None or contiguous in the computation's precision."""
    lowest = 0 if unsigned_ else -2**63
    cdef bint can_ignore = 0 <= ignore_index - lowest < 2**64
    cdef Census census = Census(-1, 0)
    if can_ignore:
        census.ignored_label = ignore_index if ignore_index < 2**63 else ignore_index - 2**64

    cdef const int64_t* label = <const int64_t*>cnp.PyArray_DATA(labels)
    cdef const void* weight = NULL if weights is None else cnp.PyArray_DATA(weights)
    cdef bint single = weights is not None and cnp.PyArray_ITEMSIZE(weights) == 4
    cdef Py_ssize_t i, counted = 0
    cdef double lost = 0
    for i in range(cnp.PyArray_SIZE(labels)):
        if can_ignore and label[i] == census.ignored_label:
            continue
        if not 0 <= label[i] < classes:
            shown = <object>label[i] % 2**64 if unsigned_ else label[i]
            raise ValueError(f"target holds {shown}, which is out of range for {classes} classes")
        counted += 1
        if weight != NULL:
            lost += add_exactly(
                &census.counted_weight,
                (<const float*>weight)[label[i]] if single else (<const double*>weight)[label[i]],
            )
    census.counted_weight = counted if weight == NULL else census.counted_weight + lost
    return census
