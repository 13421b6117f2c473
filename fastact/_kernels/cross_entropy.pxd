"""Cross-entropy from logits, and its gradient: for plain class indices, and for soft targets."""

from libc.stdint cimport int64_t

from .cursor cimport (
    OUT, Cursor, add_to, has, padded, read_broadcast, read_checked, write,
)
from .elementary cimport ROUGH, exp_nonpositive, log1p, times
from .interface cimport Outcome, Panel, Tile
from .passes cimport as_pass, is_given, of_row, reduce_rows, write_per_row, write_rows
from .scores cimport (
    OWN_STREAMS, Partition, Scores, find_top, gap, kept_exponential, over_exponentials,
    over_scores, partition, score, set_top, top_of,
)
from .sums cimport CHECK, COUNT, LARGEST, Totals
from .vector cimport (
    LANES, Mask, Vec, first_lanes, lane_numbers, maximum, mul_add, real, select, set_lane,
    sum_of_lanes,
)


cdef enum:  # streams; a call has one of the first two
    TARGET = OWN_STREAMS
    LABELS = OWN_STREAMS + 1
    WEIGHT = OWN_STREAMS + 2
    LOSS = OWN_STREAMS + 3


cdef enum:
    LOW_BITS = 20  # of a label; a real may hold only so many


cdef struct Parameters:
    int64_t ignore_index
    double label_smoothing
    double scale  # 1 over what a mean divides by


# The first member of both kernels' states.
cdef struct Labelled:
    Scores scores
    Vec label_high, label_low


cdef inline const Parameters* parameters(const Tile* tile) noexcept nogil:
    return <const Parameters*>tile.settings.parameters


cdef inline Mask read_labels(const Panel* panel, Labelled* rows) noexcept nogil:
    """Returns which rows count."""
    cdef const char* labels = panel.tile.streams[<int>LABELS].data
    cdef Vec ignored = Vec(0)
    cdef int64_t label
    cdef Py_ssize_t row
    if is_given(panel, LABELS):
        for row in range(panel.rows):
            label = (<const int64_t*>labels)[row]
            set_lane(ignored, row, label == parameters(&panel.tile).ignore_index)
            set_lane(rows.label_high, row, label >> LOW_BITS)
            set_lane(rows.label_low, row, label & ((1 << LOW_BITS) - 1))
    return ignored == 0


cdef inline Vec at_label(const Cursor* at, Vec there, Vec elsewhere) noexcept nogil:
    cdef const Labelled* rows = <const Labelled*>at.state
    cdef size_t place = at.tile.start + at.line
    if at.across:
        return select(
            (rows.label_high == <real><int>(place >> LOW_BITS))
            & (rows.label_low == <real><int>(place & ((1 << LOW_BITS) - 1))),
            there,
            elsewhere,
        )
    place = (<const size_t*>at.tile.streams[<int>LABELS].data)[at.line] - at.tile.start - at.offset
    if place >= <size_t>at.count:
        return elsewhere
    return select(lane_numbers() == <real><int>place, there, elsewhere)


cdef inline double report(const Panel* panel, Vec losses) noexcept nogil:
    """Store the rows' losses if they are wanted. Otherwise return their part of the result."""
    if is_given(panel, LOSS):
        write_per_row(panel, LOSS, losses)
        return 0
    # Scaled down, the sum cannot overflow before the mean does.
    cdef Vec scaled = select(first_lanes(panel.rows), losses * <real>(1.0 / LANES), 0)
    cdef double scale = parameters(&panel.tile).scale
    return sum_of_lanes(scaled) * (scale * LANES) if scale else 0


# Class indices without smoothing: softmax, corrected at one place in each row.

cdef struct HardTarget:
    Labelled labelled
    Vec gradient_at_label, gradient_per_exponential


cdef inline void pick_step(Cursor* at) noexcept nogil:
    cdef Vec x = score(at)
    at.running.largest = maximum(x, at.running.largest)
    at.running.count = at_label(at, x, at.running.count)


cdef inline void weight_step(Cursor* at) noexcept nogil:
    at.running.count = at_label(at, read_broadcast(at, WEIGHT), at.running.count)


cdef inline void hard_gradient_step(Cursor* at) noexcept nogil:
    cdef const HardTarget* rows = <const HardTarget*>at.state
    cdef Vec elsewhere = times(of_row(at, rows.gradient_per_exponential), kept_exponential(at))
    write(at, OUT, at_label(at, of_row(at, rows.gradient_at_label), elsewhere))


