"""Copies and conversions for the engine's staging, compiled once per instruction set.

They are plain loops with constant strides and types, which the compiler vectorises.
"""

cimport cython
from libc.stdint cimport (
    INT64_MIN, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcpy

from .interface cimport (
    BFLOAT16, BOOLEAN, FLOAT16, FLOAT32, FLOAT64, SIGNED, Format, Grid, is_half, size_of,
)
from .square cimport Square
from .vector cimport (
    LANES, REGISTER_BYTES, Vec, load, load_bfloat16, load_float16, store, store_bfloat16,
    store_float16,
)


cdef extern from * nogil:
    uint16_t __builtin_bswap16(uint16_t)
    uint32_t __builtin_bswap32(uint32_t)
    uint64_t __builtin_bswap64(uint64_t)


cdef extern from "<simd/shuffle.h>" namespace "fastact" nogil:
    const Py_ssize_t SQUARE_BYTES
    void transpose_square[Item](Item, const char*, Py_ssize_t, char*, Py_ssize_t)


cdef enum:
    STACK = 4  # squares that span a cache line
    CHUNK = 64  # bytes that are copied at once
    BATCH = 512  # items that go through float32 at a time


ctypedef fused Word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline Word fetch(const Word* source, bint swapped) noexcept nogil:
    cdef Word word
    memcpy(&word, <const char*>source, sizeof(word))
    if Word is uint16_t:
        return __builtin_bswap16(word) if swapped else word
    elif Word is uint32_t:
        return __builtin_bswap32(word) if swapped else word
    else:
        return __builtin_bswap64(word) if swapped else word


cdef inline void copy_line(
    const Word* source, Py_ssize_t source_stride, char* target, Py_ssize_t target_stride,
    Py_ssize_t length, bint swapped,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Word word
    for i in range(length):
        word = fetch(<const Word*>(<const char*>source + i * source_stride), swapped)
        memcpy(target + i * target_stride, &word, sizeof(word))


cdef inline void copy_bytes(
    const char* source, char* target, Py_ssize_t size, int advance
) noexcept nogil:
    """Quicker than a call for short lines. Without `advance`, one chunk is repeated."""
    cdef Py_ssize_t chunk
    if advance and not CHUNK <= size <= 4 * CHUNK:
        memcpy(target, source, size)
        return
    for chunk in range((size - 1) // CHUNK):
        memcpy(target + chunk * CHUNK, source + advance * chunk * CHUNK, CHUNK)
    memcpy(target + size - CHUNK, source + advance * (size - CHUNK), CHUNK)


cdef inline void copy_squares(
    Word kind, Grid source, Grid target, Py_ssize_t lines, Py_ssize_t length, int stack
) noexcept nogil:
    """For grids of which one is adjacent along the lines and the other from line to line.

    Each step takes a stack of squares. At the edges, the last one overlaps its neighbour.
    """
    cdef Py_ssize_t size = sizeof(kind), side = SQUARE_BYTES // size, item, line = 0
    cdef Py_ssize_t source_side = source.pitch + source.stride - size
    cdef Py_ssize_t target_side = target.pitch + target.stride - size
    cdef const char* start
    cdef char* end
    while line < lines:
        line = min(line, lines - stack * side)
        item = 0
        while item < length:
            item = min(item, length - side)
            start = source.data + line * source.pitch + item * source.stride
            end = target.data + line * target.pitch + item * target.stride
            for _ in range(stack):
                transpose_square(kind, start, source_side, end, target_side)
                start += side * source.pitch
                end += side * target.pitch
            item += side
        line += stack * side


cdef inline void copy_wide_squares(
    Word kind, Grid source, Grid target, Py_ssize_t lines, Py_ssize_t length
) noexcept nogil:
    """Likewise, in squares of whole registers. There are enough lines for one; items are masked."""
    cdef Square[Word] square
    cdef Py_ssize_t size = sizeof(kind), item, count, line = 0
    cdef int k, side = REGISTER_BYTES // size
    cdef const char* start
    cdef char* end
    while line < lines:
        line = min(line, lines - side)
        item = 0
        while item < length:
            count = min(length - item, side)
            start = source.data + line * source.pitch + item * source.stride
            end = target.data + line * target.pitch + item * target.stride
            for k in range(side):
                if source.stride == size:
                    square.load_some(k, start + k * source.pitch, count)
                else:
                    square.load(k, start + min(k, count - 1) * source.stride)
            square.zip()
            for k in range(side):
                if source.stride != size:
                    square.store_some(k, end + k * target.pitch, count)
                elif k < count:
                    square.store(k, end + k * target.stride)
            item += side
        line += side


cdef inline void weave(
    Word kind, char* strands, Py_ssize_t pitch, char* woven, int ways, Py_ssize_t length, bint back
) noexcept nogil:
    """From lines that are too few for a square to one in which they take turns, or back."""
    cdef Py_ssize_t i, size = sizeof(kind)
    cdef int way
    for i in range(length):
        for way in range(ways):
            if back:
                memcpy(&kind, woven + (i * ways + way) * size, size)
                memcpy(strands + way * pitch + i * size, &kind, size)
            else:
                memcpy(&kind, strands + way * pitch + i * size, size)
                memcpy(woven + (i * ways + way) * size, &kind, size)


cdef inline bint weaves(
    Word kind, Grid source, Grid target, Py_ssize_t lines, Py_ssize_t length, int ways
) noexcept nogil:
    """Copies grids of that kind, and says whether these were."""
    cdef Py_ssize_t size = sizeof(kind)
    if lines != ways or size < 4:
        return False
    if source.stride == target.pitch == size and target.stride == ways * size:
        weave(kind, source.data, source.pitch, target.data, ways, length, False)
    elif target.stride == source.pitch == size and source.stride == ways * size:
        weave(kind, target.data, target.pitch, source.data, ways, length, True)
    else:
        return False
    return True


cdef inline Grid transposed(Grid grid) noexcept nogil:
    return Grid(grid.data, grid.stride, grid.pitch)


cdef inline void copy_words(
    Word kind, Grid source, Grid target, Py_ssize_t lines, Py_ssize_t length, bint swapped
) noexcept nogil:
    """Constant strides let the compiler vectorise the commonest cases."""
    cdef Py_ssize_t line, size = sizeof(kind)
    cdef const Word* start
    cdef char* end
    cdef char pattern[CHUNK]
    if not swapped and (
        weaves(kind, source, target, lines, length, 2)
        or weaves(kind, source, target, lines, length, 3)
    ):
        return
    if min(lines, length) * size >= SQUARE_BYTES and not swapped and (
        source.pitch == target.stride == size or source.stride == target.pitch == size
    ):
        # With the short side innermost, both grids are gone through once, in order.
        if length > lines:
            source, target, lines, length = transposed(source), transposed(target), length, lines
        if Word is uint32_t or Word is uint64_t:
            # Only AVX-512 mixes two whole registers in one instruction.
            if REGISTER_BYTES == 64 and lines * size >= 64 and length * size > SQUARE_BYTES:
                copy_wide_squares(kind, source, target, lines, length)
                return
        if lines * size >= STACK * SQUARE_BYTES:
            copy_squares(kind, source, target, lines, length, STACK)
        else:
            copy_squares(kind, source, target, lines, length, 1)
        return
    for line in range(lines):
        start = <const Word*>(source.data + line * source.pitch)
        end = target.data + line * target.pitch
        if swapped and source.stride == target.stride == size:
            copy_line(start, size, end, size, length, True)
        elif swapped:
            copy_line(start, source.stride, end, target.stride, length, True)
        elif target.stride != size:
            copy_line(start, source.stride, end, target.stride, length, False)
        elif source.stride == size:
            copy_bytes(<const char*>start, end, length * size, 1)
        elif source.stride == 0 and length * size >= CHUNK:
            copy_line(start, 0, pattern, size, CHUNK // size, False)
            copy_bytes(pattern, end, length * size, 0)
        elif source.stride == 0:
            copy_line(start, 0, end, size, length, False)
        elif source.stride == 2 * size:
            copy_line(start, 2 * size, end, size, length, False)
        else:
            copy_line(start, source.stride, end, size, length, False)


cdef void copy_items(
    Grid source, Grid target, Py_ssize_t lines, Py_ssize_t length, int itemsize, bint swapped
) noexcept nogil:
    """Change nothing but the byte order."""
    if source.pitch == length * source.stride and target.pitch == length * target.stride:
        lines, length = 1, lines * length
    if length < 8 and lines > length:
        source, target, lines, length = transposed(source), transposed(target), length, lines
    if itemsize == 4:
        copy_words(<uint32_t>0, source, target, lines, length, swapped)
    elif itemsize == 8:
        copy_words(<uint64_t>0, source, target, lines, length, swapped)
    elif itemsize == 2:
        copy_words(<uint16_t>0, source, target, lines, length, swapped)
    else:
        copy_words(<uint8_t>0, source, target, lines, length, False)


ctypedef fused Item:
    float
    double
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline Item item_at(Item kind, const char* source, Py_ssize_t index) noexcept nogil:
    memcpy(&kind, source + index * sizeof(kind), sizeof(kind))
    return kind


cdef inline void convert_from(
    Item kind, const char* source, bint truth, char* target, Format format, Py_ssize_t count
) noexcept nogil:
    """If `truth`, an item is a boolean: any byte but 0 is 1."""
    cdef Py_ssize_t i
    cdef Item item
    if format == FLOAT32:
        for i in range(count):
            item = item_at(kind, source, i)
            (<float*>target)[i] = min(item, <Item>1) if truth else item
    elif format == FLOAT64:
        for i in range(count):
            item = item_at(kind, source, i)
            (<double*>target)[i] = min(item, <Item>1) if truth else item
    elif format == BOOLEAN:
        for i in range(count):
            target[i] = item_at(kind, source, i) != 0
    else:
        for i in range(count):
            item = item_at(kind, source, i)
            if Item in cython.floating:
                (<int64_t*>target)[i] = whole_number(item)
            else:
                (<int64_t*>target)[i] = min(item, <Item>1) if truth else item


cdef inline int64_t whole_number(double value) noexcept nogil:
    """Anything else becomes an index that is never valid."""
    return <int64_t>value if -9e18 < value < 9e18 and value == <int64_t>value else INT64_MIN


cdef void convert_halves(
    const char* source, Format old, int itemsize, char* target, Format new, Py_ssize_t count
) noexcept nogil:
    """From or to 16-bit floats, by way of float32."""
    cdef float singles[BATCH]
    cdef Py_ssize_t batch, first, i, size, some
    cdef Vec value
    for batch in range((count + BATCH - 1) // BATCH):
        first = batch * BATCH
        size = min(count - first, <Py_ssize_t>BATCH)
        if not is_half(old):
            convert_items(source + first * itemsize, old, itemsize, <char*>singles, FLOAT32, size)
        i = 0
        while i < size:
            some = min(size - i, <Py_ssize_t>LANES)
            if old == FLOAT16:
                value = load_float16(source + 2 * (first + i), some)
            elif old == BFLOAT16:
                value = load_bfloat16(source + 2 * (first + i), some)
            else:
                value = load(<char*>&singles[i], some)
            if new == FLOAT16:
                store_float16(target + 2 * (first + i), value, some, False)
            elif new == BFLOAT16:
                store_bfloat16(target + 2 * (first + i), value, some, False)
            else:
                store(<char*>&singles[i], value, some, False)
            i += some
        if not is_half(new):
            convert_items(<char*>singles, FLOAT32, 4, target + first * size_of(new), new, size)


cdef void convert_items(
    const char* source, Format old, int itemsize, char* target, Format new, Py_ssize_t count
) noexcept nogil:
    """Adjacent items of any type, to floats, booleans or int64 indices."""
    if is_half(old) or is_half(new):
        convert_halves(source, old, itemsize, target, new, count)
    elif old == FLOAT64:
        convert_from[double](0, source, False, target, new, count)
    elif old == FLOAT32:
        convert_from[float](0, source, False, target, new, count)
    elif old == BOOLEAN:
        convert_from[uint8_t](0, source, True, target, new, count)
    elif old == SIGNED and itemsize == 8:
        convert_from[int64_t](0, source, False, target, new, count)
    elif old == SIGNED and itemsize == 4:
        convert_from[int32_t](0, source, False, target, new, count)
    elif old == SIGNED and itemsize == 2:
        convert_from[int16_t](0, source, False, target, new, count)
    elif old == SIGNED:
        convert_from[int8_t](0, source, False, target, new, count)
    elif itemsize == 8:
        convert_from[uint64_t](0, source, False, target, new, count)
    elif itemsize == 4:
        convert_from[uint32_t](0, source, False, target, new, count)
    elif itemsize == 2:
        convert_from[uint16_t](0, source, False, target, new, count)
    else:
        convert_from[uint8_t](0, source, False, target, new, count)


COPY, CONVERT = <size_t><void*>copy_items, <size_t><void*>convert_items
