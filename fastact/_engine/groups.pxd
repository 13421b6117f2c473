from .._kernels.interface cimport MAX_STREAMS
from .plan cimport ONCE_PER_PANEL, Plan


# How the one axis of a plan's rows is cut. The offsets have been checked, and cannot change.
cdef struct Groups:
    const Py_ssize_t* offsets
    Py_ssize_t count, longest
    # By stream:
    Py_ssize_t strides[MAX_STREAMS]  # to an array's next position, or its next group
    double paddings[MAX_STREAMS]  # of an input with one item per position


cdef inline bint is_per_group(const Plan* plan, int place) noexcept nogil:
    return plan.arrays[place].use & ONCE_PER_PANEL != 0


cdef inline Py_ssize_t stride_of(const Plan* plan, const Groups* groups, int place) noexcept nogil:
    return groups.strides[plan.arrays[place].stream]


cdef inline char* start_of(
    const Plan* plan, const Groups* groups, int place, Py_ssize_t group
) noexcept nogil:
    cdef Py_ssize_t index = group if is_per_group(plan, place) else groups.offsets[group]
    return plan.arrays[place].data + index * stride_of(plan, groups, place)


cdef int walk_groups(Plan* plan, const Groups* groups) except -1
