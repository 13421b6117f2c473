from .._kernels.interface cimport Outcome
from .plan cimport Plan


cdef Outcome walk_tiles(Plan* plan, bint sums) except *
cdef int walk_line(Plan* plan) except -1
