from .._engine.plan cimport AxisSet
from .call cimport Call
from .forms cimport Role


cdef int fit_shapes(Call* call) except -1
cdef AxisSet missing_axes(const Call* call, const Role* role, bint keepdims) noexcept
cdef int shape_of(Py_ssize_t* shape, const Call* call, const Role* role, bint keepdims) noexcept
