from .._kernels.interface cimport Outcome
from .plan cimport Plan
from .staging cimport Stage


cdef Outcome walk_rows(Plan* plan) except *
cdef void walk_rows_alone(Plan* plan, Stage*, Py_ssize_t share, Py_ssize_t shares) noexcept nogil
