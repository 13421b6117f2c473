"""The softmax family. A kernel is a few passes over a panel, with a lane per row in between.

The maximum is found before any sum, so the sums of a long row's tiles need no rescaling.
"""

from .activations cimport Formula
from .cursor cimport (
    Cursor, address, fetch_ahead, has, has_option, is_plain, padded, read, read_mask, write,
)
from .elementary cimport ROUGH, divide, exp, exp_nonpositive, log1p, multiply, times
from .interface cimport BIAS, GRAD, KEPT, OUT, SECOND_OUT, WHERE, X, Outcome, Panel, Tile
from .passes cimport emit, over_rows, read_per_row, survey, write_per_row
from .sums cimport EXACT, FIRST, TOP, Known, Totals
from .vector cimport (
    INF, LANES, TINY, Mask, Vec, largest_lane, load, maximum, mul_add, real, select, store,
)


cdef inline Vec cooled(const Cursor* at, Vec x) noexcept nogil:
    """x / temperature"""
    if is_plain(at):
        return multiply(x, at.parameters.by_first.reciprocal)
    return divide(x, at.parameters.by_first)


cdef inline Vec score(const Cursor* at) noexcept nogil:
    """Without a bias the temperature waits until the maximum is subtracted: it cannot overflow."""
    cdef Vec x = read(at, X)
    if has_option(at, BIAS):
        x = cooled(at, x) + read(at, BIAS)
    if has_option(at, WHERE):
        x = select(read_mask(at, WHERE), x, -INF)
    return padded(at, x, -INF)


cdef inline Vec below(Vec x, Vec top) noexcept nogil:
    """x - top, but 0 where both are infinite."""
    return select(x != top, x - top, 0)


cdef inline Vec finish_cooling(const Cursor* at, Vec difference) noexcept nogil:
    if has_option(at, BIAS):
        return difference
    return cooled(at, difference)


cdef inline Vec gap(const Cursor* at, Vec x) noexcept nogil:
    """The score less the row's largest."""
    return finish_cooling(at, below(x, at.known.top))


cdef inline void top_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    at.found.top = maximum(score(at), at.found.top)


cdef inline void top_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, top_step, TOP)


cdef inline Vec finite_top(Vec top) noexcept nogil:
    """In a row with nothing but -inf, no score may tie with the top."""
    return select(top == -INF, 0, top)


cdef inline void find_top(Panel* panel, Known* known) noexcept nogil:
    cdef Totals totals
    survey(panel, top_pass, known, &totals)
    known.top = finite_top(totals.top)


cdef inline void keep(const Cursor* at, Vec e) noexcept nogil:
    if has(at, KEPT):
        store(address(at, KEPT, sizeof(real)), e, at.count, False)
    fetch_ahead(at, X)
    if has(at, OUT) and not at.tile.settings.bypass_cache:
        fetch_ahead(at, OUT)


cdef inline void exp_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    """Count the largest scores apart: added to their 1, the small terms would round away."""
    cdef Vec x = score(at)
    cdef Vec e = exp_nonpositive(gap(at, x), ROUGH)
    cdef Mask is_lower = x != at.known.top
    at.found.exact = select(is_lower, at.found.exact - 1, at.found.exact)
    at.found.first.recent = select(is_lower, at.found.first.recent + e, at.found.first.recent)
    keep(at, e)


cdef inline void exp_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, exp_step, EXACT | FIRST)
    # The steps counted the lower scores down, padding included: that shares their one mask.
    cdef Py_ssize_t places = tile.lines if tile.across else (tile.length + LANES - 1) & -LANES
    (<Totals*>found).exact = (<Totals*>found).exact + <real>places


cdef inline Vec exponential(const Cursor* at) noexcept nogil:
    return load(address(at, KEPT, sizeof(real)), at.count)


# The sum of exp(gap) over each row. A row with nothing but -inf is empty, and all three are 0.
cdef struct Partition:
    Mask empty
    Vec excess  # the sum less 1
    Vec inverse


cdef inline Partition partition(Panel* panel, const Known* known) noexcept nogil:
    cdef Totals totals
    cdef Partition z
    survey(panel, exp_pass, known, &totals)
    cdef Vec total = totals.exact + totals.first
    z.empty = total == 0
    z.excess = select(z.empty, 0, (totals.exact - 1) + totals.first)
    z.inverse = select(z.empty, 0, 1 / total)
    return z


