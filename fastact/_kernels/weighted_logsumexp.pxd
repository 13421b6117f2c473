"""log |sum(b exp(scores))|, its sign and its gradient, for weights b of any sign and size.

Usually the largest score is taken out, as without weights. If the sum then proves so small that
underflow may have spoilt it, or overflows, the weights' exponents join the scores for a second try.
"""

cimport fastact._kernels.softmax as plain
from libc.math cimport M_LN2, NAN

from .cursor cimport OUT, Cursor, Step, has, padded, read_broadcast, read_mask, write
from .elementary cimport ROUGH, exp_nonpositive, keep_nan, log1p
from .interface cimport SCRATCH, Outcome, Panel, Tile
from .passes cimport (
    COMPACT, as_pass, is_given, of_row, over_rows, read_per_row, reduce_rows, write_per_row,
    write_rows,
)
from .scores cimport (
    SCORE_OPTIONS, WHERE, Scores, gap, keep, kept_exponential, score, set_top, top_of,
)
from .softmax cimport GRAD, LOGSUMEXP
from .sums cimport COUNT, LARGEST, Totals
from .vector cimport (
    INF, TINY, Mask, Vec, exponent, first_lanes, largest_lane, magnitude, mantissa, maximum,
    mul_add, select, with_sign,
)


cdef enum:  # streams
    B = LOGSUMEXP + 1
    SIGN = LOGSUMEXP + 2
    SECOND_TRY = LOGSUMEXP + 3  # no array: a bit that sends a pass to the general loop


cdef enum:  # sums
    AT_TOP
    BELOW_TOP


cdef struct Weighted:
    Scores scores
    Vec tries_again  # 1 or 0
    Vec lift  # the largest gap once it includes its weight's exponent; 0 in the first try
    Vec at_top, below_top
    Mask has_terms


# weight * exp(gap)
cdef struct Term:
    Vec weight, gap
    Mask is_lower  # the gap is not 0


cdef inline void over_terms(
    Step step, int wanted, const Tile* tile, const void* state, void* totals
) noexcept nogil:
    over_rows(step, wanted | COMPACT, SCORE_OPTIONS | 1 << SECOND_TRY, tile, state, totals)


cdef inline Vec weight(const Cursor* at) noexcept nogil:
    cdef Vec b = padded(at, read_broadcast(at, B), 0)
    if has(at, WHERE):
        b = select(read_mask(at, WHERE), b, 0)
    return b


cdef inline Vec weighted_score(const Cursor* at) noexcept nogil:
    return select(weight(at) != 0, score(at), -INF)


cdef inline Term term(const Cursor* at) noexcept nogil:
    cdef Term found
    cdef Vec x = weighted_score(at)
    found.weight, found.gap, found.is_lower = weight(at), gap(at, x), x != top_of(at)
    if not has(at, SECOND_TRY):
        return found
    cdef const Weighted* rows = <const Weighted*>at.state
    cdef Vec size = magnitude(found.weight)
    cdef Mask is_split = (size > 0) & (size < INF) & (of_row(at, rows.tries_again) != 0)
    cdef Vec normal = select(size < TINY, size * 2.0**60, size)
    cdef Vec twos = select(is_split, exponent(normal) - select(size < TINY, 60, 0), 0)
    found.weight = select(is_split, with_sign(mantissa(normal), found.weight), found.weight)
    found.gap = mul_add(twos, M_LN2, found.gap) - of_row(at, rows.lift)
    found.is_lower = found.gap != 0
    return found


cdef inline void top_step(Cursor* at) noexcept nogil:
    if has(at, SECOND_TRY):
        at.running.largest = maximum(term(at).gap, at.running.largest)
    else:
        at.running.largest = maximum(weighted_score(at), at.running.largest)
        at.running.count = at.running.count + magnitude(weight(at))  # may round: only a scale


cdef inline void total_step(Cursor* at) noexcept nogil:
    """The largest terms are summed apart: added to them, the small ones would round away."""
    cdef Term found = term(at)
    cdef Vec value = found.weight * exp_nonpositive(found.gap, ROUGH)
    cdef Vec at_top = at.running.sums[<int>AT_TOP].recent
    cdef Vec below_top = at.running.sums[<int>BELOW_TOP].recent
    at.running.sums[<int>AT_TOP].recent = select(found.is_lower, at_top, at_top + found.weight)
    at.running.sums[<int>BELOW_TOP].recent = select(found.is_lower, below_top + value, below_top)
    keep(at, value)


