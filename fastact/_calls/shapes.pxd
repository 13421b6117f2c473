from .._engine.plan cimport AxisSet
from .call cimport Call
from .forms cimport PER_COLUMN, PER_ROW, Role


cdef inline AxisSet missing_axes(const Call* call, const Role* role, bint keepdims) noexcept:
    if role.shape == PER_COLUMN:
        return ~call.row_axes
    keepdims |= call.grouping.indices != NULL
    return call.row_axes if role.shape == PER_ROW and not keepdims else 0


cdef int fit_shapes(Call* call) except -1
cdef int shape_of(Py_ssize_t* shape, const Call* call, const Role* role, bint keepdims) noexcept
