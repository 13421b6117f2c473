"""What the engine hands to a kernel. Plain data, the same for every build."""

from libc.stdint cimport int64_t


cdef enum Format:
    FLOAT64
    FLOAT32
    FLOAT16
    BFLOAT16
    BOOLEAN
    SIGNED
    UNSIGNED
    UNSUPPORTED
    MIXED


# The operands of a call. Slots that no kernel uses together share a number.
cdef enum:
    X = 0  # x, y, gate or logits
    GRAD = 1
    TARGET = 1  # probabilities, or an int64 class index for each row
    VALUE = 2  # of a gated unit
    SLOPE = 2  # of prelu
    CLASS_WEIGHT = 2
    BIAS = 3  # optional, like the next three
    WEIGHT = 3
    WHERE = 4  # as booleans
    POS_WEIGHT = 4
    OUT = 5
    SECOND_OUT = 6
    OPERANDS = 7
    KEPT = 7  # room for a row kernel's exponentials
    STREAMS = 8


cdef enum Mode:
    FORWARD
    BACKWARD
    BACKWARD_FROM_Y


cdef struct Settings:
    Mode mode
    double first, second  # the function's parameters
    double reciprocal  # of the first; 0 where it would overflow or lose digits
    double scale  # of a loss's gradient
    double confidence, spread  # label smoothing makes a target t into confidence * t + spread
    int64_t ignored_label
    bint labelled  # TARGET holds class indices
    bint weighted  # CLASS_WEIGHT is given
    # The format of all the streams of floats, or MIXED if they differ or anything optional is in
    # play. Kernels have a copy of their loop for each, free of the tests that MIXED needs.
    Format format
    bint prefetch
    bint bypass_cache


cdef struct Stream:
    char* data  # NULL if the operand is absent
    Py_ssize_t pitch  # bytes from one line to the next
    Py_ssize_t ahead  # bytes to the item to prefetch
    Format format


cdef api struct Outcome:
    double total  # of the losses
    bint bad_probability


# `lines` runs of `length` adjacent items in each stream.
cdef api struct Tile:
    Stream streams[STREAMS]
    Py_ssize_t lines, length
    Settings settings
    bint across  # a line holds one item of each row; otherwise it is (part of) one row
    Py_ssize_t start  # where in their rows the tile's items begin


ctypedef Outcome (*TileKernel)(const Tile*) noexcept nogil

# One pass over a tile of rows: from what is known of each row, find something more.
ctypedef void (*Pass)(const Tile*, const void* known, void* found) noexcept nogil
ctypedef void (*Merge)(void* found, const void* more) noexcept nogil


cdef struct Sweep:
    Pass run
    Pass refill  # if not NULL, `run` reads what this pass leaves in KEPT
    Merge merge
    const void* known
    void* found
    size_t found_bytes
    bint writes


cdef enum:
    MAX_FOUND_BYTES = 2560


# At most one Vec's worth of rows. Streams with one item per row are bound in `tile` throughout.
cdef api struct Panel:
    Tile tile
    Py_ssize_t rows
    void (*walk)(Panel*, const Sweep*) noexcept nogil  # takes a pass through the whole rows


ctypedef Outcome (*PanelKernel)(Panel*) noexcept nogil


cdef inline double add_exactly(double* total, double term) noexcept nogil:
    """Add term to total, and return what rounding lost (0 if the sum is not finite)."""
    cdef double before = total[0]
    total[0] = before + term
    cdef double absorbed = total[0] - before
    cdef double lost = (before - (total[0] - absorbed)) + (term - absorbed)
    return lost if lost == lost else 0
