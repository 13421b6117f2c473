"""Checks a loss's class indices, and finds what its mean divides by."""

import numpy as np

cimport numpy as cnp
from cpython.number cimport PyIndex_Check, PyNumber_Index
from libc.stdint cimport INT64_MIN, int64_t, uint64_t
from libc.string cimport memcpy

from .._engine.builds cimport Kernel
from .._engine.floats cimport FLUSH_NOTHING, FloatState, enter_kernels, leave_kernels
from .._engine.items cimport walk_items
from .._engine.plan cimport MAX_AXES, View, add_array, real_format, runs_of, start_plan
from .._kernels.interface cimport (
    FLOAT32, FLOAT64, SIGNED, UNSIGNED, Number, Outcome, Stream, Tile, add_exactly,
)
from .call cimport MEAN, Bound, name_of, option, own
from .formats cimport look_at
from .forms cimport ABSENT, IGNORE_INDEX, INDICES, PER_COLUMN, PER_ROW, REDUCTION

cnp.import_array()


cdef enum:  # streams
    LABELS
    SAMPLE_WEIGHT


cdef enum:
    BLOCK = 32  # rows whose weights are added up without compensation


cdef struct Weighing:
    bint single  # the loss is computed in float32
    bint can_ignore
    int64_t ignored, classes
    const View* class_weights


cdef inline double float_at(const char* item, int itemsize, bint single) noexcept nogil:
    cdef float narrow
    cdef double wide
    if itemsize == 4:
        memcpy(&narrow, item, 4)
        return narrow
    memcpy(&wide, item, 8)
    return <float>wide if single else wide


cdef inline const char* line_of(const Stream* stream, Py_ssize_t line) noexcept nogil:
    return stream.data + line * stream.pitch


cdef inline bint all_count(
    const Weighing* rule, const int64_t* labels, Py_ssize_t length
) noexcept nogil:
    """The usual case, found without a branch or a comparison, which SSE2 lacks for int64."""
    cdef uint64_t label, signs = 0, last = rule.classes - 1
    cdef Py_ssize_t k
    if rule.can_ignore and 0 <= rule.ignored < rule.classes:
        return False
    for k in range(length):
        label = labels[k]
        signs |= label | last - label
    return not signs >> 63


