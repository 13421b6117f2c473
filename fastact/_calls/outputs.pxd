cimport numpy as cnp

from .._engine.plan cimport AxisSet


cdef cnp.ndarray output(out, str name, cnp.ndarray like, cnp.dtype dtype)
cdef int reduce_shape(cnp.npy_intp* shape, cnp.ndarray x, AxisSet reduced, bint keepdims) noexcept
cdef bint has_shape(cnp.ndarray array, cnp.npy_intp* shape, int ndim) noexcept
cdef tuple shape_tuple(const cnp.npy_intp* shape, int ndim)
cdef cnp.ndarray reduced_output(out, cnp.npy_intp* shape, int ndim, cnp.dtype dtype)
cdef bint overlap(cnp.ndarray a, cnp.ndarray b) except -1
cdef cnp.ndarray apart_from(cnp.ndarray out, cnp.ndarray array)
cdef cnp.ndarray safe_from(cnp.ndarray out, cnp.ndarray array)


cdef inline object returned(out, cnp.ndarray result):
    """A new 0-d result becomes a NumPy scalar."""
    return result[()] if out is None and cnp.PyArray_NDIM(result) == 0 else result
