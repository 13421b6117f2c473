"""Passes without a call, for the usual panel of short rows.

With a few items in each row, calling a shared pass and fetching its totals from memory costs more
than the pass. A kernel that takes `is_short` as a constant gets a copy with these loops in it.
"""

from .cursor cimport Cursor, Step, begin, down_lines, met_stray
from .interface cimport NATIVE_LOOP, Panel
from .scores cimport SCORE_OPTIONS, Partition, Scores, exp_step, partition_of, set_top, top_step
from .sums cimport CHECK, COUNT, EVERY_ROW, LARGEST, Totals, record
from .vector cimport LANES, real


cdef inline bint has_short_rows(const Panel* panel) noexcept nogil:
    """A row in every lane, whole and in the kernel's precision, whose scores are just x."""
    return (
        panel.tile.across and panel.rows == LANES and panel.through_segments == NULL
        and panel.tile.loop == NATIVE_LOOP and not panel.tile.present & SCORE_OPTIONS
    )


cdef inline void over_short_rows(
    Step step, int wanted, const Panel* panel, const void* state, Totals* totals
) noexcept nogil:
    cdef Cursor at
    begin(&at, &panel.tile, state)
    at.rare = SCORE_OPTIONS
    down_lines(&at, step, wanted, LANES, NATIVE_LOOP)
    record(totals, EVERY_ROW, &at.running, wanted)
    totals.out_of_domain = wanted & CHECK and met_stray(&at)


cdef inline void top_of_short_rows(const Panel* panel, Scores* scores) noexcept nogil:
    cdef Totals totals
    over_short_rows(top_step, LARGEST, panel, scores, &totals)
    set_top(panel, scores, totals.largest)


cdef inline Partition partition_of_short_rows(
    const Panel* panel, const Scores* scores
) noexcept nogil:
    cdef Totals totals
    over_short_rows(exp_step, 1 | COUNT, panel, scores, &totals)
    return partition_of(totals.count.value + <real>panel.tile.lines, totals.sums[0].value)
