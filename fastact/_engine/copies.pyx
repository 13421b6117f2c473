"""Strided copies between an operand and a staging buffer."""

cimport cython
from libc.math cimport INFINITY, NAN, ldexp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .._kernels.interface cimport BFLOAT16, BOOLEAN, FLOAT16, FLOAT32, FLOAT64, SIGNED


cdef extern from * nogil:
    uint64_t __builtin_bswap64(uint64_t)


cdef extern from "<simd/shuffle.h>" namespace "fastact" nogil:
    const Py_ssize_t SQUARE_BYTES
    void transpose_square[Item](Item, const char*, Py_ssize_t, char*, Py_ssize_t)


cdef enum:
    STACK = 4  # squares that span a cache line


ctypedef fused Word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline Word fetch(const Word* source, bint swapped) noexcept nogil:
    cdef Word word
    memcpy(&word, <const char*>source, sizeof(word))
    return __builtin_bswap64(word) >> (64 - 8 * sizeof(word)) if swapped else word


cdef inline void copy_line(
    const Word* source, Py_ssize_t source_stride, char* target, Py_ssize_t target_stride,
    Py_ssize_t length, bint swapped,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Word word
    for i in range(length):
        word = fetch(<const Word*>(<const char*>source + i * source_stride), swapped)
        memcpy(target + i * target_stride, &word, sizeof(word))


cdef inline void copy_squares(
    Word kind, Block source, Block target, Py_ssize_t lines, Py_ssize_t length, int stack
) noexcept nogil:
    """For blocks of which one is adjacent along the lines and the other from line to line.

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


cdef inline Block transposed(Block block) noexcept nogil:
    return Block(block.data, block.stride, block.pitch)


cdef inline void copy_words(
    Word kind, Block source, Block target, Py_ssize_t lines, Py_ssize_t length, bint swapped
) noexcept nogil:
    """Constant strides let the compiler vectorise the commonest cases."""
    cdef Py_ssize_t line, size = sizeof(kind)
    cdef const Word* start
    cdef char* end
    if min(lines, length) * size >= SQUARE_BYTES and not swapped and (
        source.pitch == target.stride == size or source.stride == target.pitch == size
    ):
        # With the short side innermost, both blocks are gone through once, in order.
        if length > lines:
            source, target, lines, length = transposed(source), transposed(target), length, lines
        if lines * size >= STACK * SQUARE_BYTES:
            copy_squares(kind, source, target, lines, length, STACK)
        else:
            copy_squares(kind, source, target, lines, length, 1)
        return
    for line in range(lines):
        start = <const Word*>(source.data + line * source.pitch)
        end = target.data + line * target.pitch
        if swapped:
            copy_line(start, source.stride, end, target.stride, length, True)
        elif target.stride != size:
            copy_line(start, source.stride, end, target.stride, length, False)
        elif source.stride == size:
            memcpy(end, start, length * size)
        elif source.stride == 0:
            copy_line(start, 0, end, size, length, False)
        elif source.stride == 2 * size:
            copy_line(start, 2 * size, end, size, length, False)
        else:
            copy_line(start, source.stride, end, size, length, False)


cdef void copy_items(
    Block source, Block target, Py_ssize_t lines, Py_ssize_t length, const Operand* operand
) noexcept nogil:
    """Copy in either direction, changing nothing but the byte order."""
    if length < 8 and lines > length:
        source, target, lines, length = transposed(source), transposed(target), length, lines
    if operand.itemsize == 4:
        copy_words(<uint32_t>0, source, target, lines, length, operand.swapped)
    elif operand.itemsize == 8:
        copy_words(<uint64_t>0, source, target, lines, length, operand.swapped)
    elif operand.itemsize == 2:
        copy_words(<uint16_t>0, source, target, lines, length, operand.swapped)
    else:
        copy_words(<uint8_t>0, source, target, lines, length, False)


cdef inline double from_float16(uint16_t bits) noexcept nogil:
    cdef int exponent = bits >> 10 & 31, fraction = bits & 1023
    cdef double size = ldexp(fraction + (1024 if exponent else 0), max(exponent, 1) - 25)
    if exponent == 31:
        size = NAN if fraction else INFINITY
    return -size if bits >> 15 else size


cdef inline void convert_line(
    const Word* source, Py_ssize_t stride, cython.floating* target, Py_ssize_t length,
    int format, bint swapped,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Word word
    cdef uint32_t single_bits
    cdef float single
    cdef double double_
    cdef int spare_bits = 64 - 8 * sizeof(word)
    for i in range(length):
        word = fetch(<const Word*>(<const char*>source + i * stride), swapped)
        if Word is uint64_t and format == FLOAT64:
            memcpy(&double_, &word, 8)
            target[i] = double_
        elif format == FLOAT32 or format == BFLOAT16:
            single_bits = <uint32_t>word << (16 if format == BFLOAT16 else 0)
            memcpy(&single, &single_bits, 4)
            target[i] = single
        elif format == FLOAT16:
            target[i] = from_float16(word)
        elif format == BOOLEAN:
            target[i] = word != 0
        elif format == SIGNED:
            target[i] = <int64_t>(<uint64_t>word << spare_bits) >> spare_bits
        else:
            target[i] = word


cdef inline void convert_to(
    cython.floating* target, const char* source, Py_ssize_t stride, Py_ssize_t length,
    const Operand* operand,
) noexcept nogil:
    cdef int format = operand.format
    cdef bint swapped = operand.swapped
    if operand.itemsize == 8:
        convert_line(<const uint64_t*>source, stride, target, length, format, swapped)
    elif operand.itemsize == 4:
        convert_line(<const uint32_t*>source, stride, target, length, format, swapped)
    elif operand.itemsize == 2:
        convert_line(<const uint16_t*>source, stride, target, length, format, swapped)
    else:
        convert_line(<const uint8_t*>source, stride, target, length, format, False)


cdef void convert_items(
    Block source, Block target, Py_ssize_t lines, Py_ssize_t length, const Operand* operand,
    int itemsize,
) noexcept nogil:
    """Convert any real numbers to adjacent floats of the given size."""
    cdef Py_ssize_t line
    cdef const char* start
    cdef char* end
    for line in range(lines):
        start = source.data + line * source.pitch
        end = target.data + line * target.pitch
        if itemsize == 4:
            convert_to(<float*>end, start, source.stride, length, operand)
        else:
            convert_to(<double*>end, start, source.stride, length, operand)
