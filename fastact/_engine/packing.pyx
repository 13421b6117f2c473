"""Copies short groups into the lanes of a panel, and back. No byte outside a group is touched."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """


cdef extern from "<simd/shuffle.h>" namespace "fastact" nogil:
    enum:
        SQUARE_BYTES
    void transpose_square[Item](Item, const char*, Py_ssize_t, char*, Py_ssize_t)


ctypedef fused Word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline void move(char* own, char* packed, size_t size, bint back) noexcept nogil:
    if back:
        memcpy(own, packed, size)
    else:
        memcpy(packed, own, size)


cdef inline void move_items(
    Source source, Py_ssize_t shift, Slots slots, char* buffer, Py_ssize_t pitch, size_t size,
    bint back,
) noexcept nogil:
    """At each position of each slot, `size` adjacent bytes that lie `shift` from its first row."""
    cdef Py_ssize_t k, line, step = slots.width * source.itemsize
    cdef Slot slot
    cdef char* own
    for k in range(slots.count):
        slot = slots.slot[k]
        own = source.strips[slot.strip] + shift
        if source.per_group:
            move(own + slot.group * source.stride, buffer, size, back)
        else:
            own += slot.start * source.stride
            for line in range(slot.size):
                move(own + line * source.stride, buffer + line * pitch, size, back)
        buffer += step


cdef inline void move_square(
    Word kind, char** own, Py_ssize_t line, char* buffer, Py_ssize_t pitch, bint back
) noexcept nogil:
    cdef char square[SQUARE_BYTES * SQUARE_BYTES]  # the compiler keeps it in registers
    cdef size_t k
    if back:
        transpose_square(kind, buffer + line * pitch, pitch, square, SQUARE_BYTES)
    for k in range(SQUARE_BYTES // sizeof(kind)):
        move(own[k] + line * sizeof(kind), square + k * SQUARE_BYTES, SQUARE_BYTES, back)
    if not back:
        transpose_square(kind, square, SQUARE_BYTES, buffer + line * pitch, pitch)


cdef inline void move_squares(
    Word kind, Source source, Slots slots, char* buffer, Py_ssize_t pitch, bint back
) noexcept nogil:
    """For groups whose items are adjacent. Neighbours are of much the same size.

    Squares cover the lines that they all have, and the last one overlaps the one before.
    """
    cdef Py_ssize_t size = sizeof(kind), side = SQUARE_BYTES // size, shared, line, k
    cdef char* own[SQUARE_BYTES]
    while slots.count >= side:
        shared = slots.slot[side - 1].size
        for k in range(side):
            own[k] = source.strips[slots.slot[k].strip] + slots.slot[k].start * size
        line = 0
        if shared >= side:
            while line < shared - side:
                move_square(kind, own, line, buffer, pitch, back)
                line += side
            move_square(kind, own, shared - side, buffer, pitch, back)
        else:
            for line in range(shared):
                for k in range(side):
                    move(own[k] + line * size, buffer + line * pitch + k * size, size, back)
        if slots.slot[0].size > shared:
            for k in range(side - 1):
                for line in range(shared, slots.slot[k].size):
                    move(own[k] + line * size, buffer + line * pitch + k * size, size, back)
        slots.slot += side
        slots.count -= side
        buffer += SQUARE_BYTES
    move_items(source, 0, slots, buffer, pitch, size, back)


cdef inline void move_slots(
    const Source* source, Slots slots, char* buffer, Py_ssize_t pitch, bint back
) noexcept nogil:
    cdef Py_ssize_t size = source.itemsize
    if slots.width == 1 and source.stride == size and not source.per_group:
        if size == 4:
            move_squares(<uint32_t>0, source[0], slots, buffer, pitch, back)
        elif size == 8:
            move_squares(<uint64_t>0, source[0], slots, buffer, pitch, back)
        elif size == 2:
            move_squares(<uint16_t>0, source[0], slots, buffer, pitch, back)
        else:
            move_squares(<uint8_t>0, source[0], slots, buffer, pitch, back)
        return
    cdef Py_ssize_t row = 0, rows = min(slots.width, 64 // size) if source.row_stride == size else 1
    cdef Py_ssize_t shift
    size *= rows
    while row < slots.width:
        shift = row * source.row_stride
        # A constant size turns each copy into a few instructions.
        if size == 64:
            move_items(source[0], shift, slots, buffer, pitch, 64, back)
        elif size == 32:
            move_items(source[0], shift, slots, buffer, pitch, 32, back)
        elif size == 16:
            move_items(source[0], shift, slots, buffer, pitch, 16, back)
        elif size == 8:
            move_items(source[0], shift, slots, buffer, pitch, 8, back)
        elif size == 4:
            move_items(source[0], shift, slots, buffer, pitch, 4, back)
        elif size == 2:
            move_items(source[0], shift, slots, buffer, pitch, 2, back)
        else:
            move_items(source[0], shift, slots, buffer, pitch, 1, back)
        row += rows
        buffer += size


cdef void pack(const Source* source, Slots slots, char* buffer, Py_ssize_t pitch) noexcept nogil:
    move_slots(source, slots, buffer, pitch, False)


cdef void unpack(const Source* source, Slots slots, char* buffer, Py_ssize_t pitch) noexcept nogil:
    move_slots(source, slots, buffer, pitch, True)


cdef inline void pad_words(
    Word word, Slots slots, char* buffer, Py_ssize_t pitch, const char* item
) noexcept nogil:
    cdef Py_ssize_t line, lane, longer = slots.count, lanes = slots.count * slots.width
    memcpy(&word, item, sizeof(word))
    for line in range(slots.slot[longer - 1].size, max(slots.slot[0].size, 1)):
        while longer and slots.slot[longer - 1].size <= line:
            longer -= 1
        for lane in range(longer * slots.width, lanes):
            (<Word*>(buffer + line * pitch))[lane] = word


cdef void pad(
    Slots slots, char* buffer, Py_ssize_t pitch, const char* item, int itemsize
) noexcept nogil:
    """Fill each group up to the longest. A panel of empty groups gets one line."""
    if itemsize == 4:
        pad_words(<uint32_t>0, slots, buffer, pitch, item)
    elif itemsize == 8:
        pad_words(<uint64_t>0, slots, buffer, pitch, item)
    elif itemsize == 2:
        pad_words(<uint16_t>0, slots, buffer, pitch, item)
    else:
        pad_words(<uint8_t>0, slots, buffer, pitch, item)
