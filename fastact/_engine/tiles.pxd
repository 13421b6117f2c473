from .._kernels.interface cimport Outcome
from .plan cimport Plan


cdef Outcome walk_tiles(Plan* plan, bint sums) except *