cdef inline void softmax_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    cdef Vec p = exponential(at) * at.known.factor
    write(at, OUT, select(p < TINY, 0, p))


cdef inline void softmax_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, softmax_step, 0)


cdef inline void total_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    """A quicker exp_step, for finite tops and a sum whose logarithm is not taken."""
    cdef Vec e = exp_nonpositive(finish_cooling(at, score(at) - at.known.top), ROUGH)
    at.found.first.recent = at.found.first.recent + e
    keep(at, e)


cdef inline void total_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, total_step, FIRST)


cdef inline Outcome softmax(Panel* panel) noexcept nogil:
    cdef Known known
    cdef Totals totals
    find_top(panel, &known)
    if largest_lane(known.top) < INF:
        survey(panel, total_pass, &known, &totals)
        known.factor = select(totals.first == 0, 0, 1 / totals.first)
    else:
        known.factor = partition(panel, &known).inverse
    emit(panel, softmax_pass, exp_pass, &known)
    return Outcome(0, False)


cdef inline void log_softmax_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    write(at, OUT, gap(at, score(at)) - at.known.offset)


cdef inline void log_softmax_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, log_softmax_step, 0)


cdef inline Outcome log_softmax(Panel* panel) noexcept nogil:
    cdef Known known
    find_top(panel, &known)
    known.offset = log1p(partition(panel, &known).excess)
    emit(panel, log_softmax_pass, NULL, &known)
    return Outcome(0, False)


cdef inline Outcome logsumexp(Panel* panel) noexcept nogil:
    cdef Known known
    find_top(panel, &known)
    cdef Partition z = partition(panel, &known)
    write_per_row(panel, SECOND_OUT, select(z.empty, -INF, known.top + log1p(z.excess)))
    return Outcome(0, False)


cdef inline void spread_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    cdef Vec result = exponential(at) * at.known.factor * at.known.special
    if has_option(at, WHERE):
        result = select(read_mask(at, WHERE), result, 0)
    write(at, OUT, result)


cdef inline void spread_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, spread_step, 0)


cdef inline Outcome logsumexp_backward(Panel* panel) noexcept nogil:
    cdef Known known
    find_top(panel, &known)
    known.factor = partition(panel, &known).inverse
    known.special = read_per_row(panel, GRAD)
    emit(panel, spread_pass, exp_pass, &known)
    return Outcome(0, False)


cdef inline void dot_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    cdef Vec y = read(at, X)
    cdef Vec dot = at.found.first.recent
    at.found.first.recent = select(y != 0, mul_add(y, read(at, GRAD), dot), dot)


cdef inline void dot_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, dot_step, FIRST)


cdef inline void centre_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    write(at, OUT, cooled(at, times(read(at, X), read(at, GRAD) - at.known.offset)))
    fetch_ahead(at, X)
    fetch_ahead(at, GRAD)


cdef inline void centre_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, centre_step, 0)


cdef inline Outcome softmax_backward(Panel* panel) noexcept nogil:
    """y (grad - sum(y grad)) / temperature"""
    cdef Known known
    cdef Totals totals
    survey(panel, dot_pass, &known, &totals)
    known.offset = totals.first
    emit(panel, centre_pass, NULL, &known)
    return Outcome(0, False)


cdef inline void grad_sum_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    at.found.first.recent = at.found.first.recent + select(read(at, X) != -INF, read(at, GRAD), 0)


cdef inline void grad_sum_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, grad_sum_step, FIRST)


cdef inline void discount_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    cdef Vec y = read(at, X)
    cdef Vec result = mul_add(-exp(y, ROUGH), at.known.factor, read(at, GRAD))
    write(at, OUT, select(y != -INF, cooled(at, result), 0))
    fetch_ahead(at, X)
    fetch_ahead(at, GRAD)


cdef inline void discount_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, discount_step, 0)


cdef inline Outcome log_softmax_backward(Panel* panel) noexcept nogil:
    """(grad - exp(y) sum(grad)) / temperature"""
    cdef Known known
    cdef Totals totals
    survey(panel, grad_sum_pass, &known, &totals)
    known.factor = totals.first
    emit(panel, discount_pass, NULL, &known)
    return Outcome(0, False)
