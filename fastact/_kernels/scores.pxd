"""Scores, their largest and the sum of their exponentials: what the softmax family shares.

The maximum is found before any sum, so the sums of a long row's segments need no rescaling.
"""

from .cursor cimport (
    OUT, Cursor, Step, address, fetch_ahead, has, padded, read, read_broadcast, read_mask,
)
from .elementary cimport ROUGH, exp_nonpositive, times
from .interface cimport SCRATCH, Panel, Tile
from .passes cimport as_pass, is_given, of_row, over_rows, read_per_row, reduce_rows, set_of_row
from .pipeline cimport Finish, pipeline
from .sums cimport COUNT, LARGEST, Totals, value_of
from .vector cimport (
    HUGE_REAL, INF, LANES, TINY, Mask, Vec, first_lanes, lane, largest_lane, load, magnitude,
    maximum, minimum, mul_add, real, select, store, sum_of_lanes,
)


cdef enum:  # streams; a kernel numbers its others from OWN_STREAMS on
    X = 1
    TEMPERATURE
    BIAS
    WHERE
    OWN_STREAMS
    SCORE_MASKS = 1 << BIAS | 1 << WHERE  # which the quickest loops do not look for
    SCORE_OPTIONS = 1 << TEMPERATURE | SCORE_MASKS


# (x - origin) / temperature is (x shrink + shift) inverse boost, in which nothing overflows early.
cdef struct Temperature:
    Vec shrink, shift, inverse, boost
    bint magnifies  # some row's temperature is below 1
    bint boosted  # some row's is 0, or so small that it has no reciprocal


# The first member of each kernel's state.
cdef struct Scores:
    Vec top  # the largest
    Temperature temperature


cdef inline void over_scores(
    Step step, int wanted, const Tile* tile, const void* state, void* totals
) noexcept nogil:
    over_rows(step, wanted, SCORE_MASKS, tile, state, totals)


cdef inline void read_temperature(const Panel* panel, Scores* scores) noexcept nogil:
    """With an origin of 0."""
    if not is_given(panel, TEMPERATURE):
        return
    cdef Temperature* own = &scores.temperature
    cdef Vec value = read_per_row(panel, TEMPERATURE, 1)
    own.shrink = select(value > 1, 1.0 / 16, 1)
    own.shift = Vec(0)
    own.boost = select(value == 0, INF, select(value < TINY, 2.0**60, 1))
    own.inverse = select(value == 0, 1, 1 / (value * own.shrink * own.boost))
    own.magnifies = largest_lane(-value) > -1
    own.boosted = own.magnifies and largest_lane(own.boost) > 1


cdef inline Vec tempered(const Cursor* at, Vec x) noexcept nogil:
    """(x - origin) / temperature"""
    cdef const Temperature* own = &(<const Scores*>at.state).temperature
    if not has(at, TEMPERATURE):
        return x
    x = mul_add(x, of_row(at, own.shrink), of_row(at, own.shift)) * of_row(at, own.inverse)
    if own.boosted:
        x = times(x, of_row(at, own.boost))
    return x


cdef inline Vec masked(const Cursor* at, Vec x) noexcept nogil:
    if has(at, WHERE):
        x = select(read_mask(at, WHERE), x, -INF)
    return padded(at, x, -INF)


cdef inline Vec score(const Cursor* at) noexcept nogil:
    """Without a bias the temperature waits until the maximum is subtracted."""
    cdef Vec x = read(at, X)
    if has(at, BIAS):
        if has(at, TEMPERATURE) and (<const Scores*>at.state).temperature.magnifies:
            # A finite x stays finite, so that a bias of -inf still masks it.
            x = select(x < INF, minimum(HUGE_REAL, tempered(at, x)), x)
        else:
            x = tempered(at, x)
        x = x + read_broadcast(at, BIAS)
    return masked(at, x)


cdef inline Vec top_of(const Cursor* at) noexcept nogil:
    return of_row(at, (<const Scores*>at.state).top)


cdef inline Vec finite_gap(const Cursor* at, Vec x) noexcept nogil:
    """The score less the row's largest, if that is finite."""
    if has(at, TEMPERATURE) and not has(at, BIAS):
        return tempered(at, x)
    return x - top_of(at)


cdef inline Vec gap(const Cursor* at, Vec x) noexcept nogil:
    """Likewise, but 0 where both are infinite."""
    if at.ordinary_rows:
        return finite_gap(at, x)
    return select(x != top_of(at), finite_gap(at, x), 0)


cdef inline void top_step(Cursor* at) noexcept nogil:
    at.running.largest = maximum(score(at), at.running.largest)


cdef inline void origin_step(Cursor* at) noexcept nogil:
    cdef Vec x = select(read_broadcast(at, BIAS) > -INF, read(at, X), -INF)
    at.running.largest = maximum(masked(at, x), at.running.largest)


cdef inline void set_top(const Panel* panel, Scores* scores, Vec largest) noexcept nogil:
    """In a row with nothing but -inf, no score may tie with the top."""
    scores.top = select(largest == -INF, 0, largest)
    if is_given(panel, TEMPERATURE) and not is_given(panel, BIAS):
        scores.temperature.shift = -scores.top * scores.temperature.shrink


