"""Calls of prelu, whose slopes are an array with a gradient of its own."""

cimport numpy as cnp

from .._engine.builds cimport Kernels, find_kernels
from .._engine.floats cimport FLUSH_RESULTS
from .._engine.panels cimport walk_panels
from .._engine.plan cimport (
    AxisSet, Plan, attach, attach_output, attach_per_row, attach_without, first_axes, start_plan,
)
from .._engine.tiles cimport walk_tiles
from .._kernels.interface cimport GRAD, SECOND_OUT, SLOPE, X
from .operands cimport (
    as_array, as_vector, computed_in, in_dtype, kernel_for, promote, require_shape, result_dtype,
)
from .outputs cimport apart_from, output, returned, safe_from
from .parameters cimport as_axis, as_class_axis

from .containers import is_container, map_container

cnp.import_array()

cdef Kernels forward_kernels = find_kernels("prelu", 1.0)
cdef Kernels backward_kernels = find_kernels("prelu_backward", 2.0)


cdef AxisSet sharing_axes(cnp.ndarray slopes, cnp.ndarray points, axis) except? 0:
    """The axes along which the slope stays the same."""
    cdef int channels, ndim = cnp.PyArray_NDIM(points)
    if cnp.PyArray_NDIM(slopes) <= 1 and cnp.PyArray_SIZE(slopes) == 1:
        if axis is not None:
            as_axis(axis, max(ndim, 1))
        return first_axes(ndim)
    channels = as_class_axis(axis, ndim, "slopes")
    as_vector(slopes, "weight", points, channels)
    return first_axes(ndim) & ~(<AxisSet>1 << channels)


def forward(x, weight, axis, out):
    if not cnp.PyArray_CheckExact(x) and is_container(x):
        return map_container(forward, x, {"weight": weight}, {"axis": axis, "out": out})
    cdef cnp.ndarray points = as_array(x, "x"), slopes = as_array(weight, "weight")
    cdef cnp.dtype dtype = result_dtype(promote(None, x, points))
    cdef AxisSet shared = sharing_axes(slopes, points, axis)
    cdef cnp.ndarray result = output(out, "out", points, dtype)
    points = safe_from(result, points)
    slopes = apart_from(result, slopes)
    cdef Plan plan
    start_plan(&plan, kernel_for(&forward_kernels, dtype), result)
    plan.flush = FLUSH_RESULTS
    attach(&plan, X, points)
    attach_without(&plan, SLOPE, slopes, shared)
    attach_output(&plan, result, out)
    walk_tiles(&plan, False)
    return returned(out, result)


def backward(grad, x, weight, axis, out):
    cdef cnp.ndarray grads = as_array(grad, "grad"), points = as_array(x, "x")
    cdef cnp.ndarray slopes = as_array(weight, "weight")
    require_shape(grads, "grad", points, "x")
    cdef cnp.dtype dtype = result_dtype(promote(promote(None, grad, grads), x, points))
    cdef AxisSet shared = sharing_axes(slopes, points, axis)
    cdef cnp.ndarray result = output(out, "out", grads, dtype)
    cdef cnp.ndarray slope_grads = output(None, "grad_weight", slopes, computed_in(dtype))
    grads = safe_from(result, in_dtype(grad, grads, dtype))
    points = safe_from(result, in_dtype(x, points, dtype))
    slopes = apart_from(result, slopes)
    cdef Plan plan
    start_plan(&plan, kernel_for(&backward_kernels, dtype), result)
    plan.flush = FLUSH_RESULTS
    attach(&plan, X, points)
    attach(&plan, GRAD, grads)
    attach_output(&plan, result, out)
    attach_per_row(&plan, SLOPE, slopes, shared)
    attach_per_row(&plan, SECOND_OUT, slope_grads, shared)
    walk_panels(&plan, shared, False)
    return returned(out, result), returned(None, slope_grads)
