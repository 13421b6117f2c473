"""What the losses over rows share: passes over the logits, the rows' weights and the result."""

from .cursor cimport OUT
from .elementary cimport times
from .interface cimport SCRATCH, Panel
from .passes cimport is_given, read_per_row, write_per_row
from .scores cimport OWN_STREAMS, SCORE_OPTIONS, X, Partition, Scores, find_top, partition
from .short_rows cimport partition_of_short_rows, top_of_short_rows
from .vector cimport LANES, Vec, first_lanes, real, select, sum_of_lanes


cdef enum:  # streams; a loss numbers its others from LOSS + 1 on
    TARGET = OWN_STREAMS
    SAMPLE_WEIGHT = OWN_STREAMS + 1
    LOSS = OWN_STREAMS + 2


cdef enum:
    # With the other streams hidden, the engine does not convert them for a pass over long rows.
    LOGIT_STREAMS = 1 << X | SCORE_OPTIONS | 1 << OUT | 1 << SCRATCH


cdef inline void find_top_logit(Panel* panel, bint is_short, Scores* scores) noexcept nogil:
    cdef unsigned present = panel.tile.present
    if is_short:
        top_of_short_rows(panel, scores)
    else:
        panel.tile.present &= LOGIT_STREAMS
        find_top(panel, scores)
        panel.tile.present = present


cdef inline Partition partition_logits(
    Panel* panel, bint is_short, const Scores* scores
) noexcept nogil:
    cdef unsigned present = panel.tile.present
    if is_short:
        return partition_of_short_rows(panel, scores)
    panel.tile.present &= LOGIT_STREAMS
    cdef Partition z = partition(panel, scores)
    panel.tile.present = present
    return z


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
