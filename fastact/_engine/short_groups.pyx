"""Takes a piece's short groups through a row kernel, packed side by side with a lane for each."""

from libc.string cimport memset

from .._kernels.interface cimport (
    FLOAT64, SCRATCH, Convert, Copy, Grid, Panel, RowKernel, Stream, Tile, size_of,
)
from .._kernels.slots cimport LONG, SPARE_SLOTS, Move, Pad, Slots
from .caching cimport PREFETCH_ROWS_BYTES
from .floats cimport FLUSH_NOTHING, FloatState, enter_kernels, leave_kernels
from .groups cimport is_per_group, start_of, stride_of
from .jobs cimport start_tile
from .plan cimport MAY_REPEAT, WRITTEN, Array, Axes, real_format, runs_of
from .staging cimport ALIGNMENT, choose_loop, format_bit

from .builds import table

cdef Copy copy = <Copy><void*><size_t>table("copy", 32).COPY
cdef Convert convert = <Convert><void*><size_t>table("copy", 32).CONVERT
cdef Move pack = <Move><void*><size_t>table("pack", 32).PACK
cdef Move unpack = <Move><void*><size_t>table("pack", 32).UNPACK
cdef Pad pad = <Pad><void*><size_t>table("pack", 32).PAD


cdef extern from * nogil:
    """
    // GCC deletes a loop that does nothing but prefetch.
    static inline void prefetch(const char* line) {
        __builtin_prefetch(line, 0, 2);
        __asm__ volatile("");
    }
    """
    void prefetch(const char*)


cdef bint is_constant(const Plan* plan, const Groups* groups, int place) noexcept:
    cdef const Array* array = &plan.arrays[place]
    cdef int k
    for k in range(plan.others.count):
        if plan.others.axis[k].strides[place]:
            return False
    return stride_of(plan, groups, place) == 0 and (
        array.use & MAY_REPEAT and array.readable and array.seen == real_format(plan)
    )


cdef void prepare_packing(Packing* packing, Py_ssize_t band_rows) noexcept:
    cdef const Plan* plan = packing.plan
    cdef const Groups* groups = packing.groups
    cdef const Array* array
    cdef Py_ssize_t items = plan.within.size * plan.others.size
    cdef int place
    packing.constant_arrays = packing.fetched_arrays = 0
    for place in range(plan.count):
        array = &plan.arrays[place]
        if is_per_group(plan, place):
            packing.constant_arrays |= is_constant(plan, groups, place) << place
            continue
        if stride_of(plan, groups, place) == band_rows * array.itemsize:
            packing.fetched_arrays |= (items * array.itemsize >= PREFETCH_ROWS_BYTES) << place
        if not array.use & WRITTEN:
            convert(
                <const char*>&groups.paddings[array.stream], FLOAT64, 8,
                packing.paddings[place], array.seen, 1,
            )


cdef inline Py_ssize_t offset_of_row(const Axes* axes, Py_ssize_t row, int place) noexcept nogil:
    cdef Py_ssize_t offset = 0
    cdef int k
    for k in range(axes.count - 1):
        offset += row % axes.axis[k].size * axes.axis[k].strides[place]
        row //= axes.axis[k].size
    return offset + row * axes.axis[axes.count - 1].strides[place]


cdef void find_sources(const Packing* packing, const Piece* piece, Sources* sources) noexcept nogil:
    cdef const Plan* plan = packing.plan
    cdef Py_ssize_t strip, row
    cdef char* start
    cdef int place
    for place in range(plan.count):
        sources.arrays[place] = Source(
            &sources.strips[place][0], stride_of(plan, packing.groups, place),
            plan.others.axis.strides[place], plan.arrays[place].itemsize, is_per_group(plan, place),
        )
        start = start_of(plan, packing.groups, place, piece.groups.first)
        for strip in range(piece.strips.last - piece.strips.first):
            row = (piece.strips.first + strip) * packing.width
            sources.strips[place][strip] = start + offset_of_row(&plan.others, row, place)


cdef void repeat_slots(Slot* slots, Py_ssize_t count, Py_ssize_t strips) noexcept nogil:
    """Once for each strip, and add the spare ones."""
    cdef Py_ssize_t k, strip
    for k in reversed(range(count if strips > 1 else 0)):
        for strip in reversed(range(strips)):
            slots[k * strips + strip] = slots[k]
            slots[k * strips + strip].strip = strip
    memset(slots + count * strips, 0, SPARE_SLOTS * sizeof(Slot))


