import numpy as np
import pytest

import fastact as fa
from helpers import WIDE, assert_same_bits, every_float, normal, with_oracle
from reference import bounds, rows
from reference.errors import assert_within

INF, NAN = np.inf, np.nan
# Short rows, rows across lanes, rows cut into segments, and axes that do not merge.
WALKS = [
    *(((131, length), -1) for length in (1, 2, 3, 7, 8, 10, 16, 17, 63, 64, 65, 300)),
    ((5,), 0),
    ((3, 5), 1),
    ((3, 4097), 1),
    ((70_001,), -1),
    ((8, 1000), 0),
    ((700, 70), 0),
    ((9000, 3), 0),
    ((20, 16, 16), 1),
    ((40, 90, 2), 1),
    ((5, 7, 11), (0, 2)),
    ((300, 3, 40), (0, 2)),
    ((4, 5, 6), (1, 2)),
    ((4, 5, 6), ()),
    ((50, 101), None),
]
every_walk = pytest.mark.parametrize(("shape", "axis"), WALKS, ids=str)
pytestmark = pytest.mark.usefixtures("quiet_oracle")


def check_family(x, axis, temperature=1.0, **sides):
    oracle = rows.Rows(x, axis, temperature, **sides)
    p = fa.softmax(x, axis, temperature=temperature, **sides)
    assert_within(p, *oracle.softmax(), x.dtype)
    assert not ((p != 0) & (p < np.finfo(x.dtype).tiny) | (p > 1)).any()
    log_p = fa.log_softmax(x, axis, temperature=temperature, **sides)
    assert_within(log_p, *oracle.log_softmax(), x.dtype)
    assert not (log_p > 0).any()
    if np.any(temperature != 1):
        return
    for keepdims in (False, True):
        total = fa.logsumexp(x, axis, keepdims=keepdims, **sides)
        assert_within(total, *oracle.logsumexp(keepdims), x.dtype)
        grad = normal(np.shape(total), x.dtype, 5, sigma=0.2)
        kept = grad.reshape(oracle.top.shape)
        exact = np.where(sides.get("where", True), oracle.p * kept, 0)
        allowed = oracle.p_error * np.abs(kept) + bounds.PRODUCT_ULP * bounds.ulp(exact, x.dtype)
        assert_within(fa.logsumexp_backward(grad, x=x, axis=axis, **sides), exact, allowed, x.dtype)


@with_oracle
@every_walk
def test_forward_is_within_the_bounds(shape, axis, dtype):
    for sigma in (0.01, 1, 30):
        check_family(normal(shape, dtype, sigma=sigma), axis)
    check_family(normal(shape, dtype) + 1e4, axis, temperature=0.3)


@with_oracle
@every_walk
def test_masks_and_biases_broadcast(shape, axis, dtype):
    x = normal(shape, dtype)
    for side_shape in {shape, shape[-1:], (*shape[:-1], 1), ()}:
        where = normal(side_shape, seed=1) > -2
        bias = normal(side_shape, np.float64, seed=2)
        check_family(np.where(where, x, NAN).astype(dtype), axis, where=where)
        check_family(x, axis, bias=np.where(where, bias, -INF))
        check_family(x, axis, temperature=8, bias=bias, where=where)


