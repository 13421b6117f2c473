from .._kernels.interface cimport (
    BFLOAT16, BFLOAT16_LOOP, FLOAT16, FLOAT16_LOOP, GENERAL_LOOP, MAX_STREAMS, NATIVE_LOOP,
    UNSUPPORTED, Format, Loop, Tile, is_float,
)
from .plan cimport Axes, Plan


cdef extern from * nogil:
    int __builtin_ctz(unsigned)


cdef enum:
    TILE_BYTES = 16384  # per array, so that a tile stays in the fastest caches
    ALIGNMENT = 64


# A range of the flat indices of some axes.
cdef struct Span:
    const Axes* axes  # NULL for none
    Py_ssize_t start, count


# The items of a tile: one span gives its lines, the other the items along each.
cdef struct Window:
    Span lines, items
    bint dense  # each line must follow the last directly
    unsigned arrays  # a bit for each of the plan's arrays that it applies to


# What a buffer holds, so that a broadcast array is packed once.
cdef struct Contents:
    const char* source
    Py_ssize_t lines, length


# One thread's buffers for arrays that a kernel cannot use where they lie.
cdef struct Stage:
    char* buffers[MAX_STREAMS]
    Contents contents[MAX_STREAMS]
    char* unconverted  # items on their way to another format
    char* scratch


cdef inline char* aligned(char* address) noexcept nogil:
    return address + -<size_t>address % <size_t>ALIGNMENT


cdef inline Loop uniform_loop(Format format) noexcept nogil:
    """For streams that all have this format, which the kernel can read."""
    if format == FLOAT16:
        return FLOAT16_LOOP
    return BFLOAT16_LOOP if format == BFLOAT16 else NATIVE_LOOP


cdef inline Loop choose_loop(const Plan* plan, unsigned formats) noexcept nogil:
    """`formats` has a bit for that of each stream of floats that the loop steps through."""
    if plan.settings.bypass_cache or formats & formats - 1:
        return GENERAL_LOOP
    return uniform_loop(<Format>__builtin_ctz(formats | 1 << UNSUPPORTED))


cdef inline unsigned format_bit(const Tile* tile, int stream) noexcept nogil:
    if tile.streams[stream].repeated or not is_float(tile.streams[stream].format):
        return 0
    return 1 << tile.streams[stream].format


cdef size_t stages_bytes(const Plan* plan, Py_ssize_t tile_items, int count) noexcept
cdef Stage* lay_out_stages(char* room, const Plan* plan, Py_ssize_t tile_items, int count) noexcept
cdef unsigned present(Tile* tile, const Plan* plan, const Window* window, Stage*) noexcept nogil
cdef void write_back(const Plan* plan, const Window* window, unsigned staged, Stage*) noexcept nogil
