"""How a step becomes a pass over a panel of rows, whichever way the lanes run."""

from .cursor cimport (
    Cursor, Step, along_line, begin, down_lines, native, read, write,
)
from .interface cimport MIXED, Panel, Pass, Sweep, Tile
from .sums cimport (
    FIRST, SECOND, THIRD, Known, Totals, clear, merge, record_lanes, record_row, select_row,
)
from .vector cimport LANES, Vec, lane_numbers, real


cdef inline void over_rows(
    const Tile* tile, const void* known, void* found, Step step, int sums
) noexcept nogil:
    """The body of every pass. Steps accumulate the parts of at.found that `sums` names."""
    cdef Totals* totals = <Totals*>found
    cdef Cursor at
    begin(&at, tile)
    totals.sums = sums
    if sums & FIRST:
        totals.first_lost = Vec(0)
    if sums & SECOND:
        totals.second_lost = Vec(0)
    if sums & THIRD:
        totals.third_lost = Vec(0)

    if at.tile.across:
        at.known = (<const Known*>known)[0]
        if at.tile.length < LANES:
            down_lines(&at, step, sums, at.tile.length & (LANES - 1), MIXED)
        elif at.tile.settings.format == native():
            down_lines(&at, step, sums, LANES, native())
        else:
            down_lines(&at, step, sums, LANES, MIXED)
        record_lanes(totals, &at.found, sums)
    else:
        # Lanes without a row get harmless values.
        record_lanes(totals, &at.found, sums)
        for at.line in range(at.tile.lines):
            select_row(&at.known, <const Known*>known, at.line)
            clear(&at.found)
            along_line(&at, step, NULL, NULL, sums)
            record_row(totals, at.line, &at.found, sums)


cdef inline void sweep(
    Panel* panel, Pass run, Pass refill, const Known* known, Totals* totals, bint writes
) noexcept nogil:
    cdef Sweep request = Sweep(run, refill, merge, known, totals, sizeof(Totals), writes)
    panel.walk(panel, &request)


cdef inline void survey(Panel* panel, Pass run, const Known* known, Totals* totals) noexcept nogil:
    """Take a pass that writes no output through the whole rows."""
    sweep(panel, run, NULL, known, totals, False)


cdef inline void emit(Panel* panel, Pass run, Pass refill, const Known* known) noexcept nogil:
    """Take the pass that writes the output through the whole rows."""
    cdef Totals nothing
    sweep(panel, run, refill, known, &nothing, True)


cdef inline Vec position(const Cursor* at) noexcept nogil:
    """Each lane's place in its row, counted from the tile's start."""
    if at.across:
        return Vec(<real>at.line)
    return lane_numbers() + <real>at.offset


cdef inline void at_rows(Cursor* at, const Panel* panel) noexcept nogil:
    at.tile = panel.tile
    at.tile.settings.bypass_cache = False
    at.format = MIXED
    at.line = at.offset = 0
    at.count = panel.rows


cdef inline Vec read_per_row(const Panel* panel, int slot) noexcept nogil:
    cdef Cursor at
    at_rows(&at, panel)
    return read(&at, slot)


cdef inline void write_per_row(const Panel* panel, int slot, Vec value) noexcept nogil:
    cdef Cursor at
    at_rows(&at, panel)
    write(&at, slot, value)
