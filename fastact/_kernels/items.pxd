"""How a step becomes a kernel over items."""

from .cursor cimport Cursor, Step, along_line, begin, met_stray, read_checked
from .interface cimport Outcome, Tile
from .sums cimport CHECK
from .vector cimport Vec, real

ctypedef Vec (*Formula)(Vec, const real* parameters) noexcept nogil


cdef extern from "<partial.h>" nogil:
    """
    #define ITEM_KERNEL(...) (void*)PARTIAL(over_items, PARTIAL(__VA_ARGS__))
    """
    void* item_kernel "ITEM_KERNEL"(...)  # (a step, the formulas that it takes)
    Formula formula "FORMULA"(...)  # (a function of a Vec and its parameters)


cdef inline Outcome over_items "over_items"(Step step, const Tile* tile) noexcept nogil:
    """The cursor's state is the first two parameters, as reals."""
    cdef Cursor at
    cdef real parameters[2]
    parameters[0] = tile.settings.parameters[0].value
    parameters[1] = tile.settings.parameters[1].value
    begin(&at, tile, parameters)
    for at.line in range(at.tile.lines):
        along_line(&at, step, 0)
    return Outcome(0, False)


cdef inline Vec apply(const Cursor* at, Formula f, Vec x) noexcept nogil:
    return f(x, <const real*>at.state)


cdef inline void check_step(Cursor* at) noexcept nogil:
    read_checked(at, 0)


cdef inline Outcome check_domain(const Tile* tile) noexcept nogil:
    cdef Cursor at
    begin(&at, tile, NULL)
    at.has_half_loops = False
    for at.line in range(at.tile.lines):
        along_line(&at, check_step, CHECK)
    return Outcome(0, met_stray(&at))
