"""What the walk over groups hands to `pack_table.pyx`. Plain data, the same for every build."""

from libc.stdint cimport uint16_t


cdef enum:
    LONG = 128  # groups of this size or more are not packed
    MAX_SLOTS = 4352  # in a piece
    SPARE_SLOTS = 16  # so many empty ones follow the last, so that squares need no edge


# A short group in one strip of rows. All but the size count from the piece's first.
cdef struct Slot:
    uint16_t start, size, group, strip


# The slots of one panel, longest first. Each takes a lane for each row of its strip.
cdef struct Slots:
    const Slot* slot
    Py_ssize_t count, width, lanes
    Py_ssize_t strips  # in the piece


# Where a piece's items lie in one array.
cdef struct Source:
    char** strips  # the first item of each
    Py_ssize_t stride  # to the next position, or to the next group if `per_group`
    Py_ssize_t row_stride  # to the next row of a strip
    int itemsize
    bint per_group


# Line i of a buffer has item i of each group.
ctypedef void (*Move)(const Source*, const Slots*, char* buffer) noexcept nogil
ctypedef void (*Pad)(const Slots*, char* buffer, const char* item, int itemsize) noexcept nogil
ctypedef Py_ssize_t (*Sort)(const Py_ssize_t* offsets, Py_ssize_t groups, Slot*) noexcept nogil


# Of some indices. Each is negative if any item or step is.
cdef struct Survey:
    Py_ssize_t largest, largest_step


ctypedef Survey (*Surveyor)(const Py_ssize_t* items, Py_ssize_t count) noexcept nogil
