"""How a formula becomes a kernel: alone, with a bias, times a gradient, or as a gate."""

from .activations cimport Formula, leak
from .cursor cimport (
    Cursor, Step, along_line, begin, fetch_ahead, has_option, is_plain, read, write,
)
from .interface cimport (
    BACKWARD, BIAS, FORWARD, GRAD, OUT, SECOND_OUT, SLOPE, VALUE, X, Outcome, Tile,
)
from .vector cimport INF, Vec, magnitude, select


cdef inline Outcome each(const Tile* tile, Step step, Formula f, Formula slope) noexcept nogil:
    cdef Cursor at
    begin(&at, tile)
    for at.line in range(at.tile.lines):
        along_line(&at, step, f, slope, 0)
    return Outcome(0, False)


cdef inline Vec biased(const Cursor* at) noexcept nogil:
    cdef Vec x = read(at, X)
    if not is_plain(at):
        fetch_ahead(at, X)
    if has_option(at, BIAS):
        x = x + read(at, BIAS)
    return x


cdef inline void forward(Cursor* at, Formula f, Formula slope) noexcept nogil:
    write(at, OUT, f(biased(at), at.parameters))


cdef inline void backward(Cursor* at, Formula f, Formula slope) noexcept nogil:
    cdef Vec derivative = slope(biased(at), at.parameters)
    write(at, OUT, read(at, GRAD) * derivative)
    if not is_plain(at):
        fetch_ahead(at, GRAD)


cdef inline void gated_forward(Cursor* at, Formula f, Formula slope) noexcept nogil:
    cdef Vec opening = f(read(at, X), at.parameters)
    write(at, OUT, opening * read(at, VALUE))


cdef inline void gated_backward(Cursor* at, Formula f, Formula slope) noexcept nogil:
    cdef Vec gate = read(at, X)
    cdef Vec opening = f(gate, at.parameters)
    cdef Vec derivative = slope(gate, at.parameters)
    cdef Vec grad = read(at, GRAD)
    cdef Vec value = read(at, VALUE)
    cdef Vec both = grad * value
    # Either order of the three factors can leave the range on the way, but not both.
    write(at, OUT, select(magnitude(both) < INF, both * derivative, grad * (value * derivative)))
    write(at, SECOND_OUT, grad * opening)


cdef inline void prelu_forward(Cursor* at, Formula f, Formula slope) noexcept nogil:
    write(at, OUT, leak(read(at, X), read(at, SLOPE)))


cdef inline Outcome activation(
    const Tile* tile, Formula f, Formula slope, Formula slope_y
) noexcept nogil:
    """slope_y is NULL where the output does not determine the derivative."""
    if tile.settings.mode == FORWARD:
        return each(tile, forward, f, NULL)
    if tile.settings.mode == BACKWARD or slope_y == slope or slope_y == NULL:
        return each(tile, backward, NULL, slope)
    return each(tile, backward, NULL, slope_y)


cdef inline Outcome gated(const Tile* tile, Formula f, Formula slope) noexcept nogil:
    if tile.settings.mode == FORWARD:
        return each(tile, gated_forward, f, NULL)
    return each(tile, gated_backward, f, slope)
