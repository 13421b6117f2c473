from .._engine.plan cimport Plan
from .call cimport Call


# Before and after the plan is made.
cdef int arrange_groups(Call* call) except -1
cdef int walk_in_groups(Call* call, Plan* plan) except -1
