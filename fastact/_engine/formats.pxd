"""What an array's items are."""

cimport numpy as cnp

from .._kernels.interface cimport (
    BFLOAT16, BOOLEAN, FLOAT16, FLOAT32, FLOAT64, SIGNED, UNSIGNED, UNSUPPORTED, Format,
)


cdef inline Format format_of(cnp.ndarray array) noexcept:
    return format_of_dtype(<cnp.dtype>cnp.PyArray_DESCR(array))


cdef inline Format format_of_dtype(cnp.dtype dtype) noexcept:
    cdef int number = dtype.type_num
    if number == cnp.NPY_FLOAT:
        return FLOAT32
    if number == cnp.NPY_DOUBLE:
        return FLOAT64
    if number == cnp.NPY_FLOAT16:
        return FLOAT16
    if number == cnp.NPY_BOOL:
        return BOOLEAN
    if cnp.PyTypeNum_ISINTEGER(number):
        return SIGNED if cnp.PyTypeNum_ISSIGNED(number) else UNSIGNED
    if dtype.itemsize == 2 and is_bfloat16(dtype):
        return BFLOAT16
    return UNSUPPORTED


cdef inline bint is_bfloat16(dtype) noexcept:
    """ml_dtypes' type, or the one-field record that stands in for it in fastact.torch."""
    return dtype.type.__name__ == "bfloat16" or dtype.names == ("fastact.bfloat16",)


cdef inline bint is_float(Format format) noexcept nogil:
    return format <= BFLOAT16
