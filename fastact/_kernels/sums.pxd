"""What passes over rows accumulate, and what they are told of each row."""

from .vector cimport (
    INF, Vec, lane, largest_lane, magnitude, maximum, select, set_lane, sum_of_lanes,
)


# A sum whose error does not grow with the number of terms. Steps add to `recent`.
cdef struct Sum:
    Vec recent, carried, lost


cdef enum:  # which parts of Found a pass uses
    TOP = 1
    EXACT = 2
    FIRST = 4
    SECOND = 8
    THIRD = 16
    COMPENSATED = FIRST | SECOND | THIRD


cdef struct Found:
    Vec top  # a maximum
    Vec exact  # a sum that cannot round: a count, or one term among zeros
    Sum first, second, third


# Found for a whole tile, with one lane per row.
cdef struct Totals:
    int sums
    Vec top, exact, first, second, third
    Vec first_lost, second_lost, third_lost


# With one lane per row. A pass along a row sees that row's values in all lanes.
cdef struct Known:
    Vec top  # the largest score
    Vec factor, offset
    Vec special, threshold  # a gradient that the general formula would lose, and where it applies
    Vec label  # the target class, counted from the tile's start


cdef inline void clear_sum(Sum* total) noexcept nogil:
    total.recent = total.carried = total.lost = Vec(0)


cdef inline void clear(Found* found) noexcept nogil:
    found.top = Vec(-INF)
    found.exact = Vec(0)
    clear_sum(&found.first)
    clear_sum(&found.second)
    clear_sum(&found.third)


cdef inline void add_with_loss(Vec* total, Vec* lost, Vec term) noexcept nogil:
    cdef Vec before = total[0]
    total[0] = before + term
    lost[0] = lost[0] + (term - (total[0] - before))


cdef inline void carry_sum(Sum* total) noexcept nogil:
    add_with_loss(&total.carried, &total.lost, total.recent)
    total.recent = Vec(0)


cdef inline void carry(Found* found, int sums) noexcept nogil:
    if sums & FIRST:
        carry_sum(&found.first)
    if sums & SECOND:
        carry_sum(&found.second)
    if sums & THIRD:
        carry_sum(&found.third)


cdef inline Vec usable(Vec lost) noexcept nogil:
    """A sum that is not finite needs no correction, and has no finite one."""
    return select(magnitude(lost) < INF, lost, 0)


cdef inline Vec value_of(const Sum* total) noexcept nogil:
    return total.carried + (total.recent + usable(total.lost))


cdef inline void record_lanes(Totals* totals, const Found* found, int sums) noexcept nogil:
    """For a pass whose lanes were rows."""
    if sums & TOP:
        totals.top = found.top
    if sums & EXACT:
        totals.exact = found.exact
    if sums & FIRST:
        totals.first = value_of(&found.first)
    if sums & SECOND:
        totals.second = value_of(&found.second)
    if sums & THIRD:
        totals.third = value_of(&found.third)


cdef inline void record_row(
    Totals* totals, Py_ssize_t row, const Found* found, int sums
) noexcept nogil:
    """For a pass whose lanes all lay in one row."""
    if sums & TOP:
        set_lane(totals.top, row, largest_lane(found.top))
    if sums & EXACT:
        set_lane(totals.exact, row, sum_of_lanes(found.exact))
    if sums & FIRST:
        set_lane(totals.first, row, sum_of_lanes(value_of(&found.first)))
    if sums & SECOND:
        set_lane(totals.second, row, sum_of_lanes(value_of(&found.second)))
    if sums & THIRD:
        set_lane(totals.third, row, sum_of_lanes(value_of(&found.third)))


cdef inline void merge_sum(Vec* total, Vec* lost, Vec more, Vec more_lost) noexcept nogil:
    """Leaves `total` as close to the sum as a real can be, and the rest in `lost`."""
    cdef Vec pending = lost[0] + more_lost
    add_with_loss(total, &pending, more)
    lost[0] = Vec(0)
    add_with_loss(total, lost, usable(pending))


cdef inline void merge(void* into, const void* other) noexcept nogil:
    """Join the totals of two tiles of the same rows."""
    cdef Totals* a = <Totals*>into
    cdef const Totals* b = <const Totals*>other
    if a.sums & TOP:
        a.top = maximum(a.top, b.top)
    if a.sums & EXACT:
        a.exact = a.exact + b.exact
    if a.sums & FIRST:
        merge_sum(&a.first, &a.first_lost, b.first, b.first_lost)
    if a.sums & SECOND:
        merge_sum(&a.second, &a.second_lost, b.second, b.second_lost)
    if a.sums & THIRD:
        merge_sum(&a.third, &a.third_lost, b.third, b.third_lost)


cdef inline void select_row(Known* row, const Known* rows, Py_ssize_t index) noexcept nogil:
    row.top = Vec(lane(rows.top, index))
    row.factor = Vec(lane(rows.factor, index))
    row.offset = Vec(lane(rows.offset, index))
    row.special = Vec(lane(rows.special, index))
    row.threshold = Vec(lane(rows.threshold, index))
    row.label = Vec(lane(rows.label, index))
