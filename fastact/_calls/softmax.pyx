"""Calls of the softmax family."""

import numpy as np

cimport numpy as cnp

from .._engine.builds cimport Kernels, find_kernels
from .._engine.floats cimport FLUSH_ALL, FLUSH_NOTHING, FLUSH_RESULTS
from .._engine.panels cimport walk_panels
from .._engine.plan cimport (
    MAX_AXES, AxisSet, Plan, attach, attach_output, attach_per_row, set_parameter, start_plan,
)
from .._kernels.interface cimport BIAS, FORWARD, GRAD, OUT, SECOND_OUT, WHERE, X
from .operands cimport (
    as_array, as_broadcast, in_dtype, kernel_for, promote, require_shape, result_dtype,
)
from .outputs cimport (
    apart_from, has_shape, output, reduce_shape, reduced_output, returned, safe_from, shape_tuple,
)
from .parameters cimport POSITIVE, as_axes, as_parameter
from .shortcuts cimport ABSENT, LAST_AXIS, PARAMETER, with_shortcut

from .containers import is_container, map_container, reduce_container

cnp.import_array()


cdef cnp.ndarray as_mask(where, cnp.ndarray like):
    cdef cnp.ndarray mask = as_broadcast(where, "where", like, "x")
    if mask is not None and cnp.PyArray_TYPE(mask) != cnp.NPY_BOOL:
        raise TypeError(
            f"where must be boolean (True keeps an entry), not {mask.dtype}: "
            "pass an additive mask as bias="
        )
    return mask


cdef int attach_scores(Plan* plan, cnp.ndarray x, cnp.ndarray bias, cnp.ndarray mask) except -1:
    attach(plan, X, x)
    attach(plan, BIAS, bias)
    attach(plan, WHERE, mask)
    plan.operands[WHERE].loadable = True


cdef class Normaliser:
    """softmax or log_softmax."""

    cdef readonly str name
    cdef readonly object forward, backward
    cdef bint keeps
    cdef Kernels forward_kernels, backward_kernels

    def __init__(self, str name, *, double cost, double backward_cost, bint keeps):
        self.name = name
        self.keeps = keeps
        self.forward_kernels = find_kernels(name, cost)
        self.backward_kernels = find_kernels(name + "_backward", backward_cost)
        self.forward = with_shortcut(
            self.general_forward, &self.forward_kernels, FORWARD, FLUSH_ALL,
            (X, LAST_AXIS, PARAMETER, ABSENT, ABSENT, OUT), keeps,
        )
        self.backward = with_shortcut(
            self.general_backward, &self.backward_kernels, FORWARD, FLUSH_RESULTS,
            (GRAD, X, LAST_AXIS, PARAMETER, OUT),
        )

    def __reduce__(self):
        return self.name

    def general_forward(self, x, axis, temperature, bias, where, out):
        if not cnp.PyArray_CheckExact(x) and is_container(x):
            options = {"axis": axis, "temperature": temperature, "out": out}
            return map_container(self.general_forward, x, {"bias": bias, "where": where}, options)
        cdef cnp.ndarray scores = as_array(x, "x")
        cdef cnp.dtype dtype = result_dtype(promote(None, x, scores))
        cdef AxisSet reduced = as_axes(axis, cnp.PyArray_NDIM(scores))
        cdef cnp.ndarray biases = as_broadcast(bias, "bias", scores, "x")
        cdef cnp.ndarray mask = as_mask(where, scores)
        cdef Plan plan
        start_plan(&plan, kernel_for(&self.forward_kernels, dtype), scores)
        set_parameter(&plan, as_parameter(&plan, temperature, "temperature", POSITIVE))
        plan.keeps = self.keeps
        cdef cnp.ndarray result = output(out, "out", scores, dtype)
        if out is not None:
            scores = safe_from(result, scores)
            biases = safe_from(result, biases)
            mask = apart_from(result, mask)
        attach_scores(&plan, scores, biases, mask)
        attach_output(&plan, result, out)
        walk_panels(&plan, reduced, False)
        return returned(out, result)

    def general_backward(self, grad, y, axis, temperature, out):
        cdef cnp.ndarray grads = as_array(grad, "grad"), outputs = as_array(y, "y")
        require_shape(grads, "grad", outputs, "y")
        cdef cnp.dtype dtype = result_dtype(promote(promote(None, grad, grads), y, outputs))
        cdef AxisSet reduced = as_axes(axis, cnp.PyArray_NDIM(grads))
        cdef Plan plan
        start_plan(&plan, kernel_for(&self.backward_kernels, dtype), grads)
        plan.flush = FLUSH_RESULTS
        set_parameter(&plan, as_parameter(&plan, temperature, "temperature", POSITIVE))
        if plan.settings.first < 1.0 / 256:  # it magnifies the last product
            plan.flush = FLUSH_NOTHING
        cdef cnp.ndarray result = output(out, "out", grads, dtype)
        grads = safe_from(result, in_dtype(grad, grads, dtype))
        outputs = safe_from(result, in_dtype(y, outputs, dtype))
        attach(&plan, X, outputs)
        attach(&plan, GRAD, grads)
        attach_output(&plan, result, out)
        walk_panels(&plan, reduced, False)
        return returned(out, result)


