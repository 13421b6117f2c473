from .._kernels.interface cimport Outcome
from .plan cimport AxisSet, Plan


cdef Outcome walk_panels(Plan* plan, AxisSet reduced, bint sums) except *
