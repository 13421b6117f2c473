"""Calls of the losses, with or without their gradients.

`upstream` multiplies a gradient before it is rounded: float16 training depends on that.
"""

import operator

import numpy as np

cimport numpy as cnp

from .._engine.builds cimport Kernels, find_kernels
from .._engine.floats cimport FLUSH_RESULTS
from .._engine.formats cimport format_of, is_float
from .._engine.panels cimport walk_panels
from .._engine.plan cimport (
    MAX_AXES, AxisSet, Plan, attach, attach_output, attach_per_row, attach_without, first_axes,
    start_plan,
)
from .._engine.tiles cimport walk_tiles
from .._kernels.interface cimport (
    BACKWARD, CLASS_WEIGHT, POS_WEIGHT, SECOND_OUT, TARGET, UNSIGNED, WEIGHT, X, Outcome,
)
from .labels cimport Census, as_labels, check_labels
from .operands cimport (
    as_array, as_broadcast, as_vector, computed_in, kernel_for, promote, require_shape,
    result_dtype, same_shape,
)
from .outputs cimport apart_from, output, reduce_shape, reduced_output, returned, safe_from
from .parameters cimport FRACTION, as_class_axis, as_parameter

cnp.import_array()

cdef Kernels hard_kernels = find_kernels("hard_cross_entropy", 4.0)
cdef Kernels soft_kernels = find_kernels("soft_cross_entropy", 7.0)
cdef Kernels binary_kernels = find_kernels("binary_cross_entropy", 5.0)


cdef enum Reduction:
    NONE
    SUM
    MEAN


cdef Reduction as_reduction(reduction) except *:
    if not isinstance(reduction, str) or reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    return MEAN if reduction == "mean" else SUM if reduction == "sum" else NONE


cdef int attach_gradient(
    Plan* plan, cnp.ndarray gradient, out, double upstream, double divisor
) except -1:
    plan.settings.scale = upstream / divisor if divisor else 0
    if gradient is not None:
        plan.settings.mode = BACKWARD
        attach_output(plan, gradient, out)


cdef object results(
    Outcome outcome, double divisor, cnp.dtype dtype, cnp.ndarray losses, cnp.ndarray gradient, out
):
    if outcome.bad_probability:
        raise ValueError("target holds a probability outside [0, 1], or NaN")
    cdef double total = outcome.total / divisor if divisor else 0
    if losses is not None:
        loss = returned(None, losses)
    else:
        loss = np.float64(total) if dtype.itemsize == 8 else np.float32(<float>total)
    return loss if gradient is None else (loss, returned(out, gradient))


cdef cnp.ndarray class_weights(weight, cnp.ndarray logits, int axis, cnp.dtype dtype):
    if weight is None:
        return None
    with np.errstate(all="ignore"):
        return np.array(as_vector(weight, "weight", logits, axis), computed_in(dtype))


cdef int check_probabilities(cnp.ndarray target, cnp.ndarray logits, ignore_index) except -1:
    if not same_shape(target, logits):
        raise ValueError(
            f"target holds floats, which are probabilities, but has shape {np.shape(target)} and "
            f"not the shape {np.shape(logits)} of logits: class indices must be integers"
        )
    if ignore_index >= 0:
        raise ValueError("ignore_index names a class index, but target holds probabilities")


