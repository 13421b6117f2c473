"""sparsemax: max(z - threshold, 0) for the gaps z, with the threshold at which that sums to 1.

The sum is convex and piecewise linear in the threshold. So Newton's method, started from below,
never overshoots and ends exactly, with the first step that drops no entry. Nothing is sorted.
"""

from .cursor cimport OUT, Cursor, Step, fetch_ahead, read, write
from .elementary cimport keep_nan
from .interface cimport Outcome, Panel, Tile
from .passes cimport COMPACT, as_pass, of_row, over_rows, reduce_rows, write_rows
from .scores cimport BIAS, OWN_STREAMS, TEMPERATURE, WHERE, X, Scores, find_top, gap, score
from .sums cimport COUNT, Totals
from .vector cimport INF, Mask, Vec, first_lanes, largest_lane, maximum, select


cdef enum:  # streams
    Y = OWN_STREAMS
    GRAD = OWN_STREAMS + 1


cdef inline void over_entries(
    Step step, int wanted, const Tile* tile, const void* state, void* totals
) noexcept nogil:
    cdef unsigned rare = 1 << TEMPERATURE | 1 << BIAS | 1 << WHERE
    over_rows(step, wanted | COMPACT, rare, tile, state, totals)


cdef inline void tally(Cursor* at, Mask left_out, Vec term) noexcept nogil:
    """For the mean of the others."""
    cdef Vec total = at.running.sums[0].recent
    at.running.sums[0].recent = select(left_out, total, total + term)
    at.running.count = select(left_out, at.running.count, at.running.count + 1)


cdef struct Sparsemax:
    Scores scores
    Vec threshold


cdef inline void support_step(Cursor* at) noexcept nogil:
    cdef Vec z = gap(at, score(at))
    tally(at, of_row(at, (<const Sparsemax*>at.state).threshold) >= z, z)


cdef inline void excess_step(Cursor* at) noexcept nogil:
    cdef Vec threshold = of_row(at, (<const Sparsemax*>at.state).threshold)
    write(at, OUT, maximum(0, gap(at, score(at)) - threshold))
    fetch_ahead(at, X)


cdef inline Outcome forward(Panel* panel) noexcept nogil:
    cdef Sparsemax rows
    cdef Totals totals
    cdef Vec count
    cdef Vec support = select(first_lanes(panel.rows), INF, 0)  # its size; 0 once a row is done
    cdef Mask has_shrunk
    find_top(panel, &rows.scores)
    rows.threshold = Vec(-1)
    while largest_lane(support) > 1:
        reduce_rows(panel, as_pass(over_entries, support_step, 1 | COUNT), &rows, &totals)
        count = maximum(totals.count.value, 1)
        has_shrunk = support - count > 0
        rows.threshold = select(has_shrunk, (totals.sums[0].value - 1) / count, rows.threshold)
        support = select(has_shrunk, count, 0)
    write_rows(panel, as_pass(over_entries, excess_step, 0), &rows)
    return Outcome(0, False)


cdef inline void mean_grad_step(Cursor* at) noexcept nogil:
    cdef Vec y = read(at, Y)
    tally(at, y == 0, keep_nan(y, read(at, GRAD)))


cdef inline void centre_step(Cursor* at) noexcept nogil:
    cdef Vec mean_grad = of_row(at, (<const Vec*>at.state)[0])
    write(at, OUT, select(read(at, Y) != 0, read(at, GRAD) - mean_grad, 0))
    fetch_ahead(at, Y)
    fetch_ahead(at, GRAD)


cdef inline Outcome backward(Panel* panel) noexcept nogil:
    """grad less its mean, where y is not 0"""
    cdef Totals totals
    reduce_rows(panel, as_pass(over_entries, mean_grad_step, 1 | COUNT), NULL, &totals)
    cdef Vec mean_grad = totals.sums[0].value / totals.count.value
    write_rows(panel, as_pass(over_entries, centre_step, 0), &mean_grad)
    return Outcome(0, False)
