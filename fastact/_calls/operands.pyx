"""Turns arguments into arrays, and settles the result's dtype."""

import numpy as np

from .._engine.formats cimport format_of, format_of_dtype, is_float
from .._kernels.interface cimport FLOAT16, UNSUPPORTED, Format

cnp.import_array()

cdef cnp.dtype float32 = np.dtype(np.float32), float64 = np.dtype(np.float64)


cdef int refuse_lazy(value, str name) except -1:
    if getattr(value, "__dask_graph__", lambda: None)() is not None:
        raise TypeError(
            f"{name} is a Dask collection, which this call cannot keep lazy: see the map_blocks "
            'recipe under "Dask" in docs/other-libraries.md'
        )


cdef cnp.ndarray from_other(value, str name):
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(
            f"{name} is a masked array, whose mask would be lost: pass {name}.filled(...), "
            "or the mask as where= to the softmax family"
        )
    if getattr(value, "requires_grad", False) is True:
        raise TypeError(
            f"{name} is a tensor that requires a gradient: use fastact.torch, or {name}.detach()"
        )
    refuse_lazy(value, name)
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


cdef cnp.ndarray as_array(value, str name):
    cdef cnp.ndarray array = (
        <cnp.ndarray>value if cnp.PyArray_CheckExact(value) else from_other(value, name)
    )
    if format_of(array) == UNSUPPORTED:
        raise TypeError(
            f"{name} has dtype {array.dtype}: fastact takes floats of up to 64 bits, "
            "integers and booleans"
        )
    return array


cdef inline bint sets_dtype(value, cnp.ndarray array) except -1:
    """Float arrays and NumPy floats do. Integers, lists and Python numbers follow them."""
    if not is_float(format_of(array)):
        return False
    return value is array or hasattr(value, "dtype") or not isinstance(value, (float, list, tuple))


cdef cnp.dtype promote(cnp.dtype so_far, value, cnp.ndarray array):
    """The dtype that data operands give the result, or None while none has set it."""
    if not sets_dtype(value, array):
        return so_far
    cdef cnp.dtype own = <cnp.dtype>cnp.PyArray_DESCR(array)
    if cnp.PyArray_ISBYTESWAPPED(array):
        own = own.newbyteorder("=")
    if so_far is None or so_far is own:
        return own
    cdef Format first = format_of_dtype(so_far), second = format_of(array)
    if first != second and min(first, second) == FLOAT16:
        return float32  # neither 16-bit format holds the other
    return so_far if first <= second else own


cdef cnp.dtype result_dtype(cnp.dtype promoted):
    return float64 if promoted is None else promoted


cdef cnp.dtype computed_in(cnp.dtype dtype):
    return float32 if dtype.itemsize == 2 else dtype


cdef cnp.ndarray in_dtype(value, cnp.ndarray array, cnp.dtype dtype):
    """An operand that follows the others takes their dtype; staging converts to wide ones."""
    if dtype.itemsize > 2 or sets_dtype(value, array):
        return array
    with np.errstate(all="ignore"):
        return array.astype(dtype)


cdef bint same_shape(cnp.ndarray a, cnp.ndarray b) noexcept:
    cdef int k
    if cnp.PyArray_NDIM(a) != cnp.PyArray_NDIM(b):
        return False
    for k in range(cnp.PyArray_NDIM(a)):
        if cnp.PyArray_DIM(a, k) != cnp.PyArray_DIM(b, k):
            return False
    return True


cdef int require_shape(cnp.ndarray array, str name, cnp.ndarray like, str like_name) except -1:
    if not same_shape(array, like):
        raise ValueError(
            f"{name} has shape {np.shape(array)}, but {like_name} has shape {np.shape(like)}"
        )


cdef cnp.ndarray as_broadcast(value, str name, cnp.ndarray like, str like_name):
    if value is None:
        return None
    cdef cnp.ndarray array = as_array(value, name)
    cdef int k, missing = cnp.PyArray_NDIM(like) - cnp.PyArray_NDIM(array)
    for k in range(cnp.PyArray_NDIM(array)):
        if missing < 0 or cnp.PyArray_DIM(array, k) not in (1, cnp.PyArray_DIM(like, missing + k)):
            raise ValueError(
                f"{name} has shape {np.shape(array)}, which does not broadcast to the shape "
                f"{np.shape(like)} of {like_name}"
            )
    return array


cdef cnp.ndarray as_vector(value, str name, cnp.ndarray like, int axis):
    """One number for each index along the axis."""
    if value is None:
        return None
    cdef cnp.ndarray array = as_array(value, name)
    if axis < 0:
        raise ValueError(f"{name} lies along the last axis, but the input is 0-d")
    if cnp.PyArray_NDIM(array) != 1 or cnp.PyArray_DIM(array, 0) != cnp.PyArray_DIM(like, axis):
        raise ValueError(
            f"{name} has shape {np.shape(array)}, but must have shape "
            f"({cnp.PyArray_DIM(like, axis)},) to lie along axis {axis} of {np.shape(like)}"
        )
    return array
