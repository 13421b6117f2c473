cimport numpy as cnp

from .._engine.plan cimport AxisSet, Plan


cpdef enum Domain:
    FINITE
    NONZERO
    NONNEGATIVE
    POSITIVE
    BOUND  # anything but NaN
    FRACTION


cdef bint within(double value, Domain domain) noexcept
cdef str describe(Domain domain)
cdef double as_number(value, str name) except? -1
cdef double as_parameter(Plan* plan, value, str name, Domain domain) except? -1
cdef double rounded(double value, cnp.ndarray like) noexcept
cdef int as_axis(axis, int ndim) except -1
cdef AxisSet as_axes(axis, int ndim) except? 0
cdef int as_class_axis(axis, int ndim, str meaning) except -1
