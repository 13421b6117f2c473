"""Binary cross-entropy from logits, and its gradient, in one pass."""

from .activations cimport Formula
from .cursor cimport Cursor, along_line, begin, has, has_option, padded, read, write
from .elementary cimport PRECISE, decay, keep_nan, log1p_unit, times
from .interface cimport OUT, POS_WEIGHT, SECOND_OUT, TARGET, WEIGHT, X, Outcome, Tile
from .sums cimport FIRST, carry, value_of
from .vector cimport (
    Mask, Vec, largest_lane, magnitude, maximum, real, select, sum_of_lanes,
)


cdef inline Vec read_probability(Cursor* at) noexcept nogil:
    """The target. One outside [0, 1] raises at.found.top to 1."""
    cdef Vec target = read(at, TARGET)
    at.found.top = select((target >= 0) & (target <= 1), at.found.top, 1)
    return target


cdef inline void binary_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    """loss = yes softplus(-x) + no softplus(x); slope = no sigmoid(x) - yes sigmoid(-x)"""
    cdef Vec x = read(at, X)
    cdef Vec yes = read_probability(at)
    cdef Vec no = 1 - yes
    if has_option(at, POS_WEIGHT):
        yes = yes * read(at, POS_WEIGHT)
    if has_option(at, WEIGHT):
        yes = yes * read(at, WEIGHT)
        no = no * read(at, WEIGHT)

    cdef Vec e = decay(1, magnitude(x), PRECISE)
    cdef Vec excess = log1p_unit(e)
    cdef Vec loss = keep_nan(
        x, times(yes, maximum(0, -x) + excess) + times(no, maximum(0, x) + excess)
    )
    at.found.first.recent = at.found.first.recent + padded(at, loss, 0)
    if has(at, SECOND_OUT):
        write(at, SECOND_OUT, loss)

    cdef Mask leans_yes = x > 0
    cdef Vec slope
    if has(at, OUT):
        slope = select(leans_yes, no - yes * e, no * e - yes) / (1 + e)
        write(at, OUT, slope * <real>at.tile.settings.scale)


cdef inline Outcome binary_cross_entropy(const Tile* tile) noexcept nogil:
    cdef Cursor at
    begin(&at, tile)
    for at.line in range(at.tile.lines):
        along_line(&at, binary_step, NULL, NULL, FIRST)
        carry(&at.found, FIRST)
    return Outcome(sum_of_lanes(value_of(&at.found.first)), largest_lane(at.found.top) > 0)
