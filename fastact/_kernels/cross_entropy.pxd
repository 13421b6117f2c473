"""Cross-entropy from logits, and its gradient: for plain class indices, and for soft targets."""

from libc.stdint cimport int64_t

from .cursor cimport (
    OUT, Cursor, add_to, begin, down_lines, has, loop_of, padded, read_broadcast, read_checked,
)
from .elementary cimport ROUGH, exp_nonpositive, log1p, times
from .interface cimport GENERAL_LOOP, NATIVE_LOOP, Outcome, Panel, Tile
from .passes cimport COMPACT, as_pass, is_given, of_row, reduce_rows, write_rows
from .row_losses cimport LOSS, TARGET, find_top_logit, partition_logits, report, sample_weights
from .score_gradient cimport ScoreGradient, with_temperature, write_gradient
from .scores cimport (
    BIAS, WHERE, Partition, Scores, gap, kept_exponential, masked, over_exponentials, over_scores,
    score, top_of,
)
from .short_rows cimport has_short_rows, over_short_rows
from .sums cimport CHECK, EVERY_ROW, Sum, Totals, record
from .vector cimport (
    LANES, Mask, Vec, lane, lane_numbers, maximum, mul_add, real, select, set_lane,
)


cdef enum:  # streams
    LABELS = LOSS + 1  # in place of TARGET
    WEIGHT = LOSS + 2


cdef enum:
    LOW_BITS = 20  # of a label; a real may hold only so many


cdef struct Parameters:
    int64_t ignore_index
    double label_smoothing
    double scale  # 1 over what a mean divides by


# The first member of both kernels' states.
cdef struct Labelled:
    ScoreGradient gradient
    Vec label_high, label_low  # if the lanes are rows


cdef inline const Parameters* parameters(const Tile* tile) noexcept nogil:
    return <const Parameters*>tile.settings.parameters


cdef inline Vec read_labels(const Panel* panel, Labelled* rows, Py_ssize_t count) noexcept nogil:
    """Returns 1 for the rows that are ignored."""
    cdef const int64_t* labels = <const int64_t*>panel.tile.streams[<int>LABELS].data
    cdef int64_t ignore_index = parameters(&panel.tile).ignore_index
    cdef Vec ignored = Vec(0), high = Vec(0), low = Vec(0)
    cdef Py_ssize_t row
    for row in range(count):
        set_lane(ignored, row, <int>(labels[row] == ignore_index))
        set_lane(high, row, <int>(labels[row] >> LOW_BITS))
        set_lane(low, row, <int>(labels[row] & ((1 << LOW_BITS) - 1)))
    rows.label_high, rows.label_low = high, low
    return ignored


cdef inline Vec row_weights(const Panel* panel, Labelled* rows) noexcept nogil:
    """Reads the labels too. An ignored row weighs 0."""
    if not is_given(panel, LABELS):
        return sample_weights(panel)
    if panel.rows == LANES:  # the compiler vectorises a loop of known length
        return select(read_labels(panel, rows, LANES) == 0, sample_weights(panel), 0)
    return select(read_labels(panel, rows, panel.rows) == 0, sample_weights(panel), 0)


cdef inline size_t place_of_label(const Cursor* at) noexcept nogil:
    """In the cursor's line, if that lies along a row; huge if the label comes before it."""
    return (<const size_t*>at.tile.streams[<int>LABELS].data)[at.line] - at.tile.start


cdef inline Mask is_label(const Cursor* at) noexcept nogil:
    cdef const Labelled* rows = <const Labelled*>at.state
    cdef size_t place = at.tile.start + at.line
    if at.across:
        return (rows.label_high == <real><int>(place >> LOW_BITS)) & (
            rows.label_low == <real><int>(place & ((1 << LOW_BITS) - 1))
        )
    return lane_numbers() == <real><int>min(place_of_label(at) - at.offset, <size_t>LANES)


# Class indices without smoothing: softmax, corrected at one place in each row.

cdef struct HardTarget:
    Labelled labelled
    Vec gradient_at_label, gradient_per_exponential


cdef enum:  # sums, of one term each
    LABEL_GAP
    LABEL_WEIGHT


