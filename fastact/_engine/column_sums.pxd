"""Sums over all rows, one for each column, in an order that depends on the shapes alone.

The pieces of a walk are cut into ranges, which threads take whole. A kernel adds its terms to the
sums of their range. After every few terms these are carried over to a total, with compensation.
In the end the ranges are joined in pairs.
"""

from libc.stdlib cimport malloc
from libc.string cimport memset

from .._kernels.interface cimport Carry, Stream, Tile
from .floats cimport FloatState, enter_kernels, leave_kernels
from .plan cimport SUMMED, Plan, real_format
from .staging cimport ALIGNMENT, Span, Stage, Window, aligned, write_back


cdef enum:
    TERMS_PER_CARRY = 32
    MOST_RANGES = 64
    RANGE_ITEMS = 8192  # fewer are not worth a thread
    ROOM_BYTES = 16 << 20  # for the ranges' sums, unless one range needs more


cdef struct ColumnSums:
    unsigned arrays  # a bit for each of the plan's arrays that is such a sum
    Py_ssize_t pitch  # bytes from the sums of one array to those of the next
    Py_ssize_t size  # bytes of the sums of all arrays
    Py_ssize_t ranges, pieces_per_carry
    char* room  # the sums of each range, then a total for each thread


cdef inline int prepare_sums(
    ColumnSums* sums, const Plan* plan, Py_ssize_t pieces, Py_ssize_t terms_per_piece, int threads
) except -1:
    """The caller frees `room`. One thread joins the ranges, so they grow as the rows' root."""
    cdef Py_ssize_t rows = plan.others.size, length = plan.within.size
    cdef int place
    sums.pitch = (length * plan.kernel.itemsize + ALIGNMENT - 1) & -ALIGNMENT
    sums.size = 0
    for place in range(plan.count):
        sums.size += sums.pitch * (sums.arrays >> place & 1)
    cdef Py_ssize_t most = min(pieces, rows * length // RANGE_ITEMS, ROOM_BYTES // sums.size)
    sums.ranges = 1
    while 2 * sums.ranges <= min(most, <Py_ssize_t>MOST_RANGES) and 16 * sums.ranges**2 <= rows:
        sums.ranges *= 2
    sums.pieces_per_carry = TERMS_PER_CARRY // terms_per_piece
    cdef Py_ssize_t totals = 0
    if pieces > sums.ranges * sums.pieces_per_carry:
        totals = min(sums.ranges, threads)
    sums.room = <char*>malloc((sums.ranges + totals) * sums.size + ALIGNMENT)
    if sums.room == NULL:
        raise MemoryError("fastact could not allocate room for the columns' sums")


cdef inline char* sums_of(const ColumnSums* sums, Py_ssize_t index) noexcept nogil:
    return aligned(sums.room) + index * sums.size


cdef inline char* total_of(const ColumnSums* sums, Py_ssize_t worker) noexcept nogil:
    return sums_of(sums, sums.ranges + worker)


cdef inline void present_sums(
    Tile* tile, const ColumnSums* sums, const Plan* plan, char* own
) noexcept nogil:
    """Point the tile's streams at its columns, among a range's own sums."""
    cdef Py_ssize_t itemsize = plan.kernel.itemsize
    cdef int place
    own += tile.start * itemsize
    for place in range(plan.count):
        if sums.arrays >> place & 1:
            tile.streams[plan.arrays[place].stream] = Stream(
                own, itemsize if tile.across else 0, 0, real_format(plan), tile.across
            )
            own += sums.pitch


cdef inline void deliver_sums(const ColumnSums* sums, const Plan* plan, Carry carry) noexcept:
    """Join the ranges, and write the outputs."""
    cdef Py_ssize_t pair, first, gap = 1
    cdef FloatState caller = enter_kernels(plan.flush)
    while gap < sums.ranges:
        for pair in range(sums.ranges // (2 * gap)):
            first = 2 * gap * pair
            carry(sums_of(sums, first), sums_of(sums, first + gap), sums.size, False)
        gap *= 2
    leave_kernels(caller)
    cdef Window every = Window(Span(NULL, 0, 1), Span(&plan.within, 0, plan.within.size), False, 0)
    cdef char* joined = sums_of(sums, 0)
    cdef Stage stage
    cdef int place
    for place in range(plan.count):
        if sums.arrays >> place & 1:
            stage.buffers[place] = joined
            joined += sums.pitch
    write_back(plan, &every, sums.arrays, &stage)


cdef inline void deliver_zeros(const Plan* plan) noexcept:
    """The sums of no rows. Such outputs are new, and so contiguous."""
    cdef int place
    for place in range(plan.count):
        if plan.arrays[place].use & SUMMED:
            memset(plan.arrays[place].data, 0, plan.within.size * plan.kernel.itemsize)
