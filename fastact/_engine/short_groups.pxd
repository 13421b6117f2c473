from .._kernels.interface cimport MAX_STREAMS
from .._kernels.slots cimport Slot, Source
from .groups cimport Groups
from .plan cimport Plan
from .staging cimport Stage


cdef enum:
    BAND_ROWS = 256  # the most that a piece can have


cdef struct Range:
    Py_ssize_t first, last


# What all pieces have in common.
cdef struct Packing:
    const Plan* plan
    const Groups* groups
    Py_ssize_t width  # the rows of a strip: a power of two
    unsigned constant_arrays  # a bit for each that is one number for all groups
    unsigned fetched_arrays  # and for each whose next piece is worth fetching
    char paddings[MAX_STREAMS][8]  # as the kernel reads them


# Where one piece lies in each array.
cdef struct Sources:
    Source arrays[MAX_STREAMS]
    char* strips[MAX_STREAMS][BAND_ROWS]


cdef struct Piece:
    Range groups, strips
    Slot* slots  # of its short groups in the first strip, with room for the others
    Py_ssize_t count  # of those


cdef void prepare_packing(Packing*, Py_ssize_t band_rows) noexcept
cdef void run_short_groups(const Packing*, const Piece*, Sources*, Stage*) noexcept nogil
