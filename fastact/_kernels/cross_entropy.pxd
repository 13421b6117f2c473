"""Cross-entropy from logits, and its gradient: for plain class indices, and for soft targets."""

from libc.stdint cimport int64_t

from .activations cimport Formula
from .binary_loss cimport read_probability
from .cursor cimport Cursor, Step, padded, read, write
from .elementary cimport ROUGH, exp_nonpositive, log1p, times
from .interface cimport (
    BACKWARD, CLASS_WEIGHT, OUT, SECOND_OUT, TARGET, Outcome, Panel, Tile,
)
from .passes cimport emit, over_rows, position, survey, write_per_row
from .softmax cimport (
    Partition, below, exp_pass, exponential, find_top, finite_top, gap, partition, score,
)
from .sums cimport EXACT, FIRST, SECOND, THIRD, TOP, Known, Totals
from .vector cimport (
    LANES, Mask, Vec, first_lanes, largest_lane, maximum, mul_add, real, select, set_lane,
    sum_of_lanes,
)


cdef inline const int64_t* labels_of(const Tile* tile) noexcept nogil:
    return <const int64_t*>tile.streams[TARGET].data if tile.settings.labelled else NULL


cdef inline Mask counted_rows(const Panel* panel) noexcept nogil:
    cdef Vec ignored = Vec(0)
    cdef const int64_t* labels = labels_of(&panel.tile)
    cdef Py_ssize_t row
    if labels != NULL:
        for row in range(panel.rows):
            set_lane(ignored, row, labels[row] == panel.tile.settings.ignored_label)
    return ignored == 0


cdef inline void over_labelled_rows(
    const Tile* tile, const void* known, void* found, Step step, int sums
) noexcept nogil:
    """Labels count from the tile's start, so that a float holds those that fall within it."""
    cdef Known labelled = (<const Known*>known)[0]
    cdef const int64_t* labels = labels_of(tile)
    cdef Py_ssize_t row
    labelled.label = Vec(-1)
    if labels != NULL:
        for row in range(tile.length if tile.across else tile.lines):
            set_lane(labelled.label, row, max(labels[row], -1) - tile.start)
    over_rows(tile, &labelled, found, step, sums)


cdef inline Mask at_label(const Cursor* at) noexcept nogil:
    return position(at) == at.known.label


cdef inline double report(const Panel* panel, Vec losses) noexcept nogil:
    """Store the rows' losses if they are wanted, and return their sum."""
    if panel.tile.streams[SECOND_OUT].data != NULL:
        write_per_row(panel, SECOND_OUT, losses)
        return 0
    # Scaled down, the sum cannot overflow a real.
    cdef Vec scaled = select(first_lanes(panel.rows), losses * <real>(1.0 / LANES), 0)
    return <double>sum_of_lanes(scaled) * LANES


cdef inline bint wants_gradient(const Panel* panel) noexcept nogil:
    return panel.tile.settings.mode == BACKWARD


# Class indices without smoothing: softmax, corrected at one place in each row.

cdef inline void pick_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    cdef Vec x = score(at)
    at.found.top = maximum(x, at.found.top)
    at.found.exact = select(at_label(at), padded(at, x, 0), at.found.exact)


cdef inline void pick_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_labelled_rows(tile, known, found, pick_step, TOP | EXACT)


cdef inline void weight_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    at.found.exact = select(at_label(at), read(at, CLASS_WEIGHT), at.found.exact)


cdef inline void weight_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_labelled_rows(tile, known, found, weight_step, EXACT)


cdef inline void hard_gradient_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    cdef Vec elsewhere = times(at.known.factor, exponential(at))
    write(at, OUT, select(at_label(at), at.known.special, elsewhere))


cdef inline void hard_gradient_pass(
    const Tile* tile, const void* known, void* found
) noexcept nogil:
    over_labelled_rows(tile, known, found, hard_gradient_step, 0)


cdef inline Outcome hard_cross_entropy(Panel* panel) noexcept nogil:
    cdef Known known
    cdef Totals totals
    cdef Mask counted = counted_rows(panel)
    cdef Vec weight = Vec(1)
    if panel.tile.settings.weighted:
        survey(panel, weight_pass, &known, &totals)
        weight = totals.exact
    survey(panel, pick_pass, &known, &totals)
    known.top = finite_top(totals.top)
    cdef Vec label_gap = below(totals.exact, known.top)
    cdef Partition z = partition(panel, &known)
    cdef Vec losses = select(counted, times(weight, log1p(z.excess) - label_gap), 0)

    cdef Vec miss  # 1 - p at the label; where the label leads, that subtraction would cancel
    if wants_gradient(panel):
        miss = select(
            label_gap == 0,
            z.excess * z.inverse,
            mul_add(-exp_nonpositive(label_gap, ROUGH), z.inverse, 1),
        )
        weight = select(counted, weight * <real>panel.tile.settings.scale, 0)
        known.factor = times(weight, z.inverse)
        known.special = times(weight, 0 - miss)
        emit(panel, hard_gradient_pass, exp_pass, &known)
    return Outcome(report(panel, losses), False)


# Probabilities or smoothed indices: with masses q, loss = -sum(q log p), gradient = p sum(q) - q.

cdef inline Vec mass(Cursor* at) noexcept nogil:
    cdef Vec q
    if at.tile.settings.labelled:
        q = select(at_label(at), 1, 0)
    else:
        q = read_probability(at)
    q = mul_add(q, <real>at.tile.settings.confidence, <real>at.tile.settings.spread)
    if at.tile.settings.weighted:
        q = q * read(at, CLASS_WEIGHT)
    return padded(at, q, 0)


cdef inline void mass_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    cdef Vec x = score(at)
    cdef Vec q = mass(at)
    at.found.first.recent = at.found.first.recent + q
    at.found.second.recent = at.found.second.recent + times(q, gap(at, x))
    at.found.third.recent = at.found.third.recent + select(x == at.known.top, 0, q)


cdef inline void mass_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_labelled_rows(tile, known, found, mass_step, TOP | FIRST | SECOND | THIRD)


cdef inline void soft_gradient_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    cdef Vec e = exponential(at)
    cdef Vec general = mul_add(e, at.known.factor, -(mass(at) * at.known.offset))
    cdef Vec gradient = select(e >= at.known.threshold, at.known.special, general)
    write(at, OUT, select(at.known.offset == 0, 0, gradient))


cdef inline void soft_gradient_pass(
    const Tile* tile, const void* known, void* found
) noexcept nogil:
    over_labelled_rows(tile, known, found, soft_gradient_step, 0)


cdef inline Outcome soft_cross_entropy(Panel* panel) noexcept nogil:
    cdef Known known
    cdef Totals masses
    cdef Mask counted = counted_rows(panel)
    find_top(panel, &known)
    survey(panel, mass_pass, &known, &masses)
    cdef Vec whole = masses.first
    cdef Vec weighted_gaps = masses.second
    cdef Vec off_top = masses.third
    cdef Partition z = partition(panel, &known)
    cdef Vec losses = select(counted, whole * log1p(z.excess) - weighted_gaps, 0)

    if wants_gradient(panel):
        known.offset = select(counted, <real>panel.tile.settings.scale, 0)
        known.factor = whole * z.inverse * known.offset
        # Where one class holds most of the probability, only it has e = 1, and p sum(q) - q
        # would cancel there.
        known.threshold = select(z.excess < 0.5, 1, 2)
        known.special = (off_top - whole * z.excess * z.inverse) * known.offset
        emit(panel, soft_gradient_pass, exp_pass, &known)
    return Outcome(report(panel, losses), largest_lane(masses.top) > 0)
