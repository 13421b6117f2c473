"""KL(p || q) for p = softmax(target) and q = softmax(x), and its gradient q - p.

It is summed as p log(p / q) + q - p. No such term is negative, and an error in either
normalisation cancels to first order, so close distributions keep their digits.
"""

from .cursor cimport OUT, Cursor, add_to, has, read
from .elementary cimport (
    ROUGH, exp_floor, exp_nonpositive, expm1_in_range, keep_nan, log1p, times,
)
from .interface cimport Outcome, Panel, Request, Tile
from .passes cimport COMPACT, as_pass, is_given, of_row, run_pass
from .row_losses cimport TARGET, find_top_logit, partition_logits, report, sample_weights
from .score_gradient cimport ScoreGradient, with_temperature, write_gradient
from .scores cimport X, Partition, Scores, find_top, gap, masked, over_scores, partition
from .short_rows cimport has_short_rows, over_short_rows, partition_of_short_rows, top_of_short_rows
from .sums cimport Totals
from .vector cimport Mask, Vec, magnitude, maximum, mul_add, real, select


cdef struct Parameters:
    double scale  # 1 over what a mean divides by


# A panel in which the target stands in the place of x, so that the passes over scores serve it too.
cdef struct TargetPanel:
    Panel panel
    Panel* original


cdef inline void pass_over_target(const Tile* tile, const void* state, void* totals) noexcept nogil:
    cdef const Request* request = <const Request*>state
    cdef Tile swapped = tile[0]
    swapped.streams[<int>X] = tile.streams[<int>TARGET]
    request.run(&swapped, request.state, totals)


cdef inline void through_target_segments(Panel* panel, const Request* request) noexcept nogil:
    cdef Panel* original = (<TargetPanel*>panel).original
    cdef Request wrapped = request[0]
    wrapped.run, wrapped.state = pass_over_target, request
    original.through_segments(original, &wrapped)


cdef inline Partition target_partition(Panel* panel, bint is_short, Scores* scores) noexcept nogil:
    cdef TargetPanel target = TargetPanel(panel[0], panel)
    target.panel.tile.streams[<int>X] = panel.tile.streams[<int>TARGET]
    if is_short:
        top_of_short_rows(&target.panel, scores)
        return partition_of_short_rows(&target.panel, scores)
    if panel.through_segments != NULL:
        target.panel.through_segments = through_target_segments
    find_top(&target.panel, scores)
    return partition(&target.panel, scores)


cdef struct Divergence:
    ScoreGradient gradient
    Scores target
    Vec log_total, target_log_total
    Vec factor


cdef inline Vec gap_in(Cursor* at, int stream, const Scores* scores) noexcept nogil:
    cdef const void* state = at.state
    at.state = scores
    cdef Vec z = gap(at, masked(at, read(at, stream)))
    at.state = state
    return z


cdef inline void term_step(Cursor* at) noexcept nogil:
    """In units of the larger of p and q, the smaller is exp(-distance) = 1 + shortfall."""
    cdef const Divergence* rows = <const Divergence*>at.state
    cdef Vec z = gap_in(at, X, &rows.gradient.scores), target_z = gap_in(at, TARGET, &rows.target)
    cdef Vec log_total = of_row(at, rows.log_total)
    cdef Vec target_log_total = of_row(at, rows.target_log_total)
    cdef Vec larger = exp_nonpositive(maximum(z - log_total, target_z - target_log_total), ROUGH)
    cdef Vec log_ratio = (z - target_z) - (log_total - target_log_total)
    cdef Mask q_is_larger = log_ratio > 0
    cdef Vec minus_distance = maximum(-magnitude(log_ratio), exp_floor())
    cdef Vec shortfall = expm1_in_range(minus_distance)
    cdef Vec term = select(
        q_is_larger, mul_add(1 + shortfall, minus_distance, -shortfall), shortfall - log_ratio
    )
    add_to(at, 0, times(larger, term))
    cdef Vec difference
    if has(at, OUT):
        difference = larger * select(q_is_larger, -shortfall, shortfall)
        write_gradient(at, times(of_row(at, rows.factor), difference))


cdef inline Outcome divergence(Panel* panel, bint is_short) noexcept nogil:
    cdef Divergence rows
    cdef Totals totals
    cdef double scale = (<const Parameters*>panel.tile.settings.parameters).scale
    cdef Partition target = target_partition(panel, is_short, &rows.target)
    find_top_logit(panel, is_short, &rows.gradient.scores)
    rows.log_total = log1p(partition_logits(panel, is_short, &rows.gradient.scores).excess)
    rows.target_log_total = log1p(target.excess)
    cdef Vec spoilt = rows.log_total + rows.target_log_total  # NaN if either row holds one
    cdef Vec weight = select(target.empty, 0, sample_weights(panel))
    cdef Vec factor = with_temperature(panel, &rows.gradient, weight * <real>scale)
    rows.factor = select(factor != 0, keep_nan(spoilt, factor), 0)
    cdef bint writes = is_given(panel, OUT)
    if is_short:
        over_short_rows(term_step, panel, &rows, &totals)
    else:
        run_pass(panel, as_pass(over_scores, term_step, 1 | COMPACT), &rows, &totals, writes)
    cdef Vec losses = keep_nan(spoilt, maximum(0, totals.sums[0].value))
    return Outcome(report(panel, weight, losses, scale), False)


cdef inline Outcome kl_div(Panel* panel) noexcept nogil:
    return divergence(panel, True) if has_short_rows(panel) else divergence(panel, False)