softmax = Normaliser("softmax", cost=3.5, backward_cost=2.2, keeps=True)
log_softmax = Normaliser("log_softmax", cost=3.6, backward_cost=3.0, keeps=False)

cdef Kernels logsumexp_kernels = find_kernels("logsumexp", 3.0)
cdef Kernels logsumexp_backward_kernels = find_kernels("logsumexp_backward", 3.6)


def logsumexp(x, axis, bias, where, keepdims, out):
    if not cnp.PyArray_CheckExact(x) and is_container(x):
        options = {"axis": axis, "keepdims": keepdims, "out": out}
        return reduce_container(logsumexp, x, {"bias": bias, "where": where}, options)
    cdef cnp.ndarray scores = as_array(x, "x")
    cdef cnp.dtype dtype = result_dtype(promote(None, x, scores))
    cdef AxisSet reduced = as_axes(axis, cnp.PyArray_NDIM(scores))
    cdef cnp.ndarray biases = as_broadcast(bias, "bias", scores, "x")
    cdef cnp.ndarray mask = as_mask(where, scores)
    cdef cnp.npy_intp shape[MAX_AXES]
    cdef int ndim = reduce_shape(shape, scores, reduced, keepdims)
    cdef cnp.ndarray result = reduced_output(out, shape, ndim, dtype)
    cdef Plan plan
    start_plan(&plan, kernel_for(&logsumexp_kernels, dtype), scores)
    if out is not None:
        scores = apart_from(result, scores)
        biases = apart_from(result, biases)
        mask = apart_from(result, mask)
    attach_scores(&plan, scores, biases, mask)
    attach_per_row(&plan, SECOND_OUT, result, reduced)
    walk_panels(&plan, reduced, False)
    return returned(out, result)


def logsumexp_backward(grad, x, axis, bias, where, out):
    cdef cnp.ndarray grads = as_array(grad, "grad"), scores = as_array(x, "x")
    cdef cnp.dtype dtype = result_dtype(promote(promote(None, grad, grads), x, scores))
    cdef AxisSet reduced = as_axes(axis, cnp.PyArray_NDIM(scores))
    cdef cnp.npy_intp shape[MAX_AXES]
    cdef bint keepdims = cnp.PyArray_NDIM(grads) == cnp.PyArray_NDIM(scores)
    cdef int ndim = reduce_shape(shape, scores, reduced, keepdims)
    if not has_shape(grads, shape, ndim):
        raise ValueError(
            f"grad has shape {np.shape(grads)}, but logsumexp of x has shape "
            f"{shape_tuple(shape, ndim)}"
        )
    cdef cnp.ndarray biases = as_broadcast(bias, "bias", scores, "x")
    cdef cnp.ndarray mask = as_mask(where, scores)
    cdef cnp.ndarray result = output(out, "out", scores, dtype)
    grads = apart_from(result, in_dtype(grad, grads, dtype))
    scores = safe_from(result, in_dtype(x, scores, dtype))
    biases = safe_from(result, biases)
    mask = apart_from(result, mask)
    cdef Plan plan
    start_plan(&plan, kernel_for(&logsumexp_backward_kernels, dtype), result)
    plan.keeps = True
    attach_scores(&plan, scores, biases, mask)
    attach_per_row(&plan, GRAD, grads, reduced)
    attach_output(&plan, result, out)
    walk_panels(&plan, reduced, False)
    return returned(out, result)
