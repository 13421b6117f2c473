"""From a gradient in the scores to one in x: through the temperature and the mask."""

from .cursor cimport OUT, Cursor, has, read_mask, write
from .interface cimport Panel
from .passes cimport is_given, of_row, read_per_row
from .scores cimport TEMPERATURE, WHERE, Scores
from .vector cimport Mask, Vec, largest_lane, select


# The first member of the kernel's state.
cdef struct ScoreGradient:
    Scores scores
    Vec divisor  # a temperature whose reciprocal could overflow a factor; otherwise 1
    bint divides


cdef inline Vec with_temperature(
    const Panel* panel, ScoreGradient* rows, Vec factor
) noexcept nogil:
    """Folds an ordinary temperature into a factor that the whole row shares."""
    rows.divides = False
    if not is_given(panel, TEMPERATURE):
        return factor
    cdef Vec temperature = read_per_row(panel, TEMPERATURE, 1)
    cdef Mask is_tiny = temperature < 1e-6
    rows.divisor = select(is_tiny, temperature, 1)
    rows.divides = largest_lane(-rows.divisor) > -1
    return factor / select(is_tiny, 1, temperature)


cdef inline void write_gradient(const Cursor* at, Vec gradient) noexcept nogil:
    cdef const ScoreGradient* rows = <const ScoreGradient*>at.state
    if rows.divides:
        gradient = gradient / of_row(at, rows.divisor)
    if has(at, WHERE):
        gradient = select(read_mask(at, WHERE), gradient, 0)
    write(at, OUT, gradient)
