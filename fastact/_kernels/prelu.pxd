"""prelu's backward pass, where a row is all the items that share one slope."""

from .activations cimport Formula, leak_slope
from .cursor cimport Cursor, read, write
from .interface cimport GRAD, OUT, SECOND_OUT, SLOPE, X, Outcome, Panel, Tile
from .passes cimport over_rows, read_per_row, sweep, write_per_row
from .sums cimport FIRST, Known, Totals
from .vector cimport Vec, select


cdef inline void prelu_step(Cursor* at, Formula f, Formula g) noexcept nogil:
    cdef Vec x = read(at, X)
    cdef Vec grad = read(at, GRAD)
    at.found.first.recent = at.found.first.recent + select(x > 0, 0, x * grad)
    write(at, OUT, grad * leak_slope(x, at.known.factor))


cdef inline void prelu_pass(const Tile* tile, const void* known, void* found) noexcept nogil:
    over_rows(tile, known, found, prelu_step, FIRST)


cdef inline Outcome prelu_backward(Panel* panel) noexcept nogil:
    cdef Known known
    cdef Totals totals
    known.factor = read_per_row(panel, SLOPE)
    sweep(panel, prelu_pass, NULL, &known, &totals, True)
    write_per_row(panel, SECOND_OUT, totals.first)
    return Outcome(0, False)
