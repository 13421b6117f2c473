cimport numpy as cnp
from libc.stdint cimport int64_t


cdef struct Census:
    int64_t ignored_label
    double counted_weight  # the divisor of a mean


cdef cnp.ndarray as_labels(cnp.ndarray target, cnp.npy_intp* shape, int ndim)
cdef Census check_labels(
    cnp.ndarray labels, bint unsigned_, Py_ssize_t classes, ignore_index, cnp.ndarray weights
) except *