cdef inline Vec class_weight(const Cursor* at) noexcept nogil:
    if has(at, WEIGHT):
        return read_broadcast(at, WEIGHT)
    return Vec(1)


cdef inline void pick_step(Cursor* at) noexcept nogil:
    cdef Sum* sums = at.running.sums
    cdef Mask here = is_label(at)
    sums[<int>LABEL_GAP].recent = select(here, gap(at, score(at)), sums[<int>LABEL_GAP].recent)
    sums[<int>LABEL_WEIGHT].recent = select(here, class_weight(at), sums[<int>LABEL_WEIGHT].recent)


cdef inline void pick_pass(const Tile* tile, const void* state, void* into) noexcept nogil:
    """Along a row it goes straight to the label."""
    cdef Totals* totals = <Totals*>into
    cdef Cursor at
    begin(&at, tile, state)
    totals.wanted, totals.out_of_domain = 2, False
    at.rare = 1 << BIAS | 1 << WHERE
    if tile.across and tile.length == LANES and loop_of(&at) == NATIVE_LOOP:
        down_lines(&at, pick_step, 0, LANES, NATIVE_LOOP)
    elif tile.across:
        down_lines(&at, pick_step, 0, tile.length, GENERAL_LOOP)
    record(totals, EVERY_ROW, &at.running, 2)
    at.loop, at.count, at.across = GENERAL_LOOP, 1, False
    for at.line in range(0 if tile.across else tile.lines):
        at.offset = place_of_label(&at)
        if 0 <= at.offset < tile.length:
            set_lane(totals.sums[<int>LABEL_GAP].value, at.line, lane(gap(&at, score(&at)), 0))
            set_lane(totals.sums[<int>LABEL_WEIGHT].value, at.line, lane(class_weight(&at), 0))


cdef inline void hard_gradient_step(Cursor* at) noexcept nogil:
    cdef const HardTarget* rows = <const HardTarget*>at.state
    cdef Vec elsewhere = times(of_row(at, rows.gradient_per_exponential), kept_exponential(at))
    write_gradient(at, select(is_label(at), of_row(at, rows.gradient_at_label), elsewhere))


cdef inline Outcome with_hard_target(Panel* panel, bint is_short) noexcept nogil:
    cdef HardTarget rows
    cdef Scores* scores = &rows.labelled.gradient.scores
    cdef Totals totals
    cdef double scale = parameters(&panel.tile).scale
    cdef Vec weight = row_weights(panel, &rows.labelled)
    find_top_logit(panel, is_short, scores)
    if is_short:
        over_short_rows(pick_step, panel, &rows, &totals)
    else:
        reduce_rows(panel, as_pass(pick_pass), &rows, &totals)
    weight = times(weight, totals.sums[<int>LABEL_WEIGHT].value)
    cdef Vec label_gap = totals.sums[<int>LABEL_GAP].value
    cdef Partition z = partition_logits(panel, is_short, scores)

    cdef Vec factor, miss  # 1 - p at the label; where the label leads, that would cancel
    if is_given(panel, OUT):
        miss = select(
            label_gap == 0,
            z.excess * z.inverse,
            mul_add(-exp_nonpositive(label_gap, ROUGH), z.inverse, 1),
        )
        factor = with_temperature(panel, &rows.labelled.gradient, weight * <real>scale)
        rows.gradient_per_exponential = times(factor, z.inverse)
        rows.gradient_at_label = times(factor, 0 - miss)
        if is_short:
            over_short_rows(hard_gradient_step, panel, &rows, &totals)
        else:
            write_rows(panel, as_pass(over_exponentials, hard_gradient_step), &rows)
    return Outcome(report(panel, weight, log1p(z.excess) - label_gap, scale), False)


# Class weights or smoothed indices: with masses q, loss = -sum(q log p), gradient = p sum(q) - q.

cdef struct SoftTarget:
    Labelled labelled
    real confidence  # smoothing makes a target t into confidence * t + spread
    Vec spread
    Vec factor, gradient_per_exponential
    # Where one class holds most of the probability, p sum(q) - q would cancel. Only it has e = 1.
    Vec leading_exponential, leading_gradient


cdef enum:  # sums
    MASS
    WEIGHTED_GAPS
    MASS_BELOW_TOP