cdef void start_panel(const Packing* packing, Panel* panel, const Stage* stage) noexcept nogil:
    """Point its streams at the buffers."""
    cdef const Plan* plan = packing.plan
    cdef Tile* tile = &panel.tile
    cdef const Array* array
    cdef unsigned formats = 0
    cdef int place
    memset(panel, 0, sizeof(Panel))
    start_tile(tile, plan)
    tile.across = True
    tile.streams[<int>SCRATCH] = Stream(
        stage.scratch, plan.kernel.lanes * plan.kernel.itemsize, 0, real_format(plan), False
    )
    for place in range(plan.count):
        array = &plan.arrays[place]
        if packing.constant_arrays >> place & 1:
            tile.streams[array.stream] = Stream(array.data, 0, 0, array.seen, True)
        else:
            tile.streams[array.stream] = Stream(
                stage.buffers[place], plan.kernel.lanes * size_of(array.seen), 0, array.seen, False
            )
        if not is_per_group(plan, place):
            formats |= format_bit(tile, array.stream)
    tile.loop = choose_loop(plan, formats)


cdef inline Py_ssize_t packed_items(const Source* source, const Slots* slots) noexcept nogil:
    return slots.lanes * (1 if source.per_group else slots.slot.size)


cdef void swap_bytes(const Source* source, const Slots* slots, char* buffer) noexcept nogil:
    cdef Grid grid = Grid(buffer, 0, source.itemsize)
    copy(grid, grid, 1, packed_items(source, slots), source.itemsize, True)


cdef void pack_converted(
    const Array* array, const Source* source, const Slots* slots, char* buffer, char* unconverted
) noexcept nogil:
    pack(source, slots, unconverted)
    if array.swapped:
        swap_bytes(source, slots, unconverted)
    cdef Py_ssize_t items = packed_items(source, slots)
    cdef FloatState state = enter_kernels(FLUSH_NOTHING)  # a subnormal may become a normal number
    convert(unconverted, array.format, array.itemsize, buffer, array.seen, items)
    leave_kernels(state)


cdef inline void run_panel(
    const Packing* packing, const Source* sources, Stage* stage, Panel* panel, const Slots* slots
) noexcept nogil:
    cdef const Plan* plan = packing.plan
    cdef Py_ssize_t lines = max(slots.slot.size, 1)
    cdef const Array* array
    cdef char* buffer
    cdef int place
    for place in range(plan.count):
        array = &plan.arrays[place]
        buffer = stage.buffers[place]
        if array.use & WRITTEN or packing.constant_arrays >> place & 1:
            continue
        if array.readable:
            pack(sources + place, slots, buffer)
        else:
            pack_converted(array, sources + place, slots, buffer, stage.unconverted)
        if slots.slot[slots.count - 1].size < lines and not sources[place].per_group:
            pad(slots, buffer, packing.paddings[place], size_of(array.seen))
    panel.row_length = panel.tile.lines = lines
    panel.rows = panel.tile.length = slots.count * slots.width
    (<RowKernel>plan.kernel.run)(panel)
    for place in range(plan.count):
        if plan.arrays[place].use & WRITTEN:
            if plan.arrays[place].swapped:
                swap_bytes(sources + place, slots, stage.buffers[place])
            unpack(sources + place, slots, stage.buffers[place])


cdef inline void fetch(
    const Packing* packing, const Source* sources, Py_ssize_t position, Py_ssize_t count
) noexcept nogil:
    cdef const char* start
    cdef Py_ssize_t line
    cdef int place
    for place in range(packing.plan.count):
        if packing.fetched_arrays >> place & 1:
            start = sources[place].strips[0] + position * sources[place].stride
            for line in range(count * sources[place].stride // ALIGNMENT + 1):
                prefetch(start + line * ALIGNMENT)


cdef void run_short_groups(
    const Packing* packing, const Piece* piece, Sources* sources, Stage* stage
) noexcept nogil:
    cdef Py_ssize_t lanes = packing.plan.kernel.lanes
    cdef Py_ssize_t strips = piece.strips.last - piece.strips.first, left = piece.count * strips
    cdef Slots slots = Slots(piece.slots, lanes // packing.width, packing.width, lanes, strips)
    # No CPU foresees the order of sorted groups, so each panel fetches a part of the next piece.
    cdef const Py_ssize_t* offsets = packing.groups.offsets
    cdef Py_ssize_t ahead = offsets[piece.groups.last] - offsets[piece.groups.first]
    cdef Py_ssize_t part = min(runs_of(ahead, runs_of(left, slots.count)), LONG * slots.count)
    cdef Panel panel
    find_sources(packing, piece, sources)
    repeat_slots(piece.slots, piece.count, strips)
    start_panel(packing, &panel, stage)
    while left > 0:
        slots.count = min(slots.count, left)
        if packing.fetched_arrays:
            fetch(packing, sources.arrays, ahead, part)
        run_panel(packing, sources.arrays, stage, &panel, &slots)
        slots.slot += slots.count
        left -= slots.count
        ahead += part
