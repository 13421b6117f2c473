"""Presents a window of each array to a kernel: where it lies if possible, else in a buffer."""

from .._kernels.interface cimport SIGNED, Convert, Copy, Format, Grid, Stream, size_of
from .floats cimport FLUSH_NOTHING, FloatState, enter_kernels, leave_kernels
from .plan cimport MAY_REPEAT, WRITTEN, Array, Axis, real_format

from .builds import table

cdef Copy copy = <Copy><void*><size_t>table("copy", 32).COPY
cdef Convert convert = <Convert><void*><size_t>table("copy", 32).CONVERT


cdef enum:
    SKEW = 5 * ALIGNMENT  # so that the same place in each buffer falls in a different cache set
    LONG_LINE = 64  # items that repay a conversion of their own


cdef inline size_t buffer_bytes(Py_ssize_t items, int itemsize) noexcept:
    return (items * itemsize & -ALIGNMENT) + SKEW


cdef inline bint is_converted(const Array* array) noexcept nogil:
    return array.format != array.seen or array.itemsize != size_of(array.seen)


cdef size_t lay_out(Stage* stage, char* room, const Plan* plan, Py_ssize_t items) noexcept:
    cdef size_t used = buffer_bytes(items, plan.kernel.itemsize) if plan.scratch else 0
    cdef int place, widest = 0
    stage.scratch = room
    for place in range(plan.count):
        stage.buffers[place] = room + used
        stage.contents[place].source = NULL
        used += buffer_bytes(items, max(size_of(plan.arrays[place].seen), plan.kernel.itemsize))
        if not plan.arrays[place].readable or plan.arrays[place].use & MAY_REPEAT:
            widest = max(widest, plan.arrays[place].itemsize)
    stage.unconverted = room + used
    return used + buffer_bytes(items, widest)


cdef size_t stages_bytes(const Plan* plan, Py_ssize_t tile_items, int count) noexcept:
    """Tiles are bounded, so this does not grow with the arrays."""
    cdef Stage trial
    cdef size_t each = sizeof(Stage) + lay_out(&trial, <char*>&trial, plan, tile_items)
    return count * each + 2 * ALIGNMENT


cdef Stage* lay_out_stages(char* room, const Plan* plan, Py_ssize_t tile_items, int count) noexcept:
    cdef Stage* stages = <Stage*>aligned(room)
    cdef int worker
    room = aligned(<char*>(stages + count))
    for worker in range(count):
        room += lay_out(&stages[worker], room, plan, tile_items)
    return stages


# The first items of a span, in one array: `strands` evenly spaced runs that take turns.
cdef struct Run:
    Py_ssize_t offset, count, stride
    Py_ssize_t strands, strand_stride


cdef inline Run first_run(Span span, int place) noexcept nogil:
    cdef Py_ssize_t stride = span.axes.axis.strides[place] if span.axes != NULL else 0
    cdef Run run = Run(span.start * stride, span.count, stride, 1, 0)
    return run if span.axes == NULL or span.axes.count == 1 else cut_short(run, span, place)


