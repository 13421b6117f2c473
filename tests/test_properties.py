"""Seeded searches over shapes, strides, dtypes, axes, masks, overlap and special values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastact as fa
from helpers import (
    CALLS,
    ELEMENTWISE_CALLS,
    FLOATS,
    SAMPLE_CALLS,
    as_tuple,
    assert_same_bits,
    assert_same_result,
    exactly_threads,
    normal,
    offset_by,
)
from reference import rows
from reference.errors import assert_within

pytestmark = pytest.mark.usefixtures("quiet_oracle")
dtypes = st.sampled_from(FLOATS)
specials = st.sampled_from([np.inf, -np.inf, np.nan, 0.0, -0.0, 1e-40, -1e-20, 6e4, -200.0])
sizes = st.sampled_from([1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 64, 65, 129, 520, 4097, 17_000])
shapes = st.lists(sizes, min_size=1, max_size=4).filter(lambda s: np.prod(s, dtype=float) < 2e5)


@st.composite
def views(draw, room, shape):
    """A view of the flat array `room`, in any order, direction and spacing."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape[:2]] + [1] * len(shape[2:])
    outer = [shape[axis] * abs(steps[axis]) for axis in order]
    start = draw(st.integers(0, 70))
    block = room[start : start + np.prod(outer)].reshape(outer).transpose(np.argsort(order))
    return block[tuple(slice(None, None, step) for step in steps)]


def room_for(shape, dtype):
    return np.random.default_rng(0).random(4 * np.prod(shape) + 70).astype(dtype)


@given(st.data(), st.sampled_from(SAMPLE_CALLS), shapes, dtypes)
def test_views_of_one_buffer_act_as_if_copied(data, call, shape, dtype):
    room = room_for(shape, dtype)
    arrays = [data.draw(views(room, shape)) for _ in range(call.inputs)]
    expected = call(*(array.copy() for array in arrays))
    if not call.outputs:
        return assert_same_result(call, call(*arrays), expected)
    out = data.draw(views(room, shape) | st.sampled_from(arrays))
    before = room.copy()
    assert_same_result(call, call.into([out, np.empty_like(out)], *arrays), expected)
    before.view(np.uint8)[...] = before.view(np.uint8) != room.view(np.uint8)
    out[...] = np.nan
    assert np.isnan(room[before != 0].astype(np.float32)).all(), "memory outside `out` changed"


@given(st.sampled_from(ELEMENTWISE_CALLS[:-2]), dtypes, specials, st.integers(1, 140))
def test_a_special_value_in_any_lane_touches_no_other(call, dtype, special, length):
    arrays = [np.tile(array, (length, 1)) for array in call.arrays(length, dtype)]
    clean = as_tuple(call(*arrays))
    alone = as_tuple(call(*(array[0] for array in arrays[:-1]), np.full(length, special, dtype)))
    np.fill_diagonal(arrays[-1], special)
    for row in range(length):
        got = as_tuple(call(*(array[row] for array in arrays)))
        for part, others, own in zip(got, clean, alone, strict=True):
            others[row, row] = own[row]
            assert part.tobytes() == others[row].tobytes() or special != special
            assert np.array_equal(part.astype(float), others[row].astype(float), equal_nan=True)


@given(st.data(), shapes, st.sampled_from([1.0, 0.1, 7.0]), st.lists(specials, max_size=4))
def test_softmax_on_any_axes_with_any_mask(data, shape, temperature, spoilers):
    x = data.draw(views(room_for(shape, np.float32) * 30, shape))
    for spoiler in spoilers:
        x[tuple(data.draw(st.integers(0, size - 1)) for size in shape)] = spoiler
    axis = tuple(data.draw(st.sets(st.integers(0, len(shape) - 1))))

    def side():
        kept = [data.draw(st.sampled_from([1, size])) for size in shape]
        return normal(kept[data.draw(st.integers(0, len(shape))) :], seed=len(kept))

    sides = {"where": side() > -1, "bias": side()}
    sides = {name: sides[name] for name in data.draw(st.sets(st.sampled_from(list(sides))))}
    oracle = rows.Rows(x, axis, temperature, **sides)
    for name in ("softmax", "log_softmax"):
        got = getattr(fa, name)(x, axis, temperature=temperature, **sides)
        assert_within(got, *getattr(oracle, name)(), x.dtype)
    if temperature == 1:
        assert_within(fa.logsumexp(x, axis, **sides), *oracle.logsumexp(), x.dtype)


@given(st.sampled_from(CALLS), shapes, dtypes, st.integers(0, 63), st.integers(2, 7))
def test_the_same_bits_at_any_alignment_and_thread_count(call, shape, dtype, offset, threads):
    arrays = call.arrays(shape, dtype)
    with exactly_threads(1):
        expected = call(*arrays)
    with exactly_threads(threads):
        assert_same_bits(call(*(offset_by(array, offset) for array in arrays)), expected)
