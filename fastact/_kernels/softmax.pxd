"""softmax, log_softmax and logsumexp: a few passes over a panel, with a lane per row in between."""

from .cursor cimport OUT, Cursor, Step, add_to, fetch_ahead, has, read, read_mask, write
from .elementary cimport ROUGH, exp, exp_nonpositive, log1p, times
from .interface cimport OPTIONS_LOOP, Outcome, Panel
from .passes cimport (
    as_pass, of_row, read_per_row, reduce_rows, set_of_row, write_per_row, write_rows,
)
from .pipeline cimport Finish, pipeline
from .scores cimport (
    OWN_STREAMS, TEMPERATURE, WHERE, Partition, Scores, exp_step, find_top, finite_gap, gap, keep,
    kept_exponential, over_exponentials, over_scores, partition, partition_of, pipeline_scores,
    read_temperature, score, sum_of_row, tempered, ties_of_row,
)
from .sums cimport COUNT, Totals
from .vector cimport CAN_FLUSH, INF, LANES, TINY, Vec, lane, largest_lane, mul_add, real, select


cdef enum:  # streams
    Y = OWN_STREAMS
    GRAD = OWN_STREAMS + 1
    LOGSUMEXP = OWN_STREAMS + 2


cdef struct Softmax:
    Scores scores
    Vec inverse_total


cdef inline void total_step(Cursor* at) noexcept nogil:
    """A quicker exp_step, for a sum whose logarithm is not taken."""
    cdef Vec x = score(at)
    x = gap(at, x) if at.loop == OPTIONS_LOOP else finite_gap(at, x)
    cdef Vec e = exp_nonpositive(x, ROUGH)
    add_to(at, 0, e)
    keep(at, e)


cdef inline void softmax_step(Cursor* at) noexcept nogil:
    cdef Vec p = kept_exponential(at) * of_row(at, (<const Softmax*>at.state).inverse_total)
    if not (at.ordinary_rows and CAN_FLUSH or at.tile.settings.flushes):
        p = select(p < TINY, 0, p)
    write(at, OUT, p)


cdef inline void finish_softmax(const Cursor* at, void* state) noexcept nogil:
    cdef real total = sum_of_row(at)
    set_of_row(at, (<Softmax*>state).inverse_total, 1 / total if total != 0 else 0)


cdef inline Outcome softmax(Panel* panel) noexcept nogil:
    cdef Softmax rows, piped
    cdef Totals totals
    if panel.pipelined:
        pipeline_scores(total_step, 1, finish_softmax, softmax_step, True, panel, &piped.scores)
        return Outcome(0, False)
    find_top(panel, &rows.scores)
    if largest_lane(rows.scores.top) < INF:
        reduce_rows(panel, as_pass(over_scores, total_step, 1), &rows, &totals)
        rows.inverse_total = select(totals.sums[0].value == 0, 0, 1 / totals.sums[0].value)
    else:
        rows.inverse_total = partition(panel, &rows.scores).inverse
    write_rows(panel, as_pass(over_exponentials, softmax_step), &rows)
    return Outcome(0, False)


cdef struct LogSoftmax:
    Scores scores
    Vec log_total


cdef inline void log_softmax_step(Cursor* at) noexcept nogil:
    write(at, OUT, gap(at, score(at)) - of_row(at, (<const LogSoftmax*>at.state).log_total))


cdef inline void finish_log_softmax(const Cursor* at, void* state) noexcept nogil:
    cdef Partition z = partition_of(Vec(ties_of_row(at)), Vec(sum_of_row(at)))
    set_of_row(at, (<LogSoftmax*>state).log_total, lane(log1p(z.excess), 0))


cdef inline Outcome log_softmax(Panel* panel) noexcept nogil:
    cdef LogSoftmax rows, piped
    # For shorter rows, a logarithm each costs more than a pipeline saves.
    if panel.pipelined and panel.row_length >= 8 * LANES:
        pipeline_scores(
            exp_step, 1 | COUNT, finish_log_softmax, log_softmax_step, False, panel, &piped.scores
        )
        return Outcome(0, False)
    find_top(panel, &rows.scores)
    rows.log_total = log1p(partition(panel, &rows.scores).excess)
    write_rows(panel, as_pass(over_scores, log_softmax_step, 0), &rows)
    return Outcome(0, False)


cdef inline Outcome logsumexp(Panel* panel) noexcept nogil:
    cdef Scores scores
    find_top(panel, &scores)
    cdef Partition z = partition(panel, &scores)
    write_per_row(panel, LOGSUMEXP, select(z.empty, -INF, scores.top + log1p(z.excess)))
    return Outcome(0, False)