cdef inline Outcome with_hard_target(Panel* panel) noexcept nogil:
    cdef HardTarget rows
    cdef Scores* scores = &rows.labelled.scores
    cdef Totals totals
    cdef Mask counted = read_labels(panel, &rows.labelled)
    cdef Vec weight = Vec(1)
    if is_given(panel, WEIGHT):
        reduce_rows(panel, as_pass(over_scores, weight_step, COUNT), &rows, &totals)
        weight = totals.count.value
    reduce_rows(panel, as_pass(over_scores, pick_step, LARGEST | COUNT), &rows, &totals)
    set_top(panel, scores, totals.largest)
    cdef Vec label_gap = select(
        totals.count.value != scores.top, totals.count.value - scores.top, 0
    )
    cdef Partition z = partition(panel, scores)
    cdef Vec losses = select(counted, times(weight, log1p(z.excess) - label_gap), 0)

    cdef Vec miss  # 1 - p at the label; where the label leads, that subtraction would cancel
    if is_given(panel, OUT):
        miss = select(
            label_gap == 0,
            z.excess * z.inverse,
            mul_add(-exp_nonpositive(label_gap, ROUGH), z.inverse, 1),
        )
        weight = select(counted, weight * <real>parameters(&panel.tile).scale, 0)
        rows.gradient_per_exponential = times(weight, z.inverse)
        rows.gradient_at_label = times(weight, 0 - miss)
        write_rows(panel, as_pass(over_exponentials, hard_gradient_step), &rows)
    return Outcome(report(panel, losses), False)


# Class weights or smoothed indices: with masses q, loss = -sum(q log p), gradient = p sum(q) - q.

cdef struct SoftTarget:
    Labelled labelled
    real confidence, spread  # smoothing makes a target t into confidence * t + spread
    Vec scale, gradient_per_exponential
    # Where one class holds most of the probability, p sum(q) - q would cancel. Only it has e = 1.
    Vec leading_exponential, leading_gradient


cdef enum:  # sums
    MASS
    WEIGHTED_GAPS
    MASS_BELOW_TOP


cdef inline Vec mass(Cursor* at) noexcept nogil:
    cdef const SoftTarget* rows = <const SoftTarget*>at.state
    cdef Vec q
    if has(at, LABELS):
        q = at_label(at, Vec(1), Vec(0))
    else:
        q = read_checked(at, TARGET)
    q = mul_add(q, rows.confidence, rows.spread)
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
    cdef Vec scale = of_row(at, rows.scale)
    cdef Vec gradient = mul_add(e, of_row(at, rows.gradient_per_exponential), -(mass(at) * scale))
    cdef Mask leads = e >= of_row(at, rows.leading_exponential)
    gradient = select(leads, of_row(at, rows.leading_gradient), gradient)
    write(at, OUT, select(scale == 0, 0, gradient))


cdef inline Outcome with_soft_target(Panel* panel) noexcept nogil:
    cdef SoftTarget rows
    cdef Totals totals
    cdef Mask counted = read_labels(panel, &rows.labelled)
    rows.confidence = 1 - parameters(&panel.tile).label_smoothing
    rows.spread = parameters(&panel.tile).label_smoothing / max(panel.row_length, 1)
    find_top(panel, &rows.labelled.scores)
    reduce_rows(panel, as_pass(over_scores, mass_step, 3 | CHECK), &rows, &totals)
    cdef Vec whole = totals.sums[<int>MASS].value
    cdef Vec below_top = totals.sums[<int>MASS_BELOW_TOP].value
    cdef Partition z = partition(panel, &rows.labelled.scores)
    cdef Vec losses = whole * log1p(z.excess) - totals.sums[<int>WEIGHTED_GAPS].value

    if is_given(panel, OUT):
        rows.scale = select(counted, <real>parameters(&panel.tile).scale, 0)
        rows.gradient_per_exponential = whole * z.inverse * rows.scale
        rows.leading_exponential = select(z.excess < 0.5, 1, 2)
        rows.leading_gradient = (below_top - whole * z.excess * z.inverse) * rows.scale
        write_rows(panel, as_pass(over_exponentials, soft_gradient_step), &rows)
    return Outcome(report(panel, select(counted, losses, 0)), totals.out_of_domain)


cdef inline Outcome cross_entropy(Panel* panel) noexcept nogil:
    if is_given(panel, LABELS) and parameters(&panel.tile).label_smoothing == 0:
        return with_hard_target(panel)
    return with_soft_target(panel)
