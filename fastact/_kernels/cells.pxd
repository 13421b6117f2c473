"""What is left of an LSTM or a GRU step after its matrix products. The names are PyTorch's.

A backward pass opens the gates again. Any output may be an input, so a step reads before it writes.
"""

from .activations cimport sigmoid, tanh, tanh_slope
from .cursor cimport OUT, Cursor, Step, along_line, begin, fetch, read, write
from .elementary cimport PRECISE, decay
from .interface cimport Outcome, Tile
from .vector cimport Vec, magnitude, mul_add, select


cdef extern from "<partial.h>" nogil:
    """
    #define CELL_KERNEL(step) (void*)PARTIAL(over_cells, step)
    """
    void* cell_kernel "CELL_KERNEL"(Step)


cdef enum:  # streams; an array of gates has one for each, as has OUT in a backward pass
    GRAD_HIDDEN_GATES = 3
    OUT_STATE = 6  # an LSTM's next c, or the gradient of the state
    GATES = 7
    GRAD_C = 11
    HIDDEN_GATES = 10
    STATE = 13  # an LSTM's c, or a GRU's h
    GRAD = 14  # of the next h


cdef enum:  # an LSTM's gates
    INPUT
    FORGET
    CELL
    OUTPUT


cdef enum:  # a GRU's
    RESET
    UPDATE
    NEW


cdef enum:
    ITEMS_AHEAD = 256
    LONG_LINE = 2048  # items; the CPU follows longer lines by itself


cdef inline Outcome over_cells "over_cells"(Step step, const Tile* tile) noexcept nogil:
    cdef Cursor at
    cdef Py_ssize_t lines_ahead = (1 + ITEMS_AHEAD // tile.length) * (tile.length <= LONG_LINE)
    begin(&at, tile, &lines_ahead)
    at.has_half_loops = False
    for at.line in range(at.tile.lines):
        along_line(&at, step, 0)
    return Outcome(0, False)


cdef inline Vec take(Cursor* at, int stream) noexcept nogil:
    """Read, and prefetch a later line: a sequence's gates have usually left the cache."""
    at.tile.streams[stream].ahead = at.tile.streams[stream].pitch * (<Py_ssize_t*>at.state)[0]
    fetch(at, stream)
    return read(at, stream)


# sigmoid(x) and sigmoid(-x), whose product is the slope. Both keep their digits in the tails.
cdef struct Gate:
    Vec open, shut


cdef inline Gate gate(Vec x) noexcept nogil:
    cdef Vec e = decay(1, magnitude(x), PRECISE)
    cdef Vec larger = 1 / (1 + e)
    cdef Gate both
    both.open = select(x > 0, larger, e * larger)
    both.shut = select(x > 0, e * larger, larger)
    return both


cdef inline void lstm(Cursor* at) noexcept nogil:
    cdef Vec added = sigmoid(take(at, GATES + INPUT)) * tanh(take(at, GATES + CELL))
    cdef Vec c = mul_add(sigmoid(take(at, GATES + FORGET)), take(at, STATE), added)
    write(at, OUT, sigmoid(take(at, GATES + OUTPUT)) * tanh(c))
    write(at, OUT_STATE, c)


cdef inline void lstm_backward(Cursor* at) noexcept nogil:
    cdef Gate i = gate(take(at, GATES + INPUT))
    cdef Gate f = gate(take(at, GATES + FORGET))
    cdef Gate o = gate(take(at, GATES + OUTPUT))
    cdef Vec g = take(at, GATES + CELL)
    cdef Vec added = i.open * tanh(g)
    cdef Vec kept = f.open * take(at, STATE)
    cdef Vec c = kept + added
    cdef Vec grad_squashed = take(at, GRAD) * o.open
    cdef Vec grad_c = mul_add(grad_squashed, tanh_slope(c), take(at, GRAD_C))
    write(at, OUT + INPUT, grad_c * (added * i.shut))
    write(at, OUT + FORGET, grad_c * (kept * f.shut))
    write(at, OUT + CELL, grad_c * (i.open * tanh_slope(g)))
    write(at, OUT + OUTPUT, grad_squashed * (tanh(c) * o.shut))
    write(at, OUT_STATE, grad_c * f.open)


cdef inline Vec both_parts(Cursor* at, int which) noexcept nogil:
    return take(at, GATES + which) + take(at, HIDDEN_GATES + which)


cdef inline void gru(Cursor* at) noexcept nogil:
    cdef Vec r = sigmoid(both_parts(at, RESET))
    cdef Vec n = tanh(mul_add(r, take(at, HIDDEN_GATES + NEW), take(at, GATES + NEW)))
    write(at, OUT, mul_add(sigmoid(both_parts(at, UPDATE)), take(at, STATE) - n, n))


cdef inline void gru_backward(Cursor* at) noexcept nogil:
    cdef Gate r = gate(both_parts(at, RESET))
    cdef Gate z = gate(both_parts(at, UPDATE))
    cdef Vec recalled = r.open * take(at, HIDDEN_GATES + NEW)
    cdef Vec n = recalled + take(at, GATES + NEW)
    cdef Vec grad = take(at, GRAD)
    cdef Vec grad_z = grad * z.shut * (z.open * (take(at, STATE) - tanh(n)))
    cdef Vec grad_n = grad * z.shut * tanh_slope(n)
    cdef Vec grad_r = grad_n * (recalled * r.shut)
    write(at, OUT + RESET, grad_r)
    write(at, OUT + UPDATE, grad_z)
    write(at, OUT + NEW, grad_n)
    write(at, GRAD_HIDDEN_GATES + RESET, grad_r)
    write(at, GRAD_HIDDEN_GATES + UPDATE, grad_z)
    write(at, GRAD_HIDDEN_GATES + NEW, grad_n * r.open)
    write(at, OUT_STATE, grad * z.open)
