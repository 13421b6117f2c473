"""layer_norm and rms_norm, and through them the engine's sums over all rows."""

import numpy as np
import pytest

import fastact as fa
from helpers import (
    HALVES,
    assert_close,
    assert_same_bits,
    exactly_threads,
    normal,
    with_oracle,
)
from reference.differences import gradient
from reference.errors import assert_within
from reference.norms import Norm

pytestmark = pytest.mark.usefixtures("quiet_oracle")
both_norms = pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])


def functions(name):
    return getattr(fa, name), getattr(fa, f"{name}_backward")


def learned(name, shape, dtype):
    """The weight, and the bias if the norm has one."""
    return [normal(shape, dtype, seed) for seed in range(2, 4 if name == "layer_norm" else 3)]


def check(name, x, eps=1e-5, grad=None):
    forward, backward = functions(name)
    norm = Norm(x, eps, centred=name == "layer_norm")
    parameters = learned(name, x.shape[-1], x.dtype)
    if grad is None:
        grad = np.empty_like(x)
        grad[...] = normal(x.shape, x.dtype, 1)
    assert_within(forward(x, eps=eps), *norm.forward(), x.dtype)
    assert_within(forward(x, *parameters, eps=eps), *norm.forward(*parameters), x.dtype)
    got = backward(grad, x=x, weight=parameters[0], eps=eps)
    for result, expected in zip(got, norm.backward(grad, parameters[0]), strict=True):
        assert_within(result, *expected, x.dtype)


@both_norms
@with_oracle
@pytest.mark.parametrize("order", "CF")
def test_rows_of_any_length_and_number(name, dtype, order):
    short = [(rows, length) for rows in (1, 3, 37) for length in (1, 2, 7, 32, 33, 100, 513)]
    for shape in [*short, (9000, 3), (1100, 70), (70, 768), (35, 4100), (2, 40_001)]:
        check(name, normal(shape, dtype).copy(order))


def hard_rows(dtype, length):
    info, noise = np.finfo(dtype), normal(length, dtype, sigma=1)
    spike = np.arange(length) == length // 2
    big, small = (1e25, 1e-25) if dtype == np.float32 else (1e200, 1e-200)
    rows = [
        noise,
        *(noise + mean for mean in (0.9, 1.1, 3, 1e4, -0.1 / info.eps)),
        *(noise * size for size in (1e-8, 3e7, 1e18, big, small, info.tiny * 16)),
        *((noise + 1e4) * size for size in (big, small)),
        np.tanh(noise) * info.max,
        np.where(spike, -info.max, info.max),
        np.where(spike, 1e4, noise),
        np.where(spike, np.nextafter(dtype.type(0.1), 1), dtype.type(0.1)),
        np.where(np.arange(length) % 2, 1 + info.eps, 1),
    ]
    return np.array(rows, dtype)


@both_norms
@with_oracle
@pytest.mark.parametrize("eps", [0, 1e-30, 1e-5, 1e30])
def test_large_means_and_extreme_sizes(name, dtype, eps):
    for length in (5, 100, 17_000):
        x = hard_rows(dtype, length)
        check(name, x, eps, grad=normal(x.shape, dtype, 1, sigma=0.1))


@with_oracle
def test_subnormal_rows(dtype):
    x = np.array([1, 3, 1, 3], dtype) * np.finfo(dtype).smallest_subnormal
    assert fa.layer_norm(x, eps=0).tolist() == [-1, 1, -1, 1]
    check("rms_norm", x, eps=0, grad=np.full(4, 1e-20, dtype))


@with_oracle
def test_a_constant_row_gives_the_bias(dtype):
    for length in (1, 7, 1000):
        x = np.repeat(np.array([[0], [0.1], [-1e4], [1e25], [1e-25]], dtype), length, axis=1)
        weight, bias = learned("layer_norm", length, dtype)
        assert (fa.layer_norm(x, weight, bias) == bias).all()
        assert np.isnan(fa.layer_norm(x, eps=0)).all()
        check("layer_norm", x)


@both_norms
@pytest.mark.parametrize("length", [5, 100])
def test_a_row_does_not_depend_on_its_neighbours(name, length):
    forward, backward = functions(name)
    hard = hard_rows(np.dtype(np.float32), length)
    hard[-1, 0], hard[-2, 0] = np.nan, np.inf
    grad = normal(hard.shape)
    for index, row in enumerate(hard):
        alike = np.tile(row, (len(hard), 1))
        assert_same_bits(forward(hard)[index], forward(alike)[index])
        assert_same_bits(backward(grad, x=hard)[0][index], backward(grad, x=alike)[0][index])


def test_infinities_and_nan_are_as_in_pytorch():
    x = np.array([[1, np.inf, 2], [1, np.nan, 2]], np.float32)
    assert np.isnan(fa.layer_norm(x)).all()
    np.testing.assert_array_equal(fa.rms_norm(x), [[0, np.nan, 0], [np.nan] * 3])
    grad = np.ones((5000, 40), np.float32)
    grad[3, 0] = np.inf
    assert fa.layer_norm_backward(grad, x=normal(grad.shape))[2].tolist() == [np.inf] + [5000] * 39


