from .._kernels.interface cimport Outcome
from .plan cimport Plan


cdef Outcome walk_rows(Plan* plan) except *