@with_oracle
@every_walk
def test_special_values_anywhere(shape, axis, dtype):
    x = normal(shape, dtype)
    rng = np.random.default_rng(3)
    for special, count in [(-INF, x.size // 2), (INF, 5), (NAN, 2)]:
        x.flat[rng.integers(x.size, size=count)] = special
        check_family(x, axis)


@with_oracle
@every_walk
def test_backward_is_within_the_bounds(shape, axis, dtype):
    where = normal(shape, seed=1) > -3
    grad = np.where(where, normal(shape, seed=2), NAN).astype(dtype)
    for name in ("softmax", "log_softmax"):
        y = getattr(fa, name)(normal(shape, dtype), axis, where=where)
        for temperature in (1.0, 0.7):
            got = getattr(fa, name + "_backward")(grad, y=y, axis=axis, temperature=temperature)
            expected = getattr(rows, name + "_backward")(grad, y, axis, temperature)
            assert_within(got, *expected, dtype)
            assert (got[~where] == 0).all()


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_backward_matches_finite_differences(name):
    x, grad, direction = (normal((4, 9), np.float64, seed) for seed in range(3))

    def forward(x):
        return getattr(fa, name)(x, temperature=1.7)

    change = (grad * (forward(x + 1e-6 * direction) - forward(x - 1e-6 * direction))).sum() / 2e-6
    got = getattr(fa, name + "_backward")(grad, y=forward(x), temperature=1.7)
    assert (got * direction).sum() == pytest.approx(change, rel=1e-7)


@with_oracle
@pytest.mark.parametrize("length", [13, 60, 1000, 4096, 32768, 300_000])
@pytest.mark.parametrize("columns", [0, 17])
def test_sums_do_not_drift(length, columns, dtype):
    """Equal small terms round the same way every time that they are added to a large one."""
    for level in (-0.1, -3.3, -9.7, -16.9):
        row = np.full(length, level, dtype)
        row[:2] = 0, -0.01
        for x in (row, np.linspace(level, 0, length, dtype=dtype)):
            x = np.repeat(x[:, None], columns, 1)[:40_000] if columns else x
            assert_within(fa.softmax(x, 0), *rows.Rows(x, 0).softmax(), dtype)


@every_float
@pytest.mark.parametrize("padding", [0, 70, 5000])
@pytest.mark.parametrize("axis", [0, 1])
def test_edge_rows(axis, padding, dtype):
    x = np.array([[-INF, -INF, -INF], [INF, 1, INF], [1, NAN, INF], [-INF, NAN, -INF]] * 5)
    x = np.pad(x, [(0, 0), (padding, 0)], constant_values=-INF)
    x = (x if axis else x.T).astype(dtype, order="C")
    p = np.zeros((4, padding + 3))
    p[1, -3:], p[2:] = [0.5, 0, 0.5], NAN

    def first_rows(result):
        return (result if axis else result.T)[:4].astype(np.float64)

    np.testing.assert_array_equal(first_rows(fa.softmax(x, axis)), p)
    np.testing.assert_allclose(first_rows(fa.log_softmax(x, axis)), np.log(p), rtol=4e-3)
    np.testing.assert_array_equal(first_rows(fa.logsumexp(x, axis)), [-INF, INF, NAN, NAN])
    assert not fa.softmax(x, axis, where=False).any()
    assert (fa.log_softmax(x, axis, where=False) == -INF).all()


@pytest.mark.parametrize("shape", [(0,), (10, 0), (0, 10), (100, 0, 3)])
def test_empty_arrays(shape):
    x = np.empty(shape, np.float32)
    for axis in (*range(x.ndim), None):
        assert fa.softmax(x, axis).shape == fa.log_softmax(x, axis).shape == shape
        assert fa.softmax_backward(x, y=x, axis=axis).shape == shape
        total = fa.logsumexp(x, axis)
        assert_same_bits(total, np.full_like(x.sum(axis), -INF))
        assert fa.logsumexp_backward(total, x=x, axis=axis).shape == shape


@with_oracle
@pytest.mark.parametrize("padding", [0, 100, 9000])
def test_a_confident_row_keeps_its_small_values(padding, dtype):
    x = np.pad(np.array([[0, -40]] * 20, dtype), [(0, 0), (0, padding)], constant_values=-INF)
    small = pytest.approx(4.248354255291589e-18, rel=170 * bounds.eps(dtype), abs=0)
    assert -fa.log_softmax(x)[7, 0] == small
    assert fa.logsumexp(x, 1)[7] == small
    for target in (np.zeros(20, int), (x == 0).astype(dtype)):
        losses, gradient = fa.cross_entropy_with_grad(x, target, reduction="none")
        assert losses[7] == small
        assert -gradient[7, 0] == small
        assert gradient[7, 1] == small


@with_oracle
def test_extreme_temperatures_and_differences(dtype):
    info = np.finfo(dtype)
    check_family(np.array([info.max, -info.max, 0, info.max], dtype), 0)
    for temperature in (info.smallest_subnormal * 8, info.tiny, 1e-30, 1e30, info.max):
        check_family(np.array([0, -0.5, 1, 0.25], dtype) * dtype.type(temperature), 0, temperature)
        check_family(np.array([1e4, 2, 1e4, -INF], dtype), 0, temperature)
    for temperature in (0, 2.5, info.max / 3):
        check_family(
            np.array([info.max, -info.max, info.smallest_subnormal], dtype), 0, temperature
        )
    check_family(np.array([info.smallest_subnormal, 0], dtype), 0, 0)


@with_oracle
@every_walk
def test_a_temperature_for_each_row(shape, axis, dtype):
    x = normal(shape, dtype)
    rng = np.random.default_rng(1)
    temperature = rng.choice([0, 1e-35, 0.3, 1, 7], x.sum(axis, keepdims=True).shape)
    check_family(x, axis, temperature, where=normal(shape, seed=1) > -3)
    temperature = np.maximum(temperature, 0.1)
    check_family(x, axis, temperature, bias=normal(shape[-1:], seed=2))
    for name in ("softmax", "log_softmax"):
        y = getattr(fa, name)(x, axis)
        got = getattr(fa, name + "_backward")(x, y=y, axis=axis, temperature=temperature)
        assert_within(got, *getattr(rows, name + "_backward")(x, y, axis, temperature), dtype)


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_bias_decides_among_the_largest_as_the_temperature_vanishes(sign, copies, dtype):
    x = np.array([[2e4, 2e4, 1e4, 9e4]] * copies, dtype) + (sign - 1) * 1e5
    bias = [0, np.log(3), 50, -INF]
    for temperature in (0, np.finfo(dtype).tiny):
        p = fa.softmax(x, temperature=temperature, bias=bias)
        np.testing.assert_allclose(p, [[0.25, 0.75, 0, 0]] * copies, rtol=1e-6)


@pytest.mark.parametrize("kind", [int, np.uint8, ">i4"])
def test_a_mask_may_be_integers(kind):
    assert fa.softmax(np.zeros(3), where=np.array([1, 1, 0], kind)).tolist() == [0.5, 0.5, 0]


def test_the_count_of_ties_does_not_round():
    row = np.zeros(4099, np.float32)
    row[0] = -INF
    total = fa.logsumexp(np.broadcast_to(row, (40_001, 4099)), where=row == 0)
    assert total == pytest.approx(np.log(40_001 * 4098), rel=1e-7)


def test_countless_empty_rows_take_no_time():
    assert fa.softmax(np.empty((2**40, 0))).shape == (2**40, 0)


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_softmax_returns_no_subnormal(dtype):
    tiny = np.finfo(dtype).tiny
    gaps = np.concatenate([np.zeros(5000), np.linspace(-20, 20, 500) + np.log(tiny)])
    for temperature in (1, 1e-20):
        p = fa.softmax((gaps * temperature).astype(dtype), temperature=temperature)
        assert ((p == 0) | (p >= tiny)).all()