@pytest.mark.parametrize("length", [2, 40])
def test_the_sums_over_many_rows_do_not_drift(length):
    x = np.broadcast_to(normal(length), (4_000_000 // length, length))
    grad_bias = fa.layer_norm_backward(0.1, x=x)[2]
    np.testing.assert_allclose(grad_bias, len(x) * float(np.float32(0.1)), rtol=1e-6)


@pytest.mark.parametrize("shape", [(5000, 7), (3000, 130), (40, 40_000), (3, 70_000)], ids=str)
def test_the_sums_have_the_same_bits_on_any_number_of_threads(shape):
    x, grad = normal(shape), normal(shape, seed=1)
    with exactly_threads(1):
        expected = fa.layer_norm_backward(grad, x=x)
    for count in (2, 5):
        with exactly_threads(count):
            assert_same_bits(fa.layer_norm_backward(grad, x=x), expected)


@both_norms
@pytest.mark.parametrize("axis", [0, 1, (1, 2), (2, 0), None])
@pytest.mark.parametrize("order", "CF")
def test_any_axes_are_as_if_moved_last(name, axis, order):
    forward, backward = functions(name)
    x, grad = (normal((6, 35, 9), np.float64, seed).copy(order) for seed in (0, 1))
    axes = [0, 1, 2] if axis is None else sorted(np.atleast_1d(axis))
    shape = tuple(x.shape[k] for k in axes)
    parameters = learned(name, shape, x.dtype)

    def as_rows(array):
        return np.moveaxis(array, axes, range(-len(axes), 0)).reshape(-1, np.prod(shape))

    flat = [each.ravel() for each in parameters]
    assert_close(as_rows(forward(x, *parameters, axis=axis)), forward(as_rows(x), *flat))
    grad_x, *sums = backward(grad, x=x, weight=parameters[0], axis=axis)
    flat_x, *flat_sums = backward(as_rows(grad), x=as_rows(x), weight=flat[0])
    assert_close((as_rows(grad_x), *sums), (flat_x, *(each.reshape(shape) for each in flat_sums)))


@both_norms
@pytest.mark.parametrize("shape", [(40, 5), (1, 300), (40, 300), (2, 20_000)], ids=str)
def test_a_broadcast_weight_is_as_its_copy(name, shape):
    forward, backward = functions(name)
    x, grad = normal(shape), normal(shape, seed=1)
    views = [np.broadcast_to(each, shape[1]) for each in learned(name, 1, x.dtype)]
    copies = [each.copy() for each in views]
    assert_same_bits(forward(x, *views), forward(x, *copies))
    assert_same_bits(backward(grad, x=x, weight=views[0]), backward(grad, x=x, weight=copies[0]))


def test_an_out_too_large_for_the_caches():
    rows = normal((7, 2101))
    x = np.tile(rows, (450, 1))
    for call in (fa.layer_norm, lambda x, **k: fa.layer_norm_backward(x, x=x, **k)[0]):
        assert (call(x, out=np.empty_like(x)).reshape(-1, *rows.shape) == call(rows)).all()


def test_a_bias_needs_no_weight():
    x, bias = normal((3, 50)), normal(50, seed=1)
    assert_same_bits(fa.layer_norm(x, bias=bias), fa.layer_norm(x) + bias)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_the_parameters_of_halves_have_float32_gradients(dtype):
    x = normal((70_000, 2), dtype)
    grad_x, grad_weight, grad_bias = fa.layer_norm_backward(1, x=x)
    assert (grad_x.dtype, grad_weight.dtype, grad_bias.dtype) == (dtype, np.float32, np.float32)
    assert grad_bias.tolist() == [70_000, 70_000]


def test_empty_arrays():
    for shape in [(0, 3), (3, 0), (0, 0)]:
        grad_x, *sums = fa.layer_norm_backward(1, x=np.ones(shape))
        assert grad_x.shape == fa.rms_norm(np.ones(shape)).shape == shape
        assert [each.tolist() for each in sums] == [[0] * shape[1]] * 2


@both_norms
def test_bad_arguments_are_refused(name):
    forward, _ = functions(name)
    for eps in (-1e-5, np.nan, np.inf):
        with pytest.raises(ValueError, match="eps must be finite and at least 0"):
            forward(np.ones(3), eps=eps)
    with pytest.raises(ValueError, match=r"weight has shape \(3,\), but must have shape \(2,\)"):
        forward(np.ones((2, 3)), np.ones(3), axis=0)


@both_norms
def test_against_finite_differences(name):
    forward, backward = functions(name)
    grad = normal((3, 5), np.float64, 1)
    inputs = [normal((3, 5), np.float64), *learned(name, 5, np.float64)]
    for k, got in enumerate(backward(grad, x=inputs[0], weight=inputs[1], eps=0.1)):

        def loss(moved, k=k):
            return (forward(*inputs[:k], moved, *inputs[k + 1 :], eps=0.1) * grad).sum()

        np.testing.assert_allclose(got, gradient(loss, inputs[k]), atol=1e-7)


@both_norms
def test_against_pytorch(name):
    torch = pytest.importorskip("torch")
    forward, backward = functions(name)
    grad = normal((11, 4, 30), np.float64, 1)
    inputs = [normal(grad.shape, np.float64), *learned(name, (4, 30), np.float64)]
    x, *parameters = tensors = [torch.tensor(each, requires_grad=True) for each in inputs]
    eps = 1e-5 if name == "layer_norm" else 1e-6
    y = getattr(torch.nn.functional, name)(x, (4, 30), *parameters, eps=eps)
    expected = [y.detach(), *torch.autograd.grad(y, tensors, torch.tensor(grad))]
    got = forward(*inputs, axis=(1, 2)), *backward(grad, x=inputs[0], weight=inputs[1], axis=(1, 2))
    assert_close(got, tuple(each.numpy() for each in expected))
