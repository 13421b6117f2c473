"""A call's operands, as addresses and strides over one shape."""

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.stdlib cimport labs

from .._kernels.interface cimport FLOAT32, FLOAT64, MIXED, OPERANDS, Format, Settings
from .builds cimport Kernel
from .floats cimport Flush

ctypedef uint64_t AxisSet  # bit k stands for axis k


cdef enum:
    MAX_AXES = 64


cdef struct Operand:
    char* data  # NULL if absent
    Format format
    int itemsize
    bint swapped
    bint loadable  # the kernel reads such items as they are
    bint per_row


cdef struct Axis:
    Py_ssize_t size
    Py_ssize_t strides[OPERANDS]


# Some of a plan's axes, fastest first, counted through as one flat range.
cdef struct Axes:
    Py_ssize_t size
    int count  # at least 1
    Axis axis[MAX_AXES]


cdef struct Plan:
    Kernel kernel
    Settings settings
    Flush flush
    Py_ssize_t ahead[OPERANDS]  # bytes to the item to prefetch, if settings.prefetch
    bint reuses_out  # the caller gave OUT
    bint keeps  # the row kernel uses KEPT
    Operand operands[OPERANDS]
    int ndim
    Axis axis[MAX_AXES]


cdef inline AxisSet first_axes(int count) noexcept nogil:
    return ~(<AxisSet>0) >> (MAX_AXES - count) if count else 0


cdef inline Format staged_format(const Plan* plan, int slot) noexcept nogil:
    if plan.operands[slot].loadable:
        return plan.operands[slot].format
    return FLOAT32 if plan.kernel.itemsize == 4 else FLOAT64


cdef inline void set_parameter(Plan* plan, double value) noexcept nogil:
    cdef double reach = 1e37 if plan.kernel.itemsize == 4 else 1e307
    plan.settings.first = value
    plan.settings.reciprocal = 1 / value if 1 / reach < fabs(value) < reach else 0
    if plan.settings.reciprocal == 0:
        plan.settings.format = MIXED


cdef inline bint is_adjacent(const Plan* plan, const Axis* axis, int slot) noexcept nogil:
    """Whether a kernel can use the operand along this axis where it lies."""
    cdef const Operand* operand = &plan.operands[slot]
    return operand.loadable and not operand.swapped and (
        axis.strides[slot] == operand.itemsize or axis.size <= 1
    )


cdef inline Py_ssize_t blocks(Py_ssize_t size, Py_ssize_t block) noexcept nogil:
    return (size + block - 1) // block if size > block else 1


cdef inline size_t pace(const Axis* axis, int slot) noexcept nogil:
    """Orders axes from fast to slow in memory, a broadcast one last."""
    return <size_t>labs(axis.strides[slot]) - 1


cdef inline void set_trivial(Axes* axes, Py_ssize_t size) noexcept nogil:
    """For no axes at all (size 1), or no items (size 0)."""
    cdef int slot
    axes.count = 1
    axes.size = axes.axis[0].size = size
    for slot in range(OPERANDS):
        axes.axis[0].strides[slot] = 0


cdef void start_plan(Plan* plan, const Kernel* kernel, cnp.ndarray like) noexcept
cdef void start_flat_plan(
    Plan* plan, const Kernel* kernel, Py_ssize_t lines, Py_ssize_t length
) noexcept
cdef int attach(Plan* plan, int slot, cnp.ndarray array) except -1
cdef int attach_output(Plan* plan, cnp.ndarray result, out) except -1
cdef int attach_without(Plan* plan, int slot, cnp.ndarray array, AxisSet missing) except -1
cdef int attach_per_row(Plan* plan, int slot, cnp.ndarray array, AxisSet reduced) except -1
cdef void gather_axes(Axes* axes, const Plan* plan, AxisSet chosen, int leader) noexcept nogil
