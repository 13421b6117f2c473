"""Checks or allocates outputs, and keeps inputs safe from being overwritten too early."""

import numpy as np

from cpython.ref cimport Py_INCREF
from libc.stdlib cimport labs

from .._engine.formats cimport format_of, format_of_dtype
from .operands cimport refuse_lazy, same_shape

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    # Both steal a reference to the dtype.
    cnp.ndarray new_like "PyArray_NewLikeArray"(cnp.ndarray, cnp.NPY_ORDER, cnp.dtype, int)
    cnp.ndarray new_empty "PyArray_Empty"(int, cnp.npy_intp*, cnp.dtype, int)


cdef bint is_broadcast(cnp.ndarray array) noexcept:
    cdef int k
    for k in range(cnp.PyArray_NDIM(array)):
        if cnp.PyArray_STRIDE(array, k) == 0 and cnp.PyArray_DIM(array, k) > 1:
            return True
    return False


cdef bint strides_nest(cnp.ndarray array) noexcept:
    """Whether each axis steps over all the faster ones, as in any slice of a real array."""
    cdef int k, other, ndim = cnp.PyArray_NDIM(array)
    cdef Py_ssize_t reach, stride, other_stride
    for k in range(ndim):
        stride = labs(cnp.PyArray_STRIDE(array, k))
        reach = cnp.PyArray_ITEMSIZE(array)
        for other in range(ndim):
            other_stride = labs(cnp.PyArray_STRIDE(array, other))
            if other != k and other_stride <= stride:
                reach += other_stride * (cnp.PyArray_DIM(array, other) - 1)
        if stride < reach and cnp.PyArray_DIM(array, k) > 1:
            return False
    return True


cdef bint overlaps_itself(cnp.ndarray array) except -1:
    if cnp.PyArray_IS_C_CONTIGUOUS(array) or strides_nest(array):
        return False
    view = np.asarray(array)
    while view.ndim:
        if np.shares_memory(view[:1], view[1:]):
            return True
        view = view[0, ...]
    return False


cdef cnp.ndarray checked(out, str name, cnp.dtype dtype):
    if not cnp.PyArray_CheckExact(out) and (
        not cnp.PyArray_Check(out) or isinstance(out, np.ma.MaskedArray)
    ):
        refuse_lazy(out, name)
        raise TypeError(f"{name} must be a NumPy array without a mask, not {type(out).__name__}")
    cdef cnp.ndarray array = <cnp.ndarray>out
    if format_of(array) != format_of_dtype(dtype):
        raise TypeError(f"{name} has dtype {array.dtype}, but the result has dtype {dtype}")
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ValueError(f"{name} is read-only")
    if overlaps_itself(array):
        raise ValueError(f"{name} overlaps itself: some of its items share memory")
    return array


cdef cnp.ndarray output(out, str name, cnp.ndarray like, cnp.dtype dtype):
    """`out` if it is fit for the result, or a new array in the memory order of `like`."""
    if out is None:
        Py_INCREF(dtype)
        return new_like(like, cnp.NPY_CORDER if is_broadcast(like) else cnp.NPY_KEEPORDER, dtype, 0)
    cdef cnp.ndarray array = checked(out, name, dtype)
    if not same_shape(array, like):
        raise ValueError(
            f"{name} has shape {np.shape(array)}, but the result has shape {np.shape(like)}"
        )
    return array


cdef int reduce_shape(cnp.npy_intp* shape, cnp.ndarray x, AxisSet reduced, bint keepdims) noexcept:
    """Fills in the shape, and returns its length."""
    cdef int k, ndim = 0
    for k in range(cnp.PyArray_NDIM(x)):
        if keepdims or not reduced >> k & 1:
            shape[ndim] = 1 if reduced >> k & 1 else cnp.PyArray_DIM(x, k)
            ndim += 1
    return ndim


cdef bint has_shape(cnp.ndarray array, cnp.npy_intp* shape, int ndim) noexcept:
    return cnp.PyArray_NDIM(array) == ndim and cnp.PyArray_CompareLists(
        cnp.PyArray_DIMS(array), shape, ndim
    )


