"""Presents a window of each operand to a kernel: where it lies if possible, else in a buffer."""

from libc.string cimport memset

from .._kernels.interface cimport KEPT, OUT, STREAMS, Stream
from .copies cimport Block, convert_items, copy_items
from .plan cimport Axis, Operand, staged_format


cdef enum:
    SKEW = 5 * ALIGNMENT  # so that the same place in each buffer falls in a different cache set


cdef size_t buffer_bytes(const Plan* plan, int slot, Py_ssize_t items) noexcept:
    if slot < OPERANDS and plan.operands[slot].data == NULL:
        return 0
    cdef int itemsize = plan.kernel.itemsize if slot == KEPT else staged_itemsize(plan, slot)
    return (items * itemsize & -ALIGNMENT) + SKEW


cdef size_t stages_bytes(const Plan* plan, Py_ssize_t tile_items, int count) noexcept:
    """Tiles are bounded, so this does not grow with the arrays."""
    cdef size_t each = sizeof(Stage)
    cdef int slot
    for slot in range(STREAMS):
        each += buffer_bytes(plan, slot, tile_items)
    return count * each + 2 * ALIGNMENT


cdef Stage* lay_out_stages(char* room, const Plan* plan, Py_ssize_t tile_items, int count) noexcept:
    cdef Stage* stages = <Stage*>aligned(room)
    cdef int slot, worker
    cdef char* place = aligned(<char*>(stages + count))
    for worker in range(count):
        stages[worker].kept = place
        place += buffer_bytes(plan, KEPT, tile_items)
        for slot in range(OPERANDS):
            stages[worker].buffers[slot] = place
            stages[worker].contents[slot].source = NULL
            place += buffer_bytes(plan, slot, tile_items)
    return stages


cdef unsigned slots_of(const Plan* plan, bint per_row) noexcept nogil:
    cdef unsigned slots = 0
    cdef int slot
    for slot in range(OPERANDS):
        if plan.operands[slot].data != NULL and plan.operands[slot].per_row == per_row:
            slots |= 1 << slot
    return slots


# Where a flat index lies in each operand.
cdef struct Place:
    Py_ssize_t offsets[OPERANDS]
    Py_ssize_t run  # indices left before the fastest axis wraps round


cdef inline void locate(Place* place, const Axes* axes, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t along
    cdef int k, slot
    memset(place.offsets, 0, sizeof(place.offsets))
    for k in range(axes.count):
        along = index
        if k + 1 < axes.count:
            along = index % axes.axis[k].size
            index //= axes.axis[k].size
        if k == 0:
            place.run = axes.axis[0].size - along
        if along:
            for slot in range(OPERANDS):
                place.offsets[slot] += along * axes.axis[k].strides[slot]


cdef inline bint evenly_spaced(const Span* span, const Place* start, int slot) noexcept nogil:
    cdef const Axis* axis = &span.axes.axis[0]
    cdef int k
    if span.count > start.run:
        for k in range(1, span.axes.count):
            if axis[k].strides[slot] != axis[k - 1].strides[slot] * axis[k - 1].size:
                return False
    return True


cdef inline Block block_at(
    const Plan* plan, const Window* window, int slot, const Place* line, const Place* item
) noexcept nogil:
    return Block(
        plan.operands[slot].data + line.offsets[slot] + item.offsets[slot],
        window.lines.axes.axis[0].strides[slot],
        window.items.axes.axis[0].strides[slot],
    )


cdef void transfer(const Plan* plan, const Window* window, int slot, char* buffer) noexcept nogil:
    """Copy an input's window to its buffer, or an output's back, in evenly spaced blocks."""
    cdef const Operand* operand = &plan.operands[slot]
    cdef int itemsize = staged_itemsize(plan, slot)
    cdef Block array, staged = Block(buffer, window.items.count * itemsize, itemsize)
    cdef Place line, item
    cdef Py_ssize_t lines, length, lines_done = 0, items_done
    while lines_done < window.lines.count:
        locate(&line, window.lines.axes, window.lines.start + lines_done)
        lines = window.lines.count - lines_done
        if not evenly_spaced(&window.lines, &line, slot):
            lines = min(lines, line.run)
        items_done = 0
        while items_done < window.items.count:
            locate(&item, window.items.axes, window.items.start + items_done)
            length = window.items.count - items_done
            if not evenly_spaced(&window.items, &item, slot):
                length = min(length, item.run)
            array = block_at(plan, window, slot, &line, &item)
            staged.data = buffer + lines_done * staged.pitch + items_done * itemsize
            if slot >= OUT:
                copy_items(staged, array, lines, length, operand)
            elif operand.loadable:
                copy_items(array, staged, lines, length, operand)
            else:
                convert_items(array, staged, lines, length, operand, itemsize)
            items_done += length
        lines_done += lines


cdef void bind(
    Tile* tile, const Plan* plan, const Window* window, unsigned slots, Stage* stage, bint dense
) noexcept nogil:
    """Point the tile's streams at the window. If `dense`, each line follows the last directly."""
    cdef Py_ssize_t lines = window.lines.count, length = window.items.count
    cdef Place line, item
    cdef Block block
    cdef const Operand* operand
    cdef Contents* held
    cdef Stream* stream
    cdef bint even
    cdef int slot
    locate(&line, window.lines.axes, window.lines.start)
    locate(&item, window.items.axes, window.items.start)
    for slot in range(OPERANDS):
        if not slots >> slot & 1:
            continue
        operand = &plan.operands[slot]
        stream = &tile.streams[slot]
        block = block_at(plan, window, slot, &line, &item)
        even = (
            evenly_spaced(&window.lines, &line, slot) and evenly_spaced(&window.items, &item, slot)
        )
        stream[0] = Stream(block.data, block.pitch, plan.ahead[slot], operand.format)
        if (
            even and operand.loadable and not operand.swapped
            and (block.stride == operand.itemsize or length <= 1)
            and (not dense or block.pitch == length * operand.itemsize or lines == 1)
        ):
            continue

        stream.data = stage.buffers[slot]
        stream.ahead += block.data - stream.data  # the array, not the buffer, is worth fetching
        stream.pitch = length * staged_itemsize(plan, slot)
        stream.format = staged_format(plan, slot)
        held = &stage.contents[slot]
        if slot < OUT and not (
            even and held.source == block.data and held.lines == lines and held.length == length
        ):
            transfer(plan, window, slot, stream.data)
            held.source = block.data if even else NULL
            held.lines, held.length = lines, length


cdef void write_back(
    const Tile* tile, const Plan* plan, const Window* window, unsigned slots, const Stage* stage
) noexcept nogil:
    cdef int slot
    for slot in range(OUT, OPERANDS):
        if slots >> slot & 1 and tile.streams[slot].data == stage.buffers[slot]:
            transfer(plan, window, slot, stage.buffers[slot])