cdef inline bint may_overflow(const Panel* panel, const Scores* scores) noexcept nogil:
    return is_given(panel, BIAS) and is_given(panel, TEMPERATURE) and scores.temperature.magnifies


cdef inline void find_top(Panel* panel, Scores* scores) noexcept nogil:
    cdef Totals totals
    cdef Vec size, origin
    read_temperature(panel, scores)
    reduce_rows(panel, as_pass(over_scores, top_step, LARGEST), scores, &totals)
    if may_overflow(panel, scores):
        # Where x / temperature has overflowed, start again from the row's largest x.
        size = magnitude(select(first_lanes(panel.rows), totals.largest, 0))
        if largest_lane(size) > HUGE_REAL / 2:
            reduce_rows(panel, as_pass(over_scores, origin_step, LARGEST), scores, &totals)
            origin = select(magnitude(totals.largest) < INF, totals.largest, 0)
            origin = select(size > HUGE_REAL / 2, origin, 0)
            scores.temperature.shift = -origin * scores.temperature.shrink
            reduce_rows(panel, as_pass(over_scores, top_step, LARGEST), scores, &totals)
    set_top(panel, scores, totals.largest)


cdef inline bint finish_top(const Cursor* at, void* state) noexcept nogil:
    """set_top for one row."""
    cdef Scores* scores = <Scores*>state
    cdef real top = largest_lane(at.running.largest)
    top = 0 if top == -INF else top
    set_of_row(at, scores.top, top)
    if at.tile.present & (1 << TEMPERATURE | 1 << BIAS) == 1 << TEMPERATURE:
        set_of_row(at, scores.temperature.shift, -top * lane(scores.temperature.shrink, at.line))
    return top < INF


cdef inline void pipeline_scores(
    Step add, int wanted, Finish finish_sums, Step write, bint keeps, Panel* panel, Scores* scores
) noexcept nogil:
    """find_top, a pass that sums and one that writes, for a pipelined panel."""
    cdef Scores trial  # no pass may see the state itself, or the loop would reload it at each step
    read_temperature(panel, scores)
    if may_overflow(panel, scores):
        find_top(panel, &trial)
        scores.temperature.shift = trial.temperature.shift
    pipeline(
        top_step, finish_top, add, wanted, finish_sums, write, keeps << SCRATCH, 1 << TEMPERATURE,
        SCORE_MASKS, 1 << X | (write != NULL) << OUT, &panel.tile, scores,
    )


cdef inline void keep(const Cursor* at, Vec e) noexcept nogil:
    if has(at, SCRATCH):
        store(address(at, SCRATCH, sizeof(real)), e, at.count, False)
    fetch_ahead(at, X)
    if has(at, OUT) and not at.tile.settings.bypass_cache:
        fetch_ahead(at, OUT)


cdef inline Vec kept_exponential(const Cursor* at) noexcept nogil:
    return load(address(at, SCRATCH, sizeof(real)), at.count)


cdef inline void exp_step(Cursor* at) noexcept nogil:
    """Count the largest scores apart: added to their 1, the small terms would round away."""
    cdef Vec x = score(at)
    cdef Vec e = exp_nonpositive(gap(at, x), ROUGH)
    cdef Mask is_lower = x != top_of(at)
    cdef Vec lower = at.running.sums[0].recent
    at.running.count = select(is_lower, at.running.count - 1, at.running.count)
    at.running.sums[0].recent = select(is_lower, lower + e, lower)
    keep(at, e)


cdef inline void exp_pass(const Tile* tile, const void* state, void* into) noexcept nogil:
    over_scores(exp_step, 1 | COUNT, tile, state, into)
    # The steps counted the lower scores down, padding included: that shares their one mask.
    cdef Py_ssize_t places = tile.lines if tile.across else (tile.length + LANES - 1) & -LANES
    (<Totals*>into).count.value = (<Totals*>into).count.value + <real>places


cdef inline void over_exponentials(
    Step step, const Tile* tile, const void* state, void* totals
) noexcept nogil:
    """For a step that writes, from the kept exponentials."""
    if tile.lost_scratch:
        as_pass(exp_pass)(tile, state, totals)
    over_scores(step, 0, tile, state, totals)


# The sum of exp(gap) over each row. A row with nothing but -inf is empty, and both are 0.
cdef struct Partition:
    Mask empty
    Vec excess  # the sum less 1
    Vec inverse


cdef inline Partition partition_of(Vec ties, Vec lower) noexcept nogil:
    cdef Partition z
    z.empty = ties + lower == 0
    z.excess = select(z.empty, 0, (ties - 1) + lower)
    z.inverse = select(z.empty, 0, 1 / (ties + lower))
    return z


cdef inline Partition partition(Panel* panel, const Scores* scores) noexcept nogil:
    cdef Totals totals
    reduce_rows(panel, as_pass(exp_pass), scores, &totals)
    return partition_of(totals.count.value, totals.sums[0].value)


cdef inline real ties_of_row(const Cursor* at) noexcept nogil:
    """After exp_step has gone along one row."""
    return sum_of_lanes(at.running.count) + <real>((at.tile.length + LANES - 1) & -LANES)


cdef inline real sum_of_row(const Cursor* at) noexcept nogil:
    return sum_of_lanes(value_of(&at.running.sums[0]))
