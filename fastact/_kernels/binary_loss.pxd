"""Binary cross-entropy from logits, and its gradient, in one pass."""

from libc.math cimport isfinite

from .cursor cimport (
    OUT, Cursor, add_to, along_line, begin, has, met_stray, padded, read, read_broadcast,
    read_checked, write,
)
from .elementary cimport PRECISE, decay, keep_nan, log1p_unit, times
from .interface cimport Outcome, Tile
from .sums cimport CHECK, carry, value_of
from .vector cimport Mask, Vec, magnitude, maximum, real, select, sum_of_lanes


cdef enum:  # streams
    LOGITS = 1
    TARGET
    WEIGHT
    POS_WEIGHT
    LOSS


cdef enum:  # sums
    LOSSES
    SHRUNK_LOSSES  # for a sum that overflows, though its mean need not


cdef enum:
    SHRINKAGE = 1 << 16  # more than the items of a tile


cdef struct Parameters:
    double scale  # 1 over what a mean divides by


cdef inline void step(Cursor* at) noexcept nogil:
    """loss = yes softplus(-x) + no softplus(x); slope = no sigmoid(x) - yes sigmoid(-x)"""
    cdef Vec x = read(at, LOGITS)
    cdef Vec yes = read_checked(at, TARGET)
    cdef Vec no = 1 - yes
    if has(at, POS_WEIGHT):
        yes = yes * read_broadcast(at, POS_WEIGHT)
    if has(at, WEIGHT):
        yes = yes * read_broadcast(at, WEIGHT)
        no = no * read_broadcast(at, WEIGHT)

    cdef Vec e = decay(1, magnitude(x), PRECISE)
    cdef Vec excess = log1p_unit(e)
    cdef Vec loss = keep_nan(
        x, times(yes, maximum(0, -x) + excess) + times(no, maximum(0, x) + excess)
    )
    loss = padded(at, loss, 0)
    add_to(at, LOSSES, loss)
    add_to(at, SHRUNK_LOSSES, loss * <real>(1.0 / SHRINKAGE))
    if has(at, LOSS):
        write(at, LOSS, loss)

    cdef Mask leans_yes = x > 0
    cdef Vec slope
    if has(at, OUT):
        slope = select(leans_yes, no - yes * e, no * e - yes) / (1 + e)
        write(at, OUT, slope * (<const real*>at.state)[0])


cdef inline Outcome cross_entropy(const Tile* tile) noexcept nogil:
    cdef double scale = (<const Parameters*>tile.settings.parameters).scale
    cdef real gradient_scale = scale
    cdef Cursor at
    begin(&at, tile, &gradient_scale)
    at.rare = 1 << WEIGHT | 1 << POS_WEIGHT
    for at.line in range(at.tile.lines):
        along_line(&at, step, 2 | CHECK)
        carry(&at.running, 2)
    cdef double total = sum_of_lanes(value_of(&at.running.sums[<int>LOSSES]))
    if not isfinite(total):
        total = sum_of_lanes(value_of(&at.running.sums[<int>SHRUNK_LOSSES]))
        scale *= SHRINKAGE
    return Outcome(total * scale, met_stray(&at))
