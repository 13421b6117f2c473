from .._engine.plan cimport Plan
from .call cimport Bound, Call


cdef int check_values(Call* call, Plan* plan) except -1
cdef int refuse_stray(const Call* call) except -1
