"""Checks numbers and axes."""

import numpy as np

from libc.math cimport INFINITY, copysign, fabs, frexp, isfinite, ldexp, rint

from .._engine.floats cimport FLUSH_NOTHING, FLUSH_RESULTS
from .._engine.formats cimport format_of
from .._engine.plan cimport first_axes
from .._kernels.interface cimport BFLOAT16, FLOAT16, Format
from .operands cimport as_array

cnp.import_array()


cdef extern from "Python.h":
    bint PyIndex_Check(object)
    Py_ssize_t PyNumber_AsSsize_t(object, void* exception) except? -1


cdef bint within(double value, Domain domain) noexcept:
    if domain == BOUND:
        return value == value
    if domain == FRACTION:
        return 0 <= value <= 1
    return isfinite(value) and (
        domain == FINITE or value > 0 or domain == (NONZERO if value < 0 else NONNEGATIVE)
    )


cdef str describe(Domain domain):
    return (
        "finite", "finite and not 0", "finite and at least 0", "finite and above 0",
        "a number", "between 0 and 1",
    )[<int>domain]


cdef double as_number(value, str name) except? -1:
    if type(value) is float:
        return value
    if type(value) is int:
        return value if value.bit_length() < 1024 else INFINITY if value > 0 else -INFINITY
    cdef cnp.ndarray array = as_array(value, name)
    if cnp.PyArray_NDIM(array):
        raise ValueError(f"{name} must be one number, but has shape {np.shape(array)}")
    return float(array)


cdef double as_parameter(Plan* plan, value, str name, Domain domain) except? -1:
    """The value in the plan's precision. One that can magnify a subnormal stops their flushing."""
    cdef double number = as_number(value, name)
    if plan.kernel.itemsize == 4:
        number = <float>number
    if not within(number, domain):
        raise ValueError(
            f"{name} must be {describe(domain)} as a float{8 * plan.kernel.itemsize}, not {value}"
        )
    if number != 0 and fabs(number) < (1e-30 if plan.kernel.itemsize == 4 else 1e-290):
        plan.flush = FLUSH_NOTHING
    elif not 1.0 / 256 < fabs(number) < 256:
        plan.flush = min(plan.flush, FLUSH_RESULTS)
    return number


cdef double rounded(double value, cnp.ndarray like) noexcept:
    """The nearest value that the array's float16, bfloat16 or float32 items can hold."""
    cdef Format format = format_of(like)
    cdef int exponent, digits = 11 if format == FLOAT16 else 8 if format == BFLOAT16 else 24
    cdef int max_exponent = 16 if format == FLOAT16 else 128
    if not isfinite(value):
        return value
    frexp(value, &exponent)
    cdef double spacing = ldexp(1, max(exponent, 3 - max_exponent) - digits)
    value = rint(value / spacing) * spacing
    return value if fabs(value) < ldexp(1, max_exponent) else copysign(INFINITY, value)


cdef int as_axis(axis, int ndim) except -1:
    if type(axis) is bool or not PyIndex_Check(axis):
        raise TypeError(f"axis must be an integer, not {type(axis).__name__}")
    cdef Py_ssize_t index = PyNumber_AsSsize_t(axis, NULL)  # clips what would overflow
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(f"axis {axis} is out of range for {ndim} dimensions")
    return index + ndim if index < 0 else index


cdef AxisSet as_axes(axis, int ndim) except? 0:
    """An int, a tuple of ints, or None for all. As in NumPy, a 0-d array accepts 0 and -1."""
    if axis is None:
        return first_axes(ndim)
    if type(axis) is not tuple:
        return <AxisSet>1 << as_axis(axis, max(ndim, 1)) & first_axes(ndim)
    cdef AxisSet one, chosen = 0
    for each in axis:
        one = <AxisSet>1 << as_axis(each, ndim)
        if chosen & one:
            raise ValueError(f"axis {axis} names an axis twice")
        chosen |= one
    return chosen


cdef int as_class_axis(axis, int ndim, str meaning) except -1:
    if ndim == 0:
        raise ValueError(f"the input is 0-d, so it has no axis of {meaning}")
    if axis is None and ndim > 2:
        raise ValueError(
            f"axis is required above two dimensions: the {meaning} lie along axis=1 in PyTorch, "
            "but axis=-1 in JAX"
        )
    return as_axis(-1 if axis is None else axis, ndim)