cdef Run cut_short(Run run, Span span, int place) noexcept nogil:
    """For a span of several axes."""
    cdef const Axis* axis = span.axes.axis
    # The fastest axes may be as one for this array, though not for all.
    cdef Py_ssize_t size = axis[0].size
    cdef int k = 1
    while k < span.axes.count and axis[k].strides[place] == run.stride * size:
        size *= axis[k].size
        k += 1
    if k == span.axes.count:
        return run
    cdef Py_ssize_t along = span.start % size, index = span.start // size
    cdef Py_ssize_t repeats = min(span.count // size, axis[k].size - index % axis[k].size)
    run.offset, run.count = along * run.stride, min(span.count, size - along)
    if along == 0 and repeats > size:  # then the next axis gives longer runs
        run = Run(0, repeats, axis[k].strides[place], size, run.stride)
    for k in range(k, span.axes.count - 1):
        run.offset += index % axis[k].size * axis[k].strides[place]
        index //= axis[k].size
    run.offset += index * axis[span.axes.count - 1].strides[place]
    return run


cdef inline Span rest_of(Span span, Py_ssize_t done) noexcept nogil:
    return Span(span.axes, span.start + done, span.count - done)


cdef void transfer(
    const Array* array, int place, Span lines, Span items, char* buffer
) noexcept nogil:
    """Copy an input's items to a buffer, or an output's back."""
    cdef Py_ssize_t size = array.itemsize, pitch = items.count * size, lines_done = 0, items_done
    cdef Py_ssize_t line, item
    cdef Run down, along
    cdef Grid own, packed
    while lines_done < lines.count:
        down = first_run(rest_of(lines, lines_done), place)
        items_done = 0
        while items_done < items.count:
            along = first_run(rest_of(items, items_done), place)
            own = Grid(NULL, down.stride, along.stride)
            packed = Grid(NULL, down.strands * pitch, along.strands * size)
            for line in range(down.strands):
                for item in range(along.strands):
                    own.data = array.data + down.offset + line * down.strand_stride
                    own.data += along.offset + item * along.strand_stride
                    packed.data = buffer + (lines_done + line) * pitch + (items_done + item) * size
                    if array.use & WRITTEN:
                        copy(packed, own, down.count, along.count, size, array.swapped)
                    else:
                        copy(own, packed, down.count, along.count, size, array.swapped)
            items_done += along.count * along.strands
        lines_done += down.count * down.strands


cdef void fill(
    const Array* array, int place, Span lines, Span items, Grid own, Format format, Stage* stage
) noexcept nogil:
    """Put an input's items in its buffer. `own.data` is NULL if they are not evenly spaced."""
    cdef char* buffer = stage.buffers[place]
    cdef Contents* held = &stage.contents[place]
    if held.source == own.data != NULL and held.lines == lines.count and held.length == items.count:
        return
    held[0] = Contents(own.data, lines.count, items.count)
    if format == array.seen and not is_converted(array):
        transfer(array, place, lines, items, buffer)
        return
    cdef Py_ssize_t line, count = 1, length = lines.count * items.count
    if array.swapped or own.data == NULL or own.stride != array.itemsize:
        own.data = NULL
    elif lines.count > 1 and own.pitch != items.count * array.itemsize:
        count, length = lines.count, items.count
    if own.data == NULL or count > 1 and length < LONG_LINE:
        transfer(array, place, lines, items, stage.unconverted)
        own.data, count, length = stage.unconverted, 1, lines.count * items.count
    cdef FloatState state = enter_kernels(FLUSH_NOTHING)  # a subnormal may become a normal number
    for line in range(count):
        convert(
            own.data + line * own.pitch, array.format, array.itemsize,
            buffer + line * length * size_of(format), format, length,
        )
    leave_kernels(state)


cdef unsigned present(
    Tile* tile, const Plan* plan, const Window* window, Stage* stage
) noexcept nogil:
    """Point the tile's streams at the window. Returns the outputs that must be written back."""
    cdef Py_ssize_t lines = window.lines.count, length = window.items.count
    cdef unsigned staged = 0, formats = 0
    cdef const Array* array
    cdef Stream* stream
    cdef Span items
    cdef Run down, along
    cdef Grid own
    cdef bint even, in_place
    cdef int place
    for place in range(plan.count):
        array = &plan.arrays[place]
        if not window.arrays >> place & tile.present >> array.stream & 1:  # a kernel may hide one
            continue
        items = window.items
        down, along = first_run(window.lines, place), first_run(items, place)
        own = Grid(array.data + down.offset + along.offset, down.stride, along.stride)
        even = down.count == lines and along.count == length
        stream = &tile.streams[array.stream]
        stream[0] = Stream(own.data, own.pitch, plan.ahead[place], array.seen, False)
        if array.use & MAY_REPEAT and along.count == length and own.stride == 0:
            stream.repeated = not window.dense
        if stream.repeated:
            stream.format, items.count = real_format(plan), 1
            in_place = array.format == stream.format
        else:
            in_place = (own.stride == array.itemsize or length <= 1) and (
                not window.dense or own.pitch == length * array.itemsize or lines == 1
            )
        if array.seen == SIGNED and (<size_t>own.data | own.pitch) % 8:
            in_place = False  # kernels read indices one at a time
        if not (in_place and even and array.readable):
            stream.data = stage.buffers[place]
            stream.ahead += own.data - stream.data  # the array, not the buffer, is worth fetching
            stream.pitch = items.count * size_of(stream.format)
            own.data = own.data if even else NULL
            if array.use & WRITTEN:
                staged |= 1 << place
            else:
                fill(array, place, window.lines, items, own, stream.format, stage)
        formats |= format_bit(tile, array.stream)
    tile.loop = choose_loop(plan, formats)
    return staged


cdef void write_back(
    const Plan* plan, const Window* window, unsigned staged, Stage* stage
) noexcept nogil:
    cdef int place
    for place in range(plan.count):
        if staged >> place & 1:
            transfer(&plan.arrays[place], place, window.lines, window.items, stage.buffers[place])
