from libc.stdint cimport uint16_t


# A short group in one strip of rows. All but the size count from the piece's first.
cdef struct Slot:
    uint16_t start, size, group, strip


# The slots of one panel, longest first. Each takes a lane for each row of its strip.
cdef struct Slots:
    const Slot* slot
    Py_ssize_t count, width


# Where a piece's items lie in one array.
cdef struct Source:
    char** strips  # the first item of each
    Py_ssize_t stride  # to the next position, or to the next group if `per_group`
    Py_ssize_t row_stride  # to the next row of a strip
    int itemsize
    bint per_group


# `pitch` is the bytes from one line of the buffer to the next.
cdef void pack(const Source*, Slots, char* buffer, Py_ssize_t pitch) noexcept nogil
cdef void unpack(const Source*, Slots, char* buffer, Py_ssize_t pitch) noexcept nogil
cdef void pad(Slots, char* buffer, Py_ssize_t pitch, const char* item, int itemsize) noexcept nogil
