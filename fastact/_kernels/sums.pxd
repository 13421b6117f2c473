"""What a loop accumulates."""

from .vector cimport (
    INF, Vec, largest_lane, magnitude, maximum, select, set_lane, sum_of_lanes,
)


# A loop's `wanted` is the number of its sums, from 0 to 4, plus any of the others.
cdef enum:
    SUMS = 7
    LARGEST = 8
    COUNT = 16
    CHECK = 32


# A sum whose error does not grow with the number of terms. Steps add to `recent`.
cdef struct Sum:
    Vec recent, carried, lost


cdef struct Accumulators:
    Vec largest
    Vec count  # a sum that cannot round within a tile: of ones, or of one term among zeros
    Vec strays  # 1 in a lane that has met a value outside the domain
    Sum sums[4]


cdef struct Total:
    Vec value, lost


# The accumulators after a pass, with one lane per row.
cdef struct Totals:
    int wanted
    bint out_of_domain
    Vec largest
    Total count
    Total sums[4]


cdef inline void clear_sum(Sum* total) noexcept nogil:
    total.recent = total.carried = total.lost = Vec(0)


cdef inline void clear(Accumulators* running) noexcept nogil:
    """Written out, here and below, so that the compiler keeps each in a register."""
    running.largest = Vec(-INF)
    running.count = Vec(0)
    clear_sum(&running.sums[0])
    clear_sum(&running.sums[1])
    clear_sum(&running.sums[2])
    clear_sum(&running.sums[3])


cdef inline void add_with_loss(Vec* total, Vec* lost, Vec term) noexcept nogil:
    cdef Vec before = total[0]
    total[0] = before + term
    lost[0] = lost[0] + (term - (total[0] - before))


cdef inline void carry_sum(Accumulators* running, int wanted, int k) noexcept nogil:
    if k < wanted & SUMS:
        add_with_loss(&running.sums[k].carried, &running.sums[k].lost, running.sums[k].recent)
        running.sums[k].recent = Vec(0)


cdef inline void carry(Accumulators* running, int wanted) noexcept nogil:
    carry_sum(running, wanted, 0)
    carry_sum(running, wanted, 1)
    carry_sum(running, wanted, 2)
    carry_sum(running, wanted, 3)


cdef inline Vec usable(Vec lost) noexcept nogil:
    """A sum that is not finite needs no correction, and has no finite one."""
    return select(magnitude(lost) < INF, lost, 0)


cdef inline Vec value_of(const Sum* total) noexcept nogil:
    return total.carried + (total.recent + usable(total.lost))


cdef enum:
    EVERY_ROW = -1  # the lanes were rows; otherwise they all lay in the row that is named


cdef inline void record_total(Total* total, Py_ssize_t row, Vec value) noexcept nogil:
    if row == EVERY_ROW:
        total.value = value
        total.lost = Vec(0)
    else:
        set_lane(total.value, row, sum_of_lanes(value))


cdef inline void record_sum(
    Totals* totals, Py_ssize_t row, const Accumulators* running, int wanted, int k
) noexcept nogil:
    if k < wanted & SUMS:
        record_total(&totals.sums[k], row, value_of(&running.sums[k]))


cdef inline void record(
    Totals* totals, Py_ssize_t row, const Accumulators* running, int wanted
) noexcept nogil:
    if wanted & LARGEST and row == EVERY_ROW:
        totals.largest = running.largest
    elif wanted & LARGEST:
        set_lane(totals.largest, row, largest_lane(running.largest))
    if wanted & COUNT:
        record_total(&totals.count, row, running.count)
    record_sum(totals, row, running, wanted, 0)
    record_sum(totals, row, running, wanted, 1)
    record_sum(totals, row, running, wanted, 2)
    record_sum(totals, row, running, wanted, 3)


cdef inline void merge_total(Total* total, const Total* more) noexcept nogil:
    """Leaves `value` as close to the sum as a real can be, and the rest in `lost`."""
    cdef Vec pending = total.lost + more.lost
    add_with_loss(&total.value, &pending, more.value)
    total.lost = Vec(0)
    add_with_loss(&total.value, &total.lost, usable(pending))


cdef inline void merge(void* into, const void* other) noexcept nogil:
    """Join the totals of two segments of the same rows."""
    cdef Totals* totals = <Totals*>into
    cdef const Totals* more = <const Totals*>other
    cdef int k
    totals.out_of_domain |= more.out_of_domain
    if totals.wanted & LARGEST:
        totals.largest = maximum(totals.largest, more.largest)
    if totals.wanted & COUNT:
        merge_total(&totals.count, &more.count)
    for k in range(totals.wanted & SUMS):
        merge_total(&totals.sums[k], &more.sums[k])
