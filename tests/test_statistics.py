"""softmax_entropy, sparsemax, logsumexp with weights, and their backward passes."""

import numpy as np
import pytest

import fastact as fa
from helpers import WIDE, assert_same_bits, normal, with_oracle
from reference import statistics
from reference.errors import assert_within
from reference.rows import Rows

INF, NAN = np.inf, np.nan
# Rows across lanes and along them, whole and in segments, and axes that do not merge.
every_walk = pytest.mark.parametrize(
    ("shape", "axis"),
    [
        *(((67, length), -1) for length in (1, 2, 10, 65, 300)),
        *(((5,), 0), ((2, 4097), 1), ((40_001,), -1), ((300, 40), 0), ((5000, 3), 0)),
        *(((5, 7, 11), (0, 2)), ((9, 31), None)),
    ],
    ids=str,
)
pytestmark = pytest.mark.usefixtures("quiet_oracle")


def per_row(x, axis, seed):
    return normal(x.sum(axis, keepdims=True).shape, x.dtype, seed, sigma=1)


def differences(function, x, step=1e-6):
    moves = step * np.eye(x.size).reshape(-1, *x.shape)
    slopes = [np.sum(function(x + move) - function(x - move)) / (2 * step) for move in moves]
    return np.reshape(slopes, x.shape)


def check_entropy(x, axis, **scores):
    rows, grad = Rows(x, axis, **scores), per_row(x, axis, 3)
    entropy = fa.softmax_entropy(x, axis, keepdims=True, **scores)
    assert_within(entropy, *statistics.entropy(rows), x.dtype)
    assert not np.signbit(entropy).any()
    gradient = fa.softmax_entropy_backward(grad, x=x, axis=axis, **scores)
    assert_within(gradient, *statistics.entropy_backward(rows, grad), x.dtype)


@with_oracle
@every_walk
def test_entropy_is_within_the_bounds(shape, axis, dtype):
    for sigma in (0.01, 1, 30):
        check_entropy(normal(shape, dtype, sigma=sigma), axis)
    x, where = normal(shape, dtype), normal(shape, seed=1) > -2
    check_entropy(x + 1e4, axis, temperature=np.exp(per_row(x, axis, 2)))
    check_entropy(x * 1e-12, axis, temperature=1e-12)
    check_entropy(np.where(where, x, NAN).astype(dtype), axis, where=where)
    check_entropy(x, axis, bias=np.where(where, normal(shape, seed=2), -INF))


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("copies", [1, 30])
def test_entropy_of_edge_rows(copies, dtype):
    x = np.array([[-INF] * 3, [INF, 0, INF], [0, -INF, 0], [NAN, 0, 1]] * copies, dtype)
    np.testing.assert_allclose(fa.softmax_entropy(x)[:4], [0, np.log(2), np.log(2), NAN], 1e-6)
    expected = [[0] * 3] * 3 + [[NAN] * 3]
    np.testing.assert_array_equal(fa.softmax_entropy_backward(1, x=x)[:4], expected)
    assert fa.softmax_entropy(x[:, :0]).tolist() == [0] * len(x)
    assert fa.softmax_entropy_backward(NAN, x=x[2])[1] == 0
    confident = fa.softmax_entropy(np.array([0, -40], dtype))
    assert confident == pytest.approx(41 * np.exp(-40), rel=1e-5, abs=0)


def check_sparsemax(x, axis, where=None):
    y = fa.sparsemax(x, axis, where=where)
    assert_within(y, *statistics.sparsemax(x, axis, where), x.dtype)
    assert ((y >= 0) & (y <= 1)).all()
    grad = np.where(y == 0, NAN, normal(x.shape, seed=3)).astype(x.dtype)
    gradient = fa.sparsemax_backward(grad, y=y, axis=axis)
    assert_within(gradient, *statistics.sparsemax_backward(grad, y, axis), x.dtype)


@with_oracle
@every_walk
def test_sparsemax_is_within_the_bounds(shape, axis, dtype):
    for sigma in (0, 1e-5, 0.01, 1, 1e30):
        check_sparsemax(normal(shape, dtype, sigma=sigma), axis)
    x, where = normal(shape, dtype, sigma=0.3), normal(shape, seed=1) > -2
    check_sparsemax(x + 1e4, axis)
    check_sparsemax(np.round(4 * x) / 4, axis)
    check_sparsemax(-np.exp(20 * x), axis)  # each step drops only a few entries
    check_sparsemax(np.where(where, x, NAN).astype(dtype), axis, where)


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("copies", [1, 30])
def test_sparsemax_of_edge_rows(copies, dtype):
    x = np.array([[-INF] * 3, [INF, 0, INF], [0, -INF, -1], [NAN, 0, 1]] * copies, dtype)
    y = fa.sparsemax(x)
    np.testing.assert_array_equal(y[:4], [[0, 0, 0], [0.5, 0, 0.5], [1, 0, 0], [NAN] * 3])
    expected = [[0, 0, 0]] * 3 + [[NAN] * 3]
    np.testing.assert_array_equal(fa.sparsemax_backward(1, y=y)[:4], expected)
    assert fa.sparsemax(x[:, :0]).shape == (len(x), 0)


