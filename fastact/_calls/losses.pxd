from .._engine.plan cimport Plan
from .call cimport Call


cdef int weigh_rows(Call* call, Plan* plan) except -1
