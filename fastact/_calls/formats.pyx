from libc.math cimport INFINITY, copysign, fabs, frexp, isfinite, ldexp, rint

cnp.import_array()

cdef int known_bfloat16 = -1  # its type number. Any thread that sets it finds the same one


cdef bint is_bfloat16(cnp.PyArray_Descr* dtype) noexcept:
    """ml_dtypes' type, or the one-field record that stands in for it in fastact.torch."""
    global known_bfloat16
    cdef int number = (<cnp.dtype>dtype).type_num
    if number == cnp.NPY_VOID:
        return (<object>dtype).names == ("fastact.bfloat16",)
    if number != known_bfloat16 and (<object>dtype).type.__name__ == "bfloat16":
        known_bfloat16 = number
    return number == known_bfloat16


cdef double rounded(double value, Format format) noexcept:
    """The nearest value that a float16, bfloat16 or float32 can hold."""
    cdef int exponent, digits = 11 if format == FLOAT16 else 8 if format == BFLOAT16 else 24
    cdef int max_exponent = 16 if format == FLOAT16 else 128
    if not isfinite(value) or fabs(value) < 256 and value == <int>value:
        return value
    frexp(value, &exponent)
    cdef double spacing = ldexp(1, max(exponent, 3 - max_exponent) - digits)
    value = rint(value / spacing) * spacing
    return value if fabs(value) < ldexp(1, max_exponent) else copysign(INFINITY, value)
