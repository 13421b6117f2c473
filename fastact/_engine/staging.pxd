from .._kernels.interface cimport OPERANDS, Tile
from .plan cimport Axes, Plan


cdef enum:
    TILE_BYTES = 16384  # per operand, so that a tile stays in the fastest caches
    ALIGNMENT = 64


# A range of the flat indices of some axes.
cdef struct Span:
    const Axes* axes
    Py_ssize_t start, count


# The items of a tile: one span gives its lines, the other the items along each.
cdef struct Window:
    Span lines, items


# What a buffer holds, so that a broadcast operand is packed once.
cdef struct Contents:
    const char* source
    Py_ssize_t lines, length


# One thread's buffers for operands that a kernel cannot use where they lie.
cdef struct Stage:
    char* buffers[OPERANDS]
    Contents contents[OPERANDS]
    char* kept


cdef inline int staged_itemsize(const Plan* plan, int slot) noexcept nogil:
    return plan.operands[slot].itemsize if plan.operands[slot].loadable else plan.kernel.itemsize


cdef inline char* aligned(char* address) noexcept nogil:
    return address + -<size_t>address % <size_t>ALIGNMENT


cdef size_t stages_bytes(const Plan* plan, Py_ssize_t tile_items, int count) noexcept
cdef Stage* lay_out_stages(char* room, const Plan* plan, Py_ssize_t tile_items, int count) noexcept
cdef void bind(
    Tile* tile, const Plan* plan, const Window* window, unsigned slots, Stage* stage, bint dense
) noexcept nogil
cdef void write_back(
    const Tile* tile, const Plan* plan, const Window* window, unsigned slots, const Stage* stage
) noexcept nogil
cdef unsigned slots_of(const Plan* plan, bint per_row) noexcept nogil
