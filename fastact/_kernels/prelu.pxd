"""prelu. In its backward pass, a row is all the items that share one slope."""

from .activations cimport leak, leak_slope
from .cursor cimport OUT, Cursor, add_to, read, read_broadcast, write
from .interface cimport Outcome, Panel
from .passes cimport as_pass, of_row, over_rows, read_per_row, run_pass, write_per_row
from .sums cimport Totals
from .vector cimport Vec, select


cdef enum:  # streams
    X = 1
    WEIGHT
    GRAD
    GRAD_WEIGHT


cdef inline void forward(Cursor* at) noexcept nogil:
    write(at, OUT, leak(read(at, X), read_broadcast(at, WEIGHT)))


cdef inline void backward_step(Cursor* at) noexcept nogil:
    cdef const Vec* slope = <const Vec*>at.state
    cdef Vec x = read(at, X)
    cdef Vec grad = read(at, GRAD)
    add_to(at, 0, select(x > 0, 0, x * grad))
    write(at, OUT, grad * leak_slope(x, of_row(at, slope[0])))


cdef inline Outcome backward(Panel* panel) noexcept nogil:
    cdef Vec slope = read_per_row(panel, WEIGHT, 0)
    cdef Totals totals
    run_pass(panel, as_pass(over_rows, backward_step, 1, 0), &slope, &totals, True)
    write_per_row(panel, GRAD_WEIGHT, totals.sums[0].value)
    return Outcome(0, False)
