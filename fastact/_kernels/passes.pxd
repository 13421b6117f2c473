"""How a step becomes a pass over a panel of rows, whichever way the lanes run.

A row kernel's state is a struct of its own, whose Vecs have one lane per row.
"""

from .cursor cimport (
    Cursor, Step, along_line, begin, down_lines, loop_of, met_stray, read_broadcast, write,
)
from .interface cimport GENERAL_LOOP, NATIVE_LOOP, Panel, Pass, Request, Tile
from .sums cimport CHECK, EVERY_ROW, Totals, clear, merge, record
from .vector cimport LANES, Vec, first_lanes, lane, real, select, set_lane


cdef extern from "<partial.h>" nogil:
    Pass as_pass "SHARED_PARTIAL"(...)  # (a function such as over_rows, its leading arguments)


cdef enum:
    COMPACT = 64  # added to `wanted`: 16-bit floats take the general loop, and the build is quicker


cdef inline void over_rows(
    Step step, int wanted, unsigned rare, const Tile* tile, const void* state, void* into
) noexcept nogil:
    """The body of every pass. `wanted` names what the step accumulates; see Cursor for `rare`."""
    cdef Totals* totals = <Totals*>into
    cdef Cursor at
    begin(&at, tile, state)
    at.rare = rare
    at.has_half_loops &= not wanted & COMPACT
    wanted &= ~COMPACT
    if at.tile.across:
        if at.tile.length < LANES:
            down_lines(&at, step, wanted, at.tile.length & (LANES - 1), GENERAL_LOOP)
        elif loop_of(&at) == NATIVE_LOOP:
            down_lines(&at, step, wanted, LANES, NATIVE_LOOP)
        else:
            down_lines(&at, step, wanted, LANES, GENERAL_LOOP)
        record(totals, EVERY_ROW, &at.running, wanted)
    else:
        record(totals, EVERY_ROW, &at.running, wanted)  # lanes without a row get harmless values
        for at.line in range(at.tile.lines):
            clear(&at.running)
            along_line(&at, step, wanted)
            record(totals, at.line, &at.running, wanted)
    totals.wanted = wanted
    totals.out_of_domain = wanted & CHECK and met_stray(&at)


cdef inline Vec of_row(const Cursor* at, const Vec& per_row) noexcept nogil:
    """A field of the state, for the rows that the cursor's lanes lie in."""
    if at.across:
        return per_row
    return Vec(lane(per_row, at.line))


cdef inline void set_of_row(const Cursor* at, Vec& per_row, real value) noexcept nogil:
    """For a cursor along one row."""
    set_lane(per_row, at.line, value)


cdef inline void run_pass(
    Panel* panel, Pass run, const void* state, Totals* totals, bint writes
) noexcept nogil:
    cdef Request request
    if panel.through_segments == NULL:
        run(&panel.tile, state, totals)
    else:
        request = Request(run, merge, state, totals, sizeof(Totals), writes)
        panel.through_segments(panel, &request)


cdef inline void reduce_rows(
    Panel* panel, Pass run, const void* state, Totals* totals
) noexcept nogil:
    """Take a pass that writes no output through the whole rows."""
    run_pass(panel, run, state, totals, False)


cdef inline void write_rows(Panel* panel, Pass run, const void* state) noexcept nogil:
    """Take the pass that writes the outputs through the whole rows."""
    cdef Totals nothing
    run_pass(panel, run, state, &nothing, True)


cdef inline bint is_given(const Panel* panel, int stream) noexcept nogil:
    return panel.tile.present >> stream & 1


cdef inline void at_rows(Cursor* at, const Panel* panel) noexcept nogil:
    at.tile = panel.tile
    at.tile.settings.bypass_cache = False
    at.loop = GENERAL_LOOP
    at.line = at.offset = 0
    at.count = panel.rows


cdef inline Vec read_per_row(const Panel* panel, int stream, real filler) noexcept nogil:
    """The filler goes in the lanes without a row."""
    cdef Cursor at
    at_rows(&at, panel)
    return select(first_lanes(panel.rows), read_broadcast(&at, stream), filler)


cdef inline void write_per_row(const Panel* panel, int stream, Vec value) noexcept nogil:
    cdef Cursor at
    at_rows(&at, panel)
    write(&at, stream, value)
