"""sparsemax: max(z - threshold, 0) for the gaps z, with the threshold at which that sums to 1.

Nothing is sorted. For any k entries, (their sum - 1) / k is a lower bound of the threshold, and the
entries above a bound give a better one: that is Newton's method. It ends exactly, with the first
step that drops no entry.
"""

from .cursor cimport OUT, Cursor, Step, fetch_ahead, read, write
from .elementary cimport keep_nan
from .interface cimport Outcome, Panel, Tile
from .passes cimport COMPACT, as_pass, of_row, over_rows, reduce_rows, write_rows
from .scores cimport OWN_STREAMS, SCORE_OPTIONS, X, Scores, find_top, gap, score
from .sums cimport COUNT, Totals
from .vector cimport Mask, Vec, first_lanes, largest_lane, maximum, select, square_root


cdef enum:  # streams
    Y = OWN_STREAMS
    GRAD = OWN_STREAMS + 1


cdef inline void over_entries(
    Step step, int wanted, const Tile* tile, const void* state, void* totals
) noexcept nogil:
    over_rows(step, wanted | COMPACT, SCORE_OPTIONS, tile, state, totals)


cdef inline void tally(Cursor* at, Mask left_out, Vec term) noexcept nogil:
    """For the mean of the others."""
    cdef Vec total = at.running.sums[0].recent
    at.running.sums[0].recent = select(left_out, total, total + term)
    at.running.count = select(left_out, at.running.count, at.running.count + 1)


cdef struct Sparsemax:
    Scores scores
    Vec trial, threshold


cdef inline void support_step(Cursor* at) noexcept nogil:
    cdef Vec z = gap(at, score(at))
    tally(at, of_row(at, (<const Sparsemax*>at.state).trial) >= z, z)


cdef inline void excess_step(Cursor* at) noexcept nogil:
    cdef Vec threshold = of_row(at, (<const Sparsemax*>at.state).threshold)
    write(at, OUT, maximum(0, gap(at, score(at)) - threshold))
    fetch_ahead(at, X)


cdef inline Vec next_trial(const Sparsemax* rows, Vec count, Vec total) noexcept nogil:
    """Far from the end, Newton's steps only halve the entries left. So leap to where the threshold
    would be if they were evenly spread. A leap too far still gives a lower bound.
    """
    cdef Vec mass = total - count * rows.trial
    cdef Vec leap = rows.trial + 2 * (mass - square_root(mass)) / count
    cdef Mask helps = (mass > 2) & (leap < 0) & (leap != rows.trial)
    return select(helps, maximum(leap, rows.threshold), rows.threshold)


cdef inline Outcome forward(Panel* panel) noexcept nogil:
    cdef Sparsemax rows
    cdef Totals totals
    cdef Vec count, bound, before
    cdef Vec is_open = select(first_lanes(panel.rows), 1, 0)
    find_top(panel, &rows.scores)
    rows.trial = rows.threshold = Vec(-1)
    while largest_lane(is_open):
        reduce_rows(panel, as_pass(over_entries, support_step, 1 | COUNT), &rows, &totals)
        count = maximum(totals.count.value, 1)
        bound = (totals.sums[0].value - 1) / count
        before = rows.threshold
        rows.threshold = select(is_open == 0, before, keep_nan(bound, maximum(bound, before)))
        # A row is done once its threshold has been tried, and has not risen.
        is_open = select((rows.threshold - before > 0) | (rows.trial - before > 0), is_open, 0)
        rows.trial = next_trial(&rows, count, totals.sums[0].value)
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
