cimport numpy as cnp

from .._engine.builds cimport Kernel, Kernels
from .._engine.formats cimport format_of_dtype
from .._kernels.interface cimport FLOAT64


cdef inline const Kernel* kernel_for(const Kernels* kernels, cnp.dtype dtype) noexcept:
    return &kernels.double_ if format_of_dtype(dtype) == FLOAT64 else &kernels.single


cdef int refuse_lazy(value, str name) except -1
cdef cnp.ndarray as_array(value, str name)
cdef cnp.dtype promote(cnp.dtype so_far, value, cnp.ndarray array)
cdef cnp.dtype result_dtype(cnp.dtype promoted)
cdef cnp.dtype computed_in(cnp.dtype dtype)
cdef cnp.ndarray in_dtype(value, cnp.ndarray array, cnp.dtype dtype)
cdef bint same_shape(cnp.ndarray a, cnp.ndarray b) noexcept
cdef int require_shape(cnp.ndarray array, str name, cnp.ndarray like, str like_name) except -1
cdef cnp.ndarray as_broadcast(value, str name, cnp.ndarray like, str like_name)
cdef cnp.ndarray as_vector(value, str name, cnp.ndarray like, int axis)
