"""What an activation's formulas are used for: alone, times a gradient, or as a gate."""

from .cursor cimport OUT, Cursor, fetch_ahead, has, read, read_broadcast, write
from .elementary cimport times
from .interface cimport GENERAL_LOOP
from .items cimport Formula, apply
from .vector cimport INF, Vec, magnitude, select


cdef enum:  # streams; a gate is X, and its gradient OUT
    X = 1
    BIAS
    GRAD
    VALUE
    GRAD_VALUE


cdef inline Vec read_ahead(const Cursor* at, int stream) noexcept nogil:
    if at.loop == GENERAL_LOOP:
        fetch_ahead(at, stream)
    return read(at, stream)


cdef inline Vec biased(const Cursor* at) noexcept nogil:
    cdef Vec x = read_ahead(at, X)
    if has(at, BIAS):
        x = x + read_broadcast(at, BIAS)
    return x


cdef inline void forward(Formula f, Cursor* at) noexcept nogil:
    write(at, OUT, apply(at, f, biased(at)))


cdef inline void backward(Formula slope, Cursor* at) noexcept nogil:
    cdef Vec derivative = apply(at, slope, biased(at))
    write(at, OUT, read_ahead(at, GRAD) * derivative)


cdef inline void blocking_backward(Formula slope, Cursor* at) noexcept nogil:
    """For a function with flat pieces, through which not even an infinite gradient passes."""
    cdef Vec derivative = apply(at, slope, biased(at))
    write(at, OUT, times(derivative, read_ahead(at, GRAD)))


cdef inline void gated_forward(Formula f, Cursor* at) noexcept nogil:
    cdef Vec opening = apply(at, f, read_ahead(at, X))
    write(at, OUT, opening * read_ahead(at, VALUE))


cdef inline void gated_backward(Formula f, Formula slope, bint blocking, Cursor* at) noexcept nogil:
    cdef Vec gate = read(at, X)
    cdef Vec opening = apply(at, f, gate)
    cdef Vec derivative = apply(at, slope, gate)
    cdef Vec grad = read(at, GRAD)
    cdef Vec value = read(at, VALUE)
    if blocking:
        grad = select(derivative != 0, grad, 0)
        value = select(derivative != 0, value, 0)
    cdef Vec both = grad * value
    # Either order of the three factors can leave the range on the way, but not both.
    write(at, OUT, select(magnitude(both) < INF, both * derivative, grad * (value * derivative)))
    write(at, GRAD_VALUE, grad * opening)