cdef inline double sum_of_block(const char* items, int itemsize) noexcept nogil:
    cdef double sums[8]
    cdef int k, step
    for k in range(8):
        sums[k] = float_at(items + k * itemsize, itemsize, False)
        for step in range(1, BLOCK // 8):
            sums[k] += float_at(items + (k + 8 * step) * itemsize, itemsize, False)
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


cdef inline double weigh_block(
    const Weighing* rule, const int64_t* labels, const char* sample_weights, Py_ssize_t length,
    bint* strays,
) noexcept nogil:
    """Either array may be NULL. Nothing branches on a label, as ignored ones follow no pattern."""
    cdef const View* by_class = rule.class_weights
    cdef int size = 4 if rule.single else 8
    cdef Number weights[BLOCK]
    cdef int64_t label = 0, counts = -1, is_class, has_stray = 0  # the last three are -1 or 0
    cdef Number weight
    cdef Py_ssize_t k
    if by_class == NULL and (labels == NULL or all_count(rule, labels, length)):
        if sample_weights == NULL:
            return length
        if length == BLOCK:
            return sum_of_block(sample_weights, 4) if size == 4 else sum_of_block(sample_weights, 8)
    for k in range(length):
        if labels != NULL:
            is_class = -<int64_t>(<uint64_t>labels[k] < <uint64_t>rule.classes)
            counts = <int64_t>((labels[k] == rule.ignored) & rule.can_ignore) - 1
            has_stray |= counts & ~is_class
            label = labels[k] & is_class
        weight.value = 1
        if by_class != NULL:
            weight.value = float_at(
                by_class.data + label * by_class.strides[0], by_class.itemsize, rule.single
            )
        if sample_weights != NULL:
            weight.value *= float_at(sample_weights + k * size, size, False)
        weights[k].index = weight.index & counts
    for k in range(length, <Py_ssize_t>BLOCK):
        weights[k].value = 0
    strays[0] |= has_stray
    return sum_of_block(<const char*>weights, 8)


cdef Outcome weigh(const Tile* tile) noexcept nogil:
    """The total weight of the rows that count."""
    cdef Weighing rule = (<const Weighing*>tile.settings.parameters[0].index)[0]
    cdef const int64_t* labels = NULL
    cdef const char* sample_weights = NULL
    cdef double total = 0, lost = 0
    cdef bint strays = False
    cdef Py_ssize_t line, block, start
    for line in range(tile.lines):
        for block in range(runs_of(tile.length, BLOCK)):
            start = block * BLOCK
            if tile.present >> LABELS & 1:
                labels = <const int64_t*>line_of(&tile.streams[<int>LABELS], line) + start
            if tile.present >> SAMPLE_WEIGHT & 1:
                sample_weights = line_of(&tile.streams[<int>SAMPLE_WEIGHT], line)
                sample_weights += start * (4 if rule.single else 8)
            lost += add_exactly(&total, weigh_block(
                &rule, labels, sample_weights, min(tile.length - start, <Py_ssize_t>BLOCK), &strays
            ))
    return Outcome(total + lost, strays)


cdef int read_ignore_index(Weighing* rule, ignore_index, const Bound* labels) except -1:
    """Indices are compared by value, though the largest uint64 wrap round in the kernel."""
    if not PyIndex_Check(ignore_index):
        raise TypeError(f"ignore_index must be an integer, not {type(ignore_index).__name__}")
    ignore_index = PyNumber_Index(ignore_index)
    if labels == NULL and ignore_index >= 0:
        raise ValueError("ignore_index names a class index, but target has the shape of logits")
    lowest = 0 if labels != NULL and labels.view.format == UNSIGNED else INT64_MIN + 1
    rule.can_ignore = lowest <= ignore_index and ignore_index >> (63 if lowest else 64) <= 0
    if rule.can_ignore:
        rule.ignored = ignore_index - 2**64 if ignore_index >> 63 > 0 else ignore_index


cdef int refuse_labels(const Bound* labels, Py_ssize_t classes, ignore_index) except -1:
    for label in (<object>labels.array).flat:
        label = label.item()
        if label % 1:
            raise ValueError(
                f"{name_of(labels)} has one number for each row, and so holds class indices, "
                f"but {label} is not whole"
            )
        if not 0 <= label < classes and label != ignore_index:
            raise ValueError(
                f"{name_of(labels)} holds {label}, which is out of range for {classes} classes"
            )
    raise ValueError(f"{name_of(labels)} holds an index that is too large for its dtype")


cdef int weigh_rows(Call* call, Plan* plan) except -1:
    """A row weighs its PER_ROW number, times the PER_COLUMN number that its index names."""
    cdef Bound* labels = NULL
    cdef Bound* sample_weights = NULL
    cdef Bound* class_weights = NULL
    cdef Bound* operand
    cdef int k
    for k in range(call.operand_count):
        operand = &call.operands[k]
        if operand.role.holds == INDICES:
            labels = operand
        elif operand.role.shape == PER_ROW:
            sample_weights = operand
        elif operand.role.shape == PER_COLUMN:
            class_weights = operand

    cdef Weighing rule = Weighing(call.kernel.itemsize == 4, False, -1, 0, NULL)
    cdef Py_ssize_t shape[MAX_AXES]
    cdef double total = 1
    for k in range(call.ndim):
        shape[k] = 1 if call.row_axes >> k & 1 else call.shape[k]
        rule.classes += call.shape[k] if call.row_axes >> k & 1 else 0
        total *= shape[k]
    if call.form.options[<int>IGNORE_INDEX] != ABSENT:
        read_ignore_index(&rule, <object>option(call, IGNORE_INDEX), labels)
        call.settings.parameters[call.form.option_places[<int>IGNORE_INDEX]].index = rule.ignored
    if call.reduction != MEAN:  # only the indices are checked
        sample_weights = class_weights = NULL
    if labels != NULL and class_weights != NULL and rule.classes:
        if class_weights.view.swapped or class_weights.view.format not in (FLOAT32, FLOAT64):
            class_weights.array = own(call, (<object>class_weights.array).astype(np.float64))
            look_at(&class_weights.view, class_weights.array)
        rule.class_weights = &class_weights.view

    cdef Kernel kernel = Kernel(<void*>weigh, call.kernel.itemsize, 1, 500)
    cdef Outcome outcome
    if labels != NULL or sample_weights != NULL:
        start_plan(plan, &kernel, call.ndim, shape, 0)
        plan.flush, plan.sums = FLUSH_NOTHING, True
        plan.settings.parameters[0].index = <int64_t>&rule
        if labels != NULL:
            add_array(plan, &labels.view, LABELS, SIGNED, 0)
        if sample_weights != NULL:
            add_array(plan, &sample_weights.view, SAMPLE_WEIGHT, real_format(plan), 0)
        outcome = walk_items(plan)
        if outcome.out_of_domain:
            refuse_labels(labels, rule.classes, <object>option(call, IGNORE_INDEX))
        total = outcome.total
    cdef FloatState caller = enter_kernels(FLUSH_NOTHING)
    call.settings.parameters[call.form.option_places[<int>REDUCTION]].value = (
        1 if call.reduction != MEAN else 1 / total if total else 0
    )
    leave_kernels(caller)
