"""Passes without a call, for rows so short that their sums need no compensation.

There, calling a shared pass and settling its totals costs more than the pass. A kernel that takes
`is_short` as a constant gets a copy with these loops in it, which gives the same bits.
"""

from .cursor cimport STEPS_PER_CARRY, Cursor, Step, begin, down_lines, met_stray
from .interface cimport NATIVE_LOOP, Panel
from .scores cimport (
    BIAS, WHERE, Partition, Scores, exp_step, partition_of, read_temperature, set_top, top_step,
)
from .sums cimport Totals
from .vector cimport LANES, real


cdef enum:
    RARE = 1 << BIAS | 1 << WHERE


cdef inline bint has_short_rows(const Panel* panel) noexcept nogil:
    """A row in every lane, whole and in the kernel's precision, with no bias or mask."""
    return (
        panel.row_length <= STEPS_PER_CARRY and panel.tile.across and panel.rows == LANES
        and panel.tile.loop == NATIVE_LOOP and not panel.tile.present & RARE
    )


cdef inline void over_short_rows(
    Step step, const Panel* panel, const void* state, Totals* totals
) noexcept nogil:
    cdef Cursor at
    begin(&at, &panel.tile, state)
    at.rare = RARE
    at.tile.settings.prefetch = False
    down_lines(&at, step, 0, LANES, NATIVE_LOOP)
    totals.largest, totals.count.value = at.running.largest, at.running.count
    totals.sums[0].value = at.running.sums[0].recent
    totals.sums[1].value = at.running.sums[1].recent
    totals.sums[2].value = at.running.sums[2].recent
    totals.out_of_domain = met_stray(&at)


cdef inline void top_of_short_rows(const Panel* panel, Scores* scores) noexcept nogil:
    cdef Totals totals
    read_temperature(panel, scores)
    over_short_rows(top_step, panel, scores, &totals)
    set_top(panel, scores, totals.largest)


cdef inline Partition partition_of_short_rows(
    const Panel* panel, const Scores* scores
) noexcept nogil:
    cdef Totals totals
    over_short_rows(exp_step, panel, scores, &totals)
    return partition_of(totals.count.value + <real>panel.tile.lines, totals.sums[0].value)
