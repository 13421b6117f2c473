"""What the losses over rows share: the rows' weights, and their part in the result."""

from .elementary cimport times
from .interface cimport Panel
from .passes cimport is_given, read_per_row, write_per_row
from .scores cimport OWN_STREAMS
from .vector cimport LANES, Vec, first_lanes, real, select, sum_of_lanes


cdef enum:  # streams; a loss numbers its others from LOSS + 1 on
    TARGET = OWN_STREAMS
    SAMPLE_WEIGHT = OWN_STREAMS + 1
    LOSS = OWN_STREAMS + 2


cdef inline Vec sample_weights(const Panel* panel) noexcept nogil:
    if is_given(panel, SAMPLE_WEIGHT):
        return read_per_row(panel, SAMPLE_WEIGHT, 0)
    return Vec(1)


cdef inline double report(const Panel* panel, Vec weight, Vec losses, double scale) noexcept nogil:
    """Store the rows' losses if they are wanted. Otherwise return their part of the result."""
    losses = times(weight, losses)
    if is_given(panel, LOSS):
        write_per_row(panel, LOSS, losses)
        return 0
    # Scaled down, the sum cannot overflow before the mean does.
    cdef Vec scaled = select(first_lanes(panel.rows), losses * <real>(1.0 / LANES), 0)
    return sum_of_lanes(scaled) * (scale * LANES) if scale else 0
