"""The entropy of a softmax, and its gradient.

With gaps z and e = exp(z) it is log sum(e) - sum(e z) / sum(e): two terms that cannot cancel.
"""

from .cursor cimport Cursor, fetch_ahead
from .elementary cimport ROUGH, exp_floor, exp_in_range, exp_nonpositive, log1p
from .interface cimport Outcome, Panel
from .passes cimport (
    COMPACT, as_pass, of_row, read_per_row, reduce_rows, write_per_row, write_rows,
)
from .score_gradient cimport ScoreGradient, with_temperature, write_gradient
from .scores cimport OWN_STREAMS, X, Scores, find_top, gap, over_scores, score
from .sums cimport COUNT, Totals
from .vector cimport INF, Mask, Vec, maximum, mul_add, select


cdef enum:  # streams
    ENTROPY = OWN_STREAMS
    GRAD = OWN_STREAMS + 1


cdef enum:  # sums
    BELOW_TOP
    WEIGHTED_GAPS


cdef struct Moments:
    Vec excess  # sum(e) less 1
    Vec mean_gap


cdef inline void moments_step(Cursor* at) noexcept nogil:
    cdef Vec z = maximum(exp_floor(), gap(at, score(at)))  # finite, so that e z is 0 where e is
    cdef Vec e = exp_in_range(1, z, ROUGH)
    cdef Mask is_lower = z != 0
    cdef Vec lower = at.running.sums[<int>BELOW_TOP].recent
    cdef Vec weighted = at.running.sums[<int>WEIGHTED_GAPS].recent
    at.running.count = select(is_lower, at.running.count, at.running.count + 1)
    at.running.sums[<int>BELOW_TOP].recent = select(is_lower, lower + e, lower)
    at.running.sums[<int>WEIGHTED_GAPS].recent = mul_add(e, z, weighted)
    fetch_ahead(at, X)


cdef inline Moments moments(Panel* panel, Scores* scores) noexcept nogil:
    cdef Totals totals
    cdef Moments found
    find_top(panel, scores)
    reduce_rows(panel, as_pass(over_scores, moments_step, 2 | COUNT | COMPACT), scores, &totals)
    found.excess = maximum(totals.count.value - 1, 0) + totals.sums[<int>BELOW_TOP].value
    found.mean_gap = totals.sums[<int>WEIGHTED_GAPS].value / (1 + found.excess)
    return found


cdef inline Outcome forward(Panel* panel) noexcept nogil:
    cdef Scores scores
    cdef Moments found = moments(panel, &scores)
    write_per_row(panel, ENTROPY, log1p(found.excess) - found.mean_gap)
    return Outcome(0, False)


cdef struct Backward:
    ScoreGradient gradient
    Vec mean_gap, factor


cdef inline void gradient_step(Cursor* at) noexcept nogil:
    cdef const Backward* rows = <const Backward*>at.state
    cdef Vec z = gap(at, score(at))
    cdef Vec slope = exp_nonpositive(z, ROUGH) * (of_row(at, rows.mean_gap) - z)
    write_gradient(at, select(z != -INF, slope * of_row(at, rows.factor), 0))


cdef inline Outcome backward(Panel* panel) noexcept nogil:
    """grad p (sum(p z) - z) / temperature"""
    cdef Backward rows
    cdef Moments found = moments(panel, &rows.gradient.scores)
    rows.mean_gap = found.mean_gap
    rows.factor = with_temperature(
        panel, &rows.gradient, read_per_row(panel, GRAD, 0) / (1 + found.excess)
    )
    write_rows(panel, as_pass(over_scores, gradient_step, COMPACT), &rows)
    return Outcome(0, False)