cdef inline void add_terms(Panel* panel, Weighted* rows) noexcept nogil:
    cdef Totals totals
    reduce_rows(panel, as_pass(over_terms, total_step, 2), rows, &totals)
    rows.at_top = totals.sums[<int>AT_TOP].value
    rows.below_top = totals.sums[<int>BELOW_TOP].value


cdef inline Vec find_sum(Panel* panel, Weighted* rows) noexcept nogil:
    """In units of exp(top + lift)."""
    cdef Totals totals
    rows.lift = Vec(0)
    reduce_rows(panel, as_pass(over_terms, top_step, LARGEST | COUNT), rows, &totals)
    set_top(panel, &rows.scores, totals.largest)
    rows.has_terms = first_lanes(panel.rows) & (totals.largest > -INF)
    cdef Vec least = 1e-10 * maximum(totals.count.value, 1)
    add_terms(panel, rows)
    cdef Vec size = magnitude(rows.at_top + rows.below_top)
    rows.tries_again = select(rows.has_terms, select((size >= least) & (size < 1e30), 0, 1), 0)
    if largest_lane(rows.tries_again):
        panel.tile.present |= 1 << SECOND_TRY
        reduce_rows(panel, as_pass(over_terms, top_step, LARGEST | COUNT), rows, &totals)
        rows.lift = select(rows.tries_again != 0, totals.largest, 0)
        add_terms(panel, rows)
    return rows.at_top + rows.below_top


cdef inline Vec log_of_size(Vec total, Vec at_top, Vec below_top) noexcept nogil:
    cdef Vec size = magnitude(total)
    cdef Vec excess = select(total < 0, (-at_top - 1) - below_top, (at_top - 1) + below_top)
    cdef Vec log = with_sign(log1p(select(excess < 0, -excess / size, excess)), excess)
    return select(size < TINY, -INF, select(size < INF, log, size))


cdef inline Outcome forward(Panel* panel) noexcept nogil:
    cdef Weighted rows
    cdef Vec total, result
    cdef unsigned present = panel.tile.present
    if is_given(panel, B):
        total = find_sum(panel, &rows)
        panel.tile.present = present
        result = rows.scores.top + (rows.lift + log_of_size(total, rows.at_top, rows.below_top))
        if not is_given(panel, SIGN):
            result = select(total < 0, NAN, result)
        write_per_row(panel, LOGSUMEXP, result)
    else:
        plain.logsumexp(panel)
        if not is_given(panel, SIGN):
            return Outcome(0, False)
        total, result = Vec(1), read_per_row(panel, LOGSUMEXP, 0)
    if is_given(panel, SIGN):
        total = select(result == -INF, 0, with_sign(Vec(1), total))
        write_per_row(panel, SIGN, keep_nan(result, total))
    return Outcome(0, False)


cdef struct Backward:
    Weighted sum
    Vec inverse_total, grad


cdef inline void spread_step(Cursor* at) noexcept nogil:
    cdef const Backward* rows = <const Backward*>at.state
    cdef Term found = term(at)
    cdef Vec value
    if has(at, SCRATCH):
        value = kept_exponential(at)
    else:
        value = found.weight * exp_nonpositive(found.gap, ROUGH)
    value = value * of_row(at, rows.inverse_total) * of_row(at, rows.grad)
    write(at, OUT, select(found.weight != 0, value, 0))


cdef inline Outcome backward(Panel* panel) noexcept nogil:
    """grad b exp(scores) / sum(b exp(scores))"""
    if not is_given(panel, B):
        return plain.logsumexp_backward(panel)
    cdef Backward rows
    cdef unsigned present = panel.tile.present
    if panel.through_segments != NULL:  # then scratch may be x itself, which a second try needs
        panel.tile.present &= ~(1 << SCRATCH)
    cdef Vec total = find_sum(panel, &rows.sum)
    rows.inverse_total = select(rows.sum.has_terms, 1 / total, total)  # otherwise 0 or NaN
    rows.grad = read_per_row(panel, GRAD, 0)
    write_rows(panel, as_pass(over_terms, spread_step, 0), &rows)
    panel.tile.present = present
    return Outcome(0, False)
