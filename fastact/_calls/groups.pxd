from .._engine.plan cimport Plan
from .call cimport Call


# The binder takes these steps in this order.
cdef int read_groups(Call* call) except -1
cdef int fit_groups(Call* call) except -1
cdef int arrange_groups(Call* call) except -1
cdef int walk_in_groups(Call* call, Plan* plan) except -1
