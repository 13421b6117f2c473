"""What the engine hands to a kernel. Plain data, the same for every build."""

from libc.stdint cimport int64_t, uint64_t


cdef enum Format:  # a dtype, but for an integer's size
    FLOAT64
    FLOAT32
    FLOAT16
    BFLOAT16
    BOOLEAN
    SIGNED
    UNSIGNED
    UNSUPPORTED


cdef inline bint is_float(Format format) noexcept nogil:
    return format <= BFLOAT16


cdef inline bint is_half(Format format) noexcept nogil:
    return format == FLOAT16 or format == BFLOAT16


cdef inline int size_of(Format format) noexcept nogil:
    """Of an item as a kernel reads it: its only integers are int64 indices."""
    return 4 if format == FLOAT32 else 2 if is_half(format) else 1 if format == BOOLEAN else 8


# A kernel has a copy of its loop for each of these.
cdef enum Loop:
    NATIVE_LOOP  # all floats have the kernel's own precision
    OPTIONS_LOOP  # likewise, but it looks for rare streams, and can store past the cache
    FLOAT16_LOOP
    BFLOAT16_LOOP
    GENERAL_LOOP  # does so too, and looks up each stream's format


cdef enum:
    MAX_STREAMS = 16
    SCRATCH = 15  # the stream of a kernel that asks for scratch; it numbers the others itself
    MAX_PARAMETERS = 4
    MAX_TOTALS_BYTES = 3072


# A kernel casts these to its own struct, whose fields are in the order of its description.
cdef union Number:
    double value
    int64_t index
    uint64_t seed


cdef struct Settings:
    Number parameters[MAX_PARAMETERS]
    double low, high  # the domain of the operand that the kernel checks as it reads it
    bint prefetch
    bint bypass_cache
    bint flushes  # the CPU turns subnormal results into 0


# One array's part of a tile.
cdef struct Stream:
    char* data
    Py_ssize_t pitch  # bytes from one line to the next
    Py_ssize_t ahead  # bytes to the item to prefetch
    Format format
    bint repeated  # each line is one item, in the kernel's precision, over and over


# `lines` runs of `length` adjacent items in each stream.
cdef struct Tile:
    Stream streams[MAX_STREAMS]
    unsigned present  # a bit for each stream
    Loop loop
    Py_ssize_t lines, length
    Py_ssize_t start  # the first item's index: in its row, or in the whole lead in C order
    Py_ssize_t index_pitch  # what each line adds to the latter
    bint across  # a line holds one item of each row; otherwise it is (part of) one row
    bint lost_scratch  # SCRATCH does not hold what the last pass left for this tile
    Settings settings


cdef struct Outcome:
    double total  # of a loss
    bint out_of_domain


ctypedef Outcome (*ItemKernel)(const Tile*) noexcept nogil

# A pass over a tile of rows reads the kernel's state of those rows, and fills in their totals.
ctypedef void (*Pass)(const Tile*, const void* state, void* totals) noexcept nogil
ctypedef void (*Merge)(void* totals, const void* more) noexcept nogil


cdef struct Request:
    Pass run
    Merge merge
    const void* state
    void* totals
    size_t totals_bytes
    bint writes


# At most one Vec's worth of rows. Streams with one item per row are in `tile` throughout.
cdef struct Panel:
    Tile tile
    Py_ssize_t rows, row_length
    bint pipelined  # the kernel must take its passes in one loop: there is one line of scratch
    # Takes a pass through each segment of long rows. NULL if `tile` holds the rows whole.
    void (*through_segments)(Panel*, const Request*) noexcept nogil


ctypedef Outcome (*RowKernel)(Panel*) noexcept nogil

# Adds `size` bytes of terms to as many totals. What rounding loses may be kept as the new terms.
ctypedef void (*Carry)(char* totals, char* terms, Py_ssize_t size, bint keeps_rest) noexcept nogil


# Lines of items, at any strides.
cdef struct Grid:
    char* data
    Py_ssize_t pitch, stride


ctypedef void (*Copy)(
    Grid source, Grid target, Py_ssize_t lines, Py_ssize_t length, int itemsize, bint swapped
) noexcept nogil
ctypedef void (*Convert)(
    const char* source, Format, int itemsize, char* target, Format, Py_ssize_t count
) noexcept nogil


cdef inline double add_exactly(double* total, double term) noexcept nogil:
    """Add term to total, and return what rounding lost (0 if the sum is not finite)."""
    cdef double before = total[0]
    total[0] = before + term
    cdef double absorbed = total[0] - before
    cdef double lost = (before - (total[0] - absorbed)) + (term - absorbed)
    return lost if lost == lost else 0
