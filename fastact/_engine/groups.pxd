from .._kernels.interface cimport MAX_STREAMS
from .plan cimport Plan


# How the one axis of a plan's rows is cut. The offsets have been checked, and cannot change.
cdef struct Groups:
    const Py_ssize_t* offsets
    Py_ssize_t count
    Py_ssize_t size_bound  # no group is longer
    # By stream:
    Py_ssize_t strides[MAX_STREAMS]  # of an array with one item per group
    double paddings[MAX_STREAMS]  # of an input with one item per position


cdef int walk_groups(Plan* plan, const Groups* groups) except -1