cdef struct LogsumexpBackward:
    Scores scores
    Vec inverse_total, grad


cdef inline void spread_step(Cursor* at) noexcept nogil:
    cdef const LogsumexpBackward* rows = <const LogsumexpBackward*>at.state
    cdef Vec result = kept_exponential(at) * of_row(at, rows.inverse_total) * of_row(at, rows.grad)
    if has(at, WHERE):
        result = select(read_mask(at, WHERE), result, 0)
    write(at, OUT, result)


cdef inline Outcome logsumexp_backward(Panel* panel) noexcept nogil:
    cdef LogsumexpBackward rows
    find_top(panel, &rows.scores)
    rows.inverse_total = partition(panel, &rows.scores).inverse
    rows.grad = read_per_row(panel, GRAD, 0)
    write_rows(panel, as_pass(over_exponentials, spread_step), &rows)
    return Outcome(0, False)


cdef inline void pipeline_backward(
    Step add, Finish finish, Step last, const Panel* panel, Scores* scores
) noexcept nogil:
    read_temperature(panel, scores)
    pipeline(
        NULL, NULL, add, 1, finish, last, 0, 0, 1 << TEMPERATURE, 1 << Y | 1 << GRAD,
        &panel.tile, scores,
    )


cdef struct SoftmaxBackward:
    Scores scores  # for the temperature alone
    Vec mean_grad  # weighted by y


cdef inline void dot_step(Cursor* at) noexcept nogil:
    cdef Vec y = read(at, Y)
    cdef Vec dot = at.running.sums[0].recent
    at.running.sums[0].recent = select(y != 0, mul_add(y, read(at, GRAD), dot), dot)


cdef inline void centre_step(Cursor* at) noexcept nogil:
    cdef Vec mean_grad = of_row(at, (<const SoftmaxBackward*>at.state).mean_grad)
    write(at, OUT, tempered(at, times(read(at, Y), read(at, GRAD) - mean_grad)))
    fetch_ahead(at, Y)
    fetch_ahead(at, GRAD)


cdef inline void finish_dot(const Cursor* at, void* state) noexcept nogil:
    set_of_row(at, (<SoftmaxBackward*>state).mean_grad, sum_of_row(at))


cdef inline Outcome softmax_backward(Panel* panel) noexcept nogil:
    """y (grad - sum(y grad)) / temperature"""
    cdef SoftmaxBackward rows, piped
    cdef Totals totals
    if panel.pipelined:
        pipeline_backward(dot_step, finish_dot, centre_step, panel, &piped.scores)
        return Outcome(0, False)
    read_temperature(panel, &rows.scores)
    reduce_rows(panel, as_pass(over_scores, dot_step, 1), &rows, &totals)
    rows.mean_grad = totals.sums[0].value
    write_rows(panel, as_pass(over_scores, centre_step, 0), &rows)
    return Outcome(0, False)


cdef struct LogSoftmaxBackward:
    Scores scores  # for the temperature alone
    Vec total_grad


cdef inline void total_grad_step(Cursor* at) noexcept nogil:
    add_to(at, 0, select(read(at, Y) != -INF, read(at, GRAD), 0))


cdef inline void discount_step(Cursor* at) noexcept nogil:
    cdef Vec y = read(at, Y)
    cdef Vec total_grad = of_row(at, (<const LogSoftmaxBackward*>at.state).total_grad)
    cdef Vec result = mul_add(-exp(y, ROUGH), total_grad, read(at, GRAD))
    write(at, OUT, select(y != -INF, tempered(at, result), 0))
    fetch_ahead(at, Y)
    fetch_ahead(at, GRAD)


cdef inline void finish_total_grad(const Cursor* at, void* state) noexcept nogil:
    set_of_row(at, (<LogSoftmaxBackward*>state).total_grad, sum_of_row(at))


cdef inline Outcome log_softmax_backward(Panel* panel) noexcept nogil:
    """(grad - exp(y) sum(grad)) / temperature"""
    cdef LogSoftmaxBackward rows, piped
    cdef Totals totals
    if panel.pipelined:
        pipeline_backward(total_grad_step, finish_total_grad, discount_step, panel, &piped.scores)
        return Outcome(0, False)
    read_temperature(panel, &rows.scores)
    reduce_rows(panel, as_pass(over_scores, total_grad_step, 1), &rows, &totals)
    rows.total_grad = totals.sums[0].value
    write_rows(panel, as_pass(over_scores, discount_step, 0), &rows)
    return Outcome(0, False)