def cross_entropy(
    logits, target, axis, weight, ignore_index, label_smoothing, reduction, bint with_grad, out,
    double upstream=1,
):
    cdef cnp.ndarray scores = as_array(logits, "logits"), targets = as_array(target, "target")
    cdef cnp.dtype dtype = result_dtype(promote(None, logits, scores))
    cdef int class_axis = as_class_axis(axis, cnp.PyArray_NDIM(scores), "classes")
    cdef AxisSet reduced = <AxisSet>1 << class_axis
    cdef Py_ssize_t classes = cnp.PyArray_DIM(scores, class_axis)
    cdef Reduction mode = as_reduction(reduction)
    cdef cnp.ndarray weights = class_weights(weight, scores, class_axis, dtype)
    cdef cnp.npy_intp row_shape[MAX_AXES]
    cdef int row_ndim = reduce_shape(row_shape, scores, reduced, False)
    if not hasattr(ignore_index, "__index__"):
        raise TypeError(f"ignore_index must be an integer, not {type(ignore_index).__name__}")
    ignore_index = operator.index(ignore_index)

    cdef cnp.ndarray labels = None
    cdef Census census = Census(-1, cnp.PyArray_MultiplyList(row_shape, row_ndim))
    # NumPy makes floats of an empty list.
    if is_float(format_of(targets)) and (
        cnp.PyArray_SIZE(targets) or hasattr(target, "dtype") or same_shape(targets, scores)
    ):
        check_probabilities(targets, scores, ignore_index)
    else:
        labels = as_labels(targets, row_shape, row_ndim)
        census = check_labels(
            labels, format_of(targets) == UNSIGNED, classes, ignore_index, weights
        )
        targets = None
    cdef double divisor = census.counted_weight if mode == MEAN else 1

    cdef Plan plan
    start_plan(&plan, kernel_for(&soft_kernels, dtype), scores)
    cdef double smoothing = as_parameter(&plan, label_smoothing, "label_smoothing", FRACTION)
    if labels is not None and smoothing == 0:
        plan.kernel = kernel_for(&hard_kernels, dtype)[0]
    plan.flush = min(plan.flush, FLUSH_RESULTS)
    plan.keeps = with_grad
    plan.settings.confidence = 1 - smoothing
    plan.settings.spread = smoothing / max(classes, 1)
    plan.settings.ignored_label = census.ignored_label
    plan.settings.weighted = weights is not None

    cdef cnp.ndarray gradient = output(out, "out", scores, dtype) if with_grad else None
    cdef cnp.ndarray losses = None
    scores = safe_from(gradient, scores)
    targets = safe_from(gradient, targets)
    labels = apart_from(gradient, labels)
    attach(&plan, X, scores)
    attach(&plan, TARGET, targets)
    attach_gradient(&plan, gradient, out, upstream, divisor)
    if labels is not None:
        attach_per_row(&plan, TARGET, labels, reduced)
        plan.operands[TARGET].loadable = plan.settings.labelled = True
    if weights is not None:
        attach_without(&plan, CLASS_WEIGHT, weights, first_axes(plan.ndim) & ~reduced)
    if mode == NONE:
        losses = reduced_output(None, row_shape, row_ndim, computed_in(dtype))
        attach_per_row(&plan, SECOND_OUT, losses, reduced)
    return results(walk_panels(&plan, reduced, True), divisor, dtype, losses, gradient, out)


def binary_cross_entropy(
    logits, target, weight, pos_weight, reduction, bint with_grad, out, double upstream=1
):
    cdef cnp.ndarray scores = as_array(logits, "logits"), targets = as_array(target, "target")
    require_shape(targets, "target", scores, "logits")
    cdef cnp.dtype dtype = result_dtype(promote(None, logits, scores))
    cdef Reduction mode = as_reduction(reduction)
    cdef cnp.ndarray weights = as_broadcast(weight, "weight", scores, "logits")
    cdef cnp.ndarray pos_weights = as_broadcast(pos_weight, "pos_weight", scores, "logits")
    cdef cnp.ndarray gradient = output(out, "out", scores, dtype) if with_grad else None
    cdef cnp.ndarray losses = None
    if mode == NONE:
        losses = output(None, "loss", scores, computed_in(dtype))
    cdef double divisor = cnp.PyArray_SIZE(scores) if mode == MEAN else 1

    cdef Plan plan
    start_plan(&plan, kernel_for(&binary_kernels, dtype), scores)
    plan.flush = FLUSH_RESULTS
    scores = safe_from(gradient, scores)
    targets = safe_from(gradient, targets)
    weights = safe_from(gradient, weights)
    pos_weights = safe_from(gradient, pos_weights)
    attach(&plan, X, scores)
    attach(&plan, TARGET, targets)
    attach(&plan, WEIGHT, weights)
    attach(&plan, POS_WEIGHT, pos_weights)
    attach(&plan, SECOND_OUT, losses)
    attach_gradient(&plan, gradient, out, upstream, divisor)
    return results(walk_tiles(&plan, True), divisor, dtype, losses, gradient, out)
