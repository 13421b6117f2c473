cimport numpy as cnp
from libc.string cimport memset

from .._kernels.interface cimport (
    BIAS, FLOAT64, MIXED, OPERANDS, OUT, UNSUPPORTED, WHERE,
)
from .floats cimport FLUSH_ALL
from .formats cimport format_of, is_float

cnp.import_array()


cdef inline void start(
    Plan* plan, const Kernel* kernel, const Py_ssize_t* shape, int ndim
) noexcept:
    cdef int k
    plan.kernel = kernel[0]
    plan.flush = FLUSH_ALL
    plan.keeps = plan.reuses_out = False
    memset(&plan.settings, 0, sizeof(plan.settings))
    plan.settings.first = plan.settings.reciprocal = 1
    plan.settings.format = UNSUPPORTED  # until an operand is attached
    for k in range(OPERANDS):
        plan.operands[k].data = NULL
    plan.ndim = ndim
    for k in range(ndim):
        memset(&plan.axis[k], 0, sizeof(Axis))
        plan.axis[k].size = shape[k]


cdef void start_plan(Plan* plan, const Kernel* kernel, cnp.ndarray like) noexcept:
    start(plan, kernel, <const Py_ssize_t*>cnp.PyArray_DIMS(like), cnp.PyArray_NDIM(like))


cdef void start_flat_plan(
    Plan* plan, const Kernel* kernel, Py_ssize_t lines, Py_ssize_t length
) noexcept:
    start(plan, kernel, [lines, length], 2)


cdef int attach(Plan* plan, int slot, cnp.ndarray array) except -1:
    """The array, if not None, must broadcast to the plan's shape and outlive the plan."""
    if array is not None:
        attach_without(plan, slot, array, first_axes(plan.ndim - cnp.PyArray_NDIM(array)))


cdef int attach_output(Plan* plan, cnp.ndarray result, out) except -1:
    plan.reuses_out = out is not None
    attach(plan, OUT, result)


cdef int attach_without(Plan* plan, int slot, cnp.ndarray array, AxisSet missing) except -1:
    """The array has all of the plan's axes but the missing ones."""
    describe(plan, slot, array, missing)
    cdef Format format = staged_format(plan, slot)
    if slot == BIAS or slot == WHERE or plan.settings.format not in (UNSUPPORTED, format):
        format = MIXED
    plan.settings.format = format


cdef inline void describe(Plan* plan, int slot, cnp.ndarray array, AxisSet missing) noexcept:
    cdef Operand* operand = &plan.operands[slot]
    cdef int k, own = 0
    operand.data = cnp.PyArray_BYTES(array)
    operand.format = format_of(array)
    operand.itemsize = cnp.PyArray_ITEMSIZE(array)
    operand.swapped = cnp.PyArray_ISBYTESWAPPED(array)
    operand.per_row = False
    # Kernels convert 16-bit floats themselves; staging converts the rest.
    operand.loadable = is_float(operand.format) and (
        (operand.format == FLOAT64) == (plan.kernel.itemsize == 8)
    )
    for k in range(plan.ndim):
        if not missing >> k & 1:
            if cnp.PyArray_DIM(array, own) != 1:
                plan.axis[k].strides[slot] = cnp.PyArray_STRIDE(array, own)
            own += 1


cdef int attach_per_row(Plan* plan, int slot, cnp.ndarray array, AxisSet reduced) except -1:
    """The array has one item per row, with or without the reduced axes at length 1."""
    describe(plan, slot, array, 0 if cnp.PyArray_NDIM(array) == plan.ndim else reduced)
    plan.operands[slot].per_row = True


cdef inline bint continues(const Axis* inner, const Axis* outer) noexcept nogil:
    cdef int slot
    for slot in range(OPERANDS):
        if outer.strides[slot] != inner.strides[slot] * inner.size:
            return False
    return True


cdef void gather_axes(Axes* axes, const Plan* plan, AxisSet chosen, int leader) noexcept nogil:
    """Sort the chosen axes as the leading operand lies in memory, and merge those that allow it."""
    cdef int k, place, count = 0
    axes.size = 1
    for k in reversed(range(plan.ndim)):
        if chosen >> k & 1 and plan.axis[k].size != 1:
            axes.size *= plan.axis[k].size
            place = count
            while place and pace(&axes.axis[place - 1], leader) > pace(&plan.axis[k], leader):
                axes.axis[place] = axes.axis[place - 1]
                place -= 1
            axes.axis[place] = plan.axis[k]
            count += 1

    if count == 0 or axes.size == 0:
        set_trivial(axes, axes.size)
        return
    axes.count = 1
    for k in range(1, count):
        if continues(&axes.axis[axes.count - 1], &axes.axis[k]):
            axes.axis[axes.count - 1].size *= axes.axis[k].size
        else:
            axes.axis[axes.count] = axes.axis[k]
            axes.count += 1