cdef inline void kept_classes_step(Cursor* at) noexcept nogil:
    add_to(at, 0, maximum(masked(at, Vec(1)), 0))


cdef inline Vec mass(Cursor* at) noexcept nogil:
    cdef const SoftTarget* rows = <const SoftTarget*>at.state
    cdef Vec q, spread = of_row(at, rows.spread)
    if has(at, LABELS):
        q = select(is_label(at), 1, 0)
    else:
        q = read_checked(at, TARGET)
    if has(at, WHERE):
        spread = maximum(masked(at, spread), 0)
    q = mul_add(q, rows.confidence, spread)
    if has(at, WEIGHT):
        q = q * read_broadcast(at, WEIGHT)
    return padded(at, q, 0)


cdef inline void mass_step(Cursor* at) noexcept nogil:
    cdef Vec x = score(at)
    cdef Vec q = mass(at)
    add_to(at, MASS, q)
    add_to(at, WEIGHTED_GAPS, times(q, gap(at, x)))
    add_to(at, MASS_BELOW_TOP, select(x == top_of(at), 0, q))


cdef inline void soft_gradient_step(Cursor* at) noexcept nogil:
    cdef const SoftTarget* rows = <const SoftTarget*>at.state
    cdef Vec e = kept_exponential(at)
    cdef Vec factor = of_row(at, rows.factor)
    cdef Vec gradient = mul_add(e, of_row(at, rows.gradient_per_exponential), -(mass(at) * factor))
    cdef Mask leads = e >= of_row(at, rows.leading_exponential)
    gradient = select(leads, of_row(at, rows.leading_gradient), gradient)
    write_gradient(at, select(factor == 0, 0, gradient))


cdef inline Outcome with_soft_target(Panel* panel, bint is_short) noexcept nogil:
    cdef SoftTarget rows
    cdef Scores* scores = &rows.labelled.gradient.scores
    cdef Totals totals
    cdef double scale = parameters(&panel.tile).scale
    cdef double smoothing = parameters(&panel.tile).label_smoothing
    cdef Vec weight = row_weights(panel, &rows.labelled)
    rows.confidence = 1 - smoothing
    rows.spread = Vec(smoothing / max(panel.row_length, 1))
    if not is_short and smoothing and is_given(panel, WHERE):
        reduce_rows(panel, as_pass(over_scores, kept_classes_step, 1 | COMPACT), &rows, &totals)
        rows.spread = <real>smoothing / maximum(totals.sums[0].value, 1)
    find_top_logit(panel, is_short, scores)
    if is_short:
        over_short_rows(mass_step, panel, &rows, &totals)
    else:
        reduce_rows(panel, as_pass(over_scores, mass_step, 3 | CHECK), &rows, &totals)
    cdef bint out_of_domain = totals.out_of_domain
    cdef Vec whole = totals.sums[<int>MASS].value
    cdef Vec below_top = totals.sums[<int>MASS_BELOW_TOP].value
    cdef Partition z = partition_logits(panel, is_short, scores)
    cdef Vec weighted_gaps = totals.sums[<int>WEIGHTED_GAPS].value
    cdef Vec losses = whole * log1p(z.excess) - weighted_gaps
    weight = select((whole != 0) | (weighted_gaps != 0), weight, 0)  # padding has no target

    if is_given(panel, OUT):
        rows.factor = with_temperature(panel, &rows.labelled.gradient, weight * <real>scale)
        rows.gradient_per_exponential = whole * z.inverse * rows.factor
        rows.leading_exponential = select(z.excess < 0.5, 1, 2)
        rows.leading_gradient = (below_top - whole * z.excess * z.inverse) * rows.factor
        if is_short:
            over_short_rows(soft_gradient_step, panel, &rows, &totals)
        else:
            write_rows(panel, as_pass(over_exponentials, soft_gradient_step), &rows)
    return Outcome(report(panel, weight, losses, scale), out_of_domain)


cdef inline Outcome cross_entropy(Panel* panel) noexcept nogil:
    cdef bint is_short = has_short_rows(panel)
    if is_given(panel, LABELS) and parameters(&panel.tile).label_smoothing == 0:
        return with_hard_target(panel, True) if is_short else with_hard_target(panel, False)
    return with_soft_target(panel, True) if is_short else with_soft_target(panel, False)
