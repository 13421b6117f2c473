"""Copies short groups into the lanes of a panel, and back. Compiled once per instruction set.

No byte outside a group is touched.
"""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .sizes cimport sort_by_size, survey
from .slots cimport Slot, Slots, Source
from .square cimport Square
from .vector cimport REGISTER_BYTES


ctypedef fused Word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


ctypedef fused Wide:
    uint32_t
    uint64_t


cdef enum Fit:  # of groups to a square
    WHOLE  # all go on to its last line
    RAGGED
    ALIKE  # all lie within it, and have one size and strip


cdef inline void move(char* own, char* packed, size_t size, bint back) noexcept nogil:
    if back:
        memcpy(own, packed, size)
    else:
        memcpy(packed, own, size)


cdef inline void move_items(
    Source source, Py_ssize_t shift, Slots slots, char* buffer, size_t size, bint back
) noexcept nogil:
    """At each position of each slot, `size` adjacent bytes that lie `shift` from its first row."""
    cdef Py_ssize_t k, line, pitch = slots.lanes * source.itemsize
    cdef const Slot* slot
    cdef char* own
    for k in range(slots.count):
        slot = slots.slot + k
        own = source.strips[slot.strip] + shift
        if source.per_group:
            move(own + slot.group * source.stride, buffer, size, back)
        else:
            own += slot.start * source.stride
            for line in range(slot.size):
                move(own + line * source.stride, buffer + line * pitch, size, back)
        buffer += slots.width * source.itemsize


cdef inline void move_square(
    Wide kind, char** strips, const Slot* slot, Py_ssize_t first, int lines, Fit fit,
    char* buffer, Py_ssize_t pitch, bint back,
) noexcept nogil:
    """So many lines from the first on, of as many slots as a register has lanes."""
    cdef Square[Wide] square
    cdef int k, side = REGISTER_BYTES // sizeof(kind)
    cdef Py_ssize_t count = slot.size
    cdef char* strip = strips[0]
    cdef char* own
    if back:
        for k in range(side):
            if k < lines:
                square.load(k, buffer + (first + k) * pitch)
            else:
                square.clear(k)
        square.unzip()
    for k in range(side):
        if fit != ALIKE:
            strip, count = strips[slot[k].strip], max(slot[k].size - first, 0)
        own = strip + (slot[k].start + first) * sizeof(kind)
        if fit == WHOLE and back:
            square.store(k, own)
        elif fit == WHOLE:
            square.load(k, own)
        elif back:
            square.store_some(k, own, count)
        else:
            square.load_some(k, own, count)
    if not back:
        square.zip()
        for k in range(lines):
            square.store(k, buffer + (first + k) * pitch)


cdef inline void move_rest(
    Wide kind, char** strips, const Slot* slot, Py_ssize_t line, Fit fit, char* buffer,
    Py_ssize_t pitch, bint back,
) noexcept nogil:
    """At most a square, in which some groups end."""
    cdef int side = REGISTER_BYTES // sizeof(kind)
    cdef Py_ssize_t lines = slot.size - line
    if lines <= side // 4:
        move_square(kind, strips, slot, line, side // 4, fit, buffer, pitch, back)
    elif lines <= side // 2:
        move_square(kind, strips, slot, line, side // 2, fit, buffer, pitch, back)
    elif lines <= 3 * side // 4:
        move_square(kind, strips, slot, line, 3 * side // 4, fit, buffer, pitch, back)
    else:
        move_square(kind, strips, slot, line, side, fit, buffer, pitch, back)


cdef inline void move_squares(
    Wide kind, char** strips, Slots slots, char* buffer, bint back
) noexcept nogil:
    """For groups whose items are adjacent. Lines past a group's end may be overwritten."""
    cdef Py_ssize_t size = sizeof(kind), side = REGISTER_BYTES // size, pitch = slots.lanes * size
    cdef Py_ssize_t line, k, rest
    cdef const Slot* slot = slots.slot
    cdef char* own
    while slot < slots.slot + slots.count:
        line = 0
        while line + side <= slot[side - 1].size:
            move_square(kind, strips, slot, line, side, WHOLE, buffer, pitch, back)
            line += side
        if REGISTER_BYTES == 16:  # these have no masked loads
            for k in range(side):
                own = strips[slot[k].strip] + slot[k].start * size
                for rest in range(line, slot[k].size):
                    move(own + rest * size, buffer + rest * pitch + k * size, size, back)
        elif slot.size == slot[side - 1].size < side and slots.strips == 1:
            move_rest(kind, strips, slot, 0, ALIKE, buffer, pitch, back)
        else:
            while line < slot.size:
                move_rest(kind, strips, slot, line, RAGGED, buffer, pitch, back)
                line += side
        slot += side
        buffer += REGISTER_BYTES


cdef inline void move_slots(Source source, Slots slots, char* buffer, bint back) noexcept nogil:
    cdef Py_ssize_t size = source.itemsize
    if slots.width == 1 and source.stride == size >= 4 and not source.per_group:
        if size == 4:
            move_squares(<uint32_t>0, source.strips, slots, buffer, back)
        else:
            move_squares(<uint64_t>0, source.strips, slots, buffer, back)
        return
    cdef Py_ssize_t shift = 0, step = source.row_stride
    cdef const char* end = buffer + slots.width * size
    if source.row_stride == size:
        step = size = min(slots.width * size, 64)
    while buffer < end:
        # A constant size turns each copy into a few instructions.
        if size == 64:
            move_items(source, shift, slots, buffer, 64, back)
        elif size == 32:
            move_items(source, shift, slots, buffer, 32, back)
        elif size == 16:
            move_items(source, shift, slots, buffer, 16, back)
        elif size == 8:
            move_items(source, shift, slots, buffer, 8, back)
        elif size == 4:
            move_items(source, shift, slots, buffer, 4, back)
        elif size == 2:
            move_items(source, shift, slots, buffer, 2, back)
        else:
            move_items(source, shift, slots, buffer, 1, back)
        shift += step
        buffer += size


cdef void pack(const Source* source, const Slots* slots, char* buffer) noexcept nogil:
    move_slots(source[0], slots[0], buffer, False)


cdef void unpack(const Source* source, const Slots* slots, char* buffer) noexcept nogil:
    move_slots(source[0], slots[0], buffer, True)


cdef inline void pad_words(Word word, Slots slots, char* buffer, const char* item) noexcept nogil:
    cdef Py_ssize_t line, lane, longer = slots.count
    memcpy(&word, item, sizeof(word))
    for line in range(slots.slot[longer - 1].size, max(slots.slot.size, 1)):
        while longer and slots.slot[longer - 1].size <= line:
            longer -= 1
        for lane in range(longer * slots.width, slots.count * slots.width):
            (<Word*>buffer)[line * slots.lanes + lane] = word


cdef void pad(const Slots* slots, char* buffer, const char* item, int itemsize) noexcept nogil:
    """Fill each group up to the longest. A panel of empty groups gets one line."""
    if itemsize == 4:
        pad_words(<uint32_t>0, slots[0], buffer, item)
    elif itemsize == 8:
        pad_words(<uint64_t>0, slots[0], buffer, item)
    elif itemsize == 2:
        pad_words(<uint16_t>0, slots[0], buffer, item)
    else:
        pad_words(<uint8_t>0, slots[0], buffer, item)


PACK, UNPACK, PAD = <size_t><void*>pack, <size_t><void*>unpack, <size_t><void*>pad
SORT_BY_SIZE, SURVEY = <size_t><void*>sort_by_size, <size_t><void*>survey