def check_weighted(x, axis, b, **sides):
    log, sign, gradient = statistics.weighted_logsumexp(x, axis, b, **sides)
    assert (log[1] < 1)[sign != 0].all(), "the sum cancels so far that its sign is open"
    got, got_sign = fa.logsumexp(x, axis, b=b, return_sign=True, keepdims=True, **sides)
    assert_within(got, *log, x.dtype)
    np.testing.assert_array_equal(got_sign, sign.astype(x.dtype), strict=True)
    unsigned = fa.logsumexp(x, axis, b=b, keepdims=True, **sides)
    assert_same_bits(unsigned, np.where(sign < 0, NAN, got).astype(x.dtype))
    result = x.copy()
    fa.logsumexp_backward(1, x=result, axis=axis, b=b, out=result, **sides)
    assert_within(result, *gradient, x.dtype)


@with_oracle
@every_walk
def test_weighted_logsumexp_is_within_the_bounds(shape, axis, dtype):
    x, b, where = normal(shape, dtype), normal(shape, dtype, 1), normal(shape, seed=2) > -2
    for weights in (b, np.abs(b), b[..., :1], b.flat[: shape[-1]], -0.5):
        check_weighted(x, axis, weights)
    spoilt = np.where(where, x, NAN).astype(dtype)
    check_weighted(spoilt, axis, b * where)
    check_weighted(spoilt, axis, np.where(where, b, NAN), where=where, bias=b)


@with_oracle
@every_walk
def test_weights_of_any_size(shape, axis, dtype):
    info, x = np.finfo(dtype), normal(shape, dtype)
    logs = np.random.default_rng(1).uniform(-1, 1, shape) * np.log(info.max)
    check_weighted((x - logs).astype(dtype), axis, np.exp(logs))
    check_weighted(x, axis, info.max)
    check_weighted(x, axis, -7 * info.smallest_subnormal)


@pytest.mark.parametrize("length", [5, 100])
def test_extreme_weights_leave_other_rows_alone(length):
    x, b = normal((20, length)), normal((20, length), seed=1)
    expected = fa.logsumexp(x, 1, b=b, return_sign=True)[0]
    b[0] *= 1e-30
    assert_same_bits(fa.logsumexp(x, 1, b=b, return_sign=True)[0][1:], expected[1:])


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize(
    ("x", "b", "log", "sign"),
    [
        ([], [], -INF, 0),
        ([1, 1], [0, 0], -INF, 0),
        ([1, 1], [1, -1], -INF, 0),
        ([-INF, -INF], [1, -1], -INF, 0),
        ([INF, 1], [-1, 1], INF, -1),
        ([INF, INF], [1, -1], NAN, NAN),
        ([INF, 1], [0, 1], 1, 1),
        ([NAN, 1], [1, 1], NAN, NAN),
        ([0, 1], [NAN, 1], NAN, NAN),
        ([0, 1], [-INF, 1], INF, -1),
        ([0, -40], [1, 1], np.exp(-40), 1),
        ([0, -40], [-1, 1], -np.exp(-40), -1),
        ([1e30, 1e30], [1e-30, 1e-30], 1e30, 1),
        ([-INF], None, -INF, 0),
        ([NAN], None, NAN, NAN),
        ([-3], None, -3, 1),
    ],
    ids=str,
)
def test_weighted_logsumexp_of_edge_rows(x, b, log, sign, dtype):
    for copies in (1, 40):
        rows = np.tile(np.array(x, dtype), (copies, 1))
        got = fa.logsumexp(rows, 1, b=b, return_sign=True)
        np.testing.assert_allclose(np.transpose(got), [[log, sign]] * copies, rtol=1e-5)


def test_backward_passes_are_derivatives():
    x, grad, b = (normal((3, 5), np.float64, seed, sigma=0.5) for seed in range(3))
    options = {"temperature": 0.7, "bias": b, "where": [1, 1, 0, 1, 1]}
    for gradient, function in [
        (
            fa.softmax_entropy_backward(grad[:, 0], x=x, **options),
            lambda x: grad[:, 0] * fa.softmax_entropy(x, **options),
        ),
        (fa.sparsemax_backward(grad, y=fa.sparsemax(x)), lambda x: grad * fa.sparsemax(x)),
        (
            fa.logsumexp_backward(grad[:, 0], x=x, axis=1, b=b),
            lambda x: grad[:, 0] * fa.logsumexp(x, 1, b=b, return_sign=True)[0],
        ),
    ]:
        np.testing.assert_allclose(gradient, differences(function, x), atol=1e-7)
