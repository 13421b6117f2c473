"""A call's arrays, as addresses and strides over one shape."""

from libc.stdint cimport uint64_t
from libc.string cimport memset

from .._kernels.interface cimport FLOAT32, FLOAT64, MAX_STREAMS, Format, Settings, size_of
from .builds cimport Kernel
from .floats cimport Flush

ctypedef uint64_t AxisSet  # bit k stands for the lead's axis k


cdef enum:
    MAX_AXES = 64


# An array in memory.
cdef struct View:
    char* data
    int ndim
    const Py_ssize_t* shape
    const Py_ssize_t* strides
    AxisSet missing  # the lead's axes that it lacks; along those of length 1 it repeats too
    Format format
    int itemsize
    bint swapped


cdef enum:  # how a kernel uses an array
    WRITTEN = 1
    ONCE_PER_PANEL = 2  # it has one item per row
    MAY_REPEAT = 4  # through read_broadcast
    SUMMED = 8  # over all rows, through add_to_columns


cdef struct Array:
    char* data
    Format format
    int itemsize
    bint swapped
    int stream, use
    Format seen  # by the kernel; staging converts to it
    bint readable  # the kernel can take such items as they are


cdef struct Axis:
    Py_ssize_t size
    Py_ssize_t strides[MAX_STREAMS]  # for each of the plan's arrays


# Some of a plan's axes, fastest first, counted through as one flat range.
cdef struct Axes:
    Axis* axis
    int count  # at least 1
    Py_ssize_t size


cdef struct Plan:
    Kernel kernel
    Settings settings
    Flush flush
    bint indexed  # the kernel needs the items' indices in C order
    bint scratch  # it needs SCRATCH
    bint pipelined  # it can take the passes over neighbouring rows in one loop
    bint sums  # it returns a total
    unsigned streams  # a bit for each that an array feeds
    int count
    Array arrays[MAX_STREAMS]
    int lead, out  # places in `arrays`; `out` is the first full output's, or -1
    bint out_is_new
    bint out_is_lead, out_is_other_input
    Py_ssize_t ahead[MAX_STREAMS]  # bytes to the item to prefetch, if settings.prefetch
    int ndim
    signed char places[MAX_AXES]  # of the lead's axes in `axis`; -1 for those of length 1
    Axes within  # the axes along a row
    Axes others
    Axis axis[MAX_AXES + 2]


cdef inline AxisSet first_axes(int count) noexcept nogil:
    return ~(<AxisSet>0) >> (MAX_AXES - count) if count else 0


cdef inline Format real_format(const Plan* plan) noexcept nogil:
    return FLOAT32 if plan.kernel.itemsize == 4 else FLOAT64


cdef inline void list_axes(
    Axes* axes, Plan* plan, Axis* room, const Py_ssize_t* shape, AxisSet chosen
) noexcept nogil:
    cdef int k, count = 0
    axes.axis = room
    axes.size = room.size = 1
    for k in reversed(range(plan.ndim if chosen else 0)):
        if not chosen >> k & 1:
            continue
        plan.places[k] = -1
        if shape[k] != 1:
            plan.places[k] = room + count - plan.axis
            room[count].size = shape[k]
            axes.size *= shape[k]
            count += 1
    axes.count = max(count, 1)
    if count == 0:
        memset(room.strides, 0, sizeof(room.strides))


cdef inline void start_plan(
    Plan* plan, const Kernel* kernel, int ndim, const Py_ssize_t* shape, AxisSet row_axes
) noexcept nogil:
    """The settings' parameters and domain are left to the caller."""
    plan.kernel = kernel[0]
    plan.settings.prefetch = plan.settings.bypass_cache = False
    plan.indexed = plan.scratch = plan.pipelined = plan.sums = False
    plan.out_is_new = plan.out_is_lead = plan.out_is_other_input = False
    plan.streams = plan.count = plan.lead = 0
    plan.out = -1
    plan.ndim = ndim
    list_axes(&plan.within, plan, plan.axis, shape, row_axes)
    list_axes(&plan.others, plan, plan.axis + plan.within.count, shape, ~row_axes)


cdef inline void add_array(
    Plan* plan, const View* view, int stream, Format seen, int use
) noexcept nogil:
    """The view must broadcast to the plan's shape."""
    cdef int k, own = 0, place = plan.count
    cdef Py_ssize_t stride
    cdef bint readable = view.format == seen and view.itemsize == size_of(seen) and not view.swapped
    plan.arrays[place] = Array(
        view.data, view.format, view.itemsize, view.swapped, stream, use, seen, readable
    )
    for k in range(plan.ndim):
        stride = 0
        if not view.missing >> k & 1:
            stride = view.strides[own] if view.shape[own] != 1 else 0
            own += 1
        if plan.places[k] >= 0:
            plan.axis[plan.places[k]].strides[place] = stride
    plan.ahead[place] = 0
    plan.streams |= 1 << stream
    plan.count += 1


cdef inline size_t pace(const Axis* axis, int place) noexcept nogil:
    """Orders axes from fast to slow in an array's memory, a broadcast one last."""
    return <size_t>max(axis.strides[place], -axis.strides[place]) - 1


cdef inline void sort_axes(Axes* axes, int leader) noexcept nogil:
    """As the leading array lies in memory."""
    cdef int k, place
    for k in range(1, axes.count):
        place = k
        while place and pace(&axes.axis[place - 1], leader) > pace(&axes.axis[place], leader):
            axes.axis[place], axes.axis[place - 1] = axes.axis[place - 1], axes.axis[place]
            place -= 1


cdef inline bint continues(const Axis* inner, const Axis* outer, int arrays) noexcept nogil:
    cdef int place
    for place in range(arrays):
        if outer.strides[place] != inner.strides[place] * inner.size:
            return False
    return True


cdef inline void merge_axes(Axes* axes, int arrays) noexcept nogil:
    """Join the neighbours that every array steps through evenly."""
    cdef int k, count = 1
    for k in range(1, axes.count if axes.size else 0):
        if continues(&axes.axis[count - 1], &axes.axis[k], arrays):
            axes.axis[count - 1].size *= axes.axis[k].size
        else:
            if count != k:
                axes.axis[count] = axes.axis[k]
            count += 1
    axes.count = count
    if axes.size == 0:
        axes.axis[0].size = 0


cdef inline bint is_adjacent(const Plan* plan, const Axis* axis, int place) noexcept nogil:
    """Whether a kernel can step through the array along this axis where it lies."""
    cdef const Array* array = &plan.arrays[place]
    return array.readable and (axis.strides[place] == array.itemsize or axis.size <= 1)


cdef inline Py_ssize_t runs_of(Py_ssize_t size, Py_ssize_t run) noexcept nogil:
    """How many runs cover the size; at least one."""
    return (size - 1) // run + 1 if size > run else 1