cdef tuple shape_tuple(const cnp.npy_intp* shape, int ndim):
    return tuple([shape[k] for k in range(ndim)])


cdef cnp.ndarray reduced_output(out, cnp.npy_intp* shape, int ndim, cnp.dtype dtype):
    if out is None:
        Py_INCREF(dtype)
        return new_empty(ndim, shape, dtype, 0)
    cdef cnp.ndarray array = checked(out, "out", dtype)
    if not has_shape(array, shape, ndim):
        raise ValueError(
            f"out has shape {np.shape(array)}, but the result has shape {shape_tuple(shape, ndim)}"
        )
    return array


cdef struct Extent:
    const char* low
    const char* high


cdef inline Extent extent_of(cnp.ndarray array) noexcept:
    cdef const char* data = cnp.PyArray_BYTES(array)
    cdef Extent extent = Extent(data, data + cnp.PyArray_ITEMSIZE(array))
    cdef Py_ssize_t reach
    cdef int k
    for k in range(cnp.PyArray_NDIM(array)):
        reach = cnp.PyArray_STRIDE(array, k) * (cnp.PyArray_DIM(array, k) - 1)
        if reach < 0:
            extent.low += reach
        else:
            extent.high += reach
    return extent


cdef bint side_by_side(cnp.ndarray a, cnp.ndarray b) noexcept:
    """Whether they are different columns of one matrix, as the halves of a gated unit are."""
    cdef int k, last = cnp.PyArray_NDIM(a) - 1
    if last < 1 or not same_shape(a, b) or cnp.PyArray_ITEMSIZE(a) != cnp.PyArray_ITEMSIZE(b):
        return False
    cdef Py_ssize_t pitch = cnp.PyArray_STRIDE(a, last - 1), itemsize = cnp.PyArray_ITEMSIZE(a)
    cdef Py_ssize_t width = cnp.PyArray_DIM(a, last) * itemsize
    cdef Py_ssize_t distance = labs(cnp.PyArray_BYTES(a) - cnp.PyArray_BYTES(b))
    if not width <= distance <= pitch - width or width == 0:
        return False
    for k in range(last):
        if cnp.PyArray_STRIDE(a, k) % pitch or cnp.PyArray_STRIDE(b, k) % pitch:
            return False
    return cnp.PyArray_STRIDE(a, last) == cnp.PyArray_STRIDE(b, last) == itemsize


cdef bint overlap(cnp.ndarray a, cnp.ndarray b) except -1:
    cdef Extent first = extent_of(a), second = extent_of(b)
    if first.high <= second.low or second.high <= first.low or side_by_side(a, b):
        return False
    return np.shares_memory(a, b)


cdef bint same_items(cnp.ndarray a, cnp.ndarray b) noexcept:
    cdef int k
    if cnp.PyArray_BYTES(a) != cnp.PyArray_BYTES(b) or not same_shape(a, b):
        return False
    for k in range(cnp.PyArray_NDIM(a)):
        if cnp.PyArray_STRIDE(a, k) != cnp.PyArray_STRIDE(b, k) and cnp.PyArray_DIM(a, k) > 1:
            return False
    return cnp.PyArray_ITEMSIZE(a) == cnp.PyArray_ITEMSIZE(b)


cdef cnp.ndarray apart_from(cnp.ndarray out, cnp.ndarray array):
    """The array, or a copy if writing `out` would change it. Either may be None."""
    if array is None or out is None or not overlap(array, out):
        return array
    # Broadcast axes are not expanded: a plan repeats an axis of length 1.
    distinct = tuple([slice(None if stride else 1) for stride in (<object>array).strides])
    return array[(*distinct, ...)].copy(order="K")


cdef cnp.ndarray safe_from(cnp.ndarray out, cnp.ndarray array):
    """Likewise, for an array whose every item is last read before its twin in `out` is written."""
    if array is out or array is not None and out is not None and same_items(array, out):
        return array
    return apart_from(out, array)
