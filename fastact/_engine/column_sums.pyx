"""Sums over all rows, one for each column, in an order that depends on the shapes alone.

The rows are cut into ranges, which threads take whole. A kernel adds its terms to the sums of their
range. After every few terms these are carried over to a total, with compensation. In the end the
ranges are joined in pairs.
"""

from libc.stdlib cimport malloc
from libc.string cimport memset

from .._kernels.interface cimport Stream
from .floats cimport FloatState, enter_kernels, leave_kernels
from .plan cimport SUMMED, real_format, runs_of
from .staging cimport ALIGNMENT, Span, Window, aligned, write_back

from .builds import table

cdef Carry carry_single = <Carry><void*><size_t>table("layer", 32).CARRY
cdef Carry carry_double = <Carry><void*><size_t>table("layer", 64).CARRY


cdef enum:
    TERMS_PER_CARRY = 32
    MOST_RANGES = 64
    RANGE_ITEMS = 8192  # fewer are not worth a thread
    ROOM_BYTES = 16 << 20  # for the ranges' sums, unless one range needs more


cdef int prepare_sums(ColumnSums* sums, const Job* job, Py_ssize_t term_rows) except -1:
    """The caller frees `room`. One thread joins the ranges, so they grow as the rows' root."""
    cdef const Plan* plan = job.plan
    cdef Py_ssize_t rows = plan.others.size, length = plan.within.size
    cdef int place
    sums.carry = carry_single if plan.kernel.itemsize == 4 else carry_double
    sums.term_rows = term_rows
    sums.pitch = (length * plan.kernel.itemsize + ALIGNMENT - 1) & -ALIGNMENT
    sums.size = 0
    for place in range(plan.count):
        sums.size += sums.pitch * (sums.arrays >> place & 1)
    cdef Py_ssize_t terms = runs_of(rows, term_rows)
    cdef Py_ssize_t most = min(terms, rows * length // RANGE_ITEMS, ROOM_BYTES // sums.size)
    most = min(most, <Py_ssize_t>MOST_RANGES)
    sums.ranges = 1
    while 2 * sums.ranges <= most and FEWEST_SHARED_ROWS * sums.ranges**2 <= rows:
        sums.ranges *= 2
    cdef Py_ssize_t totals = 0
    if terms > sums.ranges * TERMS_PER_CARRY:
        totals = min(sums.ranges, job.team.size)
    sums.room = <char*>malloc((sums.ranges + totals) * sums.size + ALIGNMENT)
    if sums.room == NULL:
        raise MemoryError("fastact could not allocate room for the columns' sums")


cdef inline char* sums_of(const ColumnSums* sums, Py_ssize_t index) noexcept nogil:
    return aligned(sums.room) + index * sums.size


cdef void sum_range(
    const ColumnSums* sums, Py_ssize_t index, AddRows add_rows, Job* job, Stage* stage
) noexcept nogil:
    cdef Py_ssize_t rows = job.plan.others.size, terms = runs_of(rows, sums.term_rows)
    cdef Py_ssize_t first = terms * index // sums.ranges * sums.term_rows
    cdef Py_ssize_t last = min(terms * (index + 1) // sums.ranges * sums.term_rows, rows)
    cdef Py_ssize_t carry_rows = TERMS_PER_CARRY * sums.term_rows
    cdef char* own = sums_of(sums, index)
    cdef char* total = sums_of(sums, sums.ranges + (stage - job.stages))
    cdef bint carries = last - first > carry_rows
    memset(own, 0, sums.size)
    if carries:
        memset(total, 0, sums.size)
    while last - first > carry_rows:
        add_rows(job, stage, first, first + carry_rows, own)
        sums.carry(total, own, sums.size, True)
        first += carry_rows
    add_rows(job, stage, first, last, own)
    if carries:
        sums.carry(own, total, sums.size, False)


cdef void present_sums(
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


cdef void deliver_sums(const ColumnSums* sums, const Plan* plan) noexcept:
    """Join the ranges, and write the outputs."""
    cdef Py_ssize_t pair, first, gap = 1
    cdef FloatState caller = enter_kernels(plan.flush)
    while gap < sums.ranges:
        for pair in range(sums.ranges // (2 * gap)):
            first = 2 * gap * pair
            sums.carry(sums_of(sums, first), sums_of(sums, first + gap), sums.size, False)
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


cdef void deliver_zeros(const Plan* plan) noexcept:
    """The sums of no rows. Such outputs are new, and so contiguous."""
    cdef int place
    for place in range(plan.count):
        if plan.arrays[place].use & SUMMED:
            memset(plan.arrays[place].data, 0, plan.within.size * plan.kernel.itemsize)
