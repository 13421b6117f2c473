import numpy as np
import pytest

import fastact as fa
from fastact._description import DESCRIPTIONS
from helpers import FLOATS, WIDE, assert_same_bits, both_passes, every_float, normal, with_oracle
from reference import bounds
from reference.activations import ACTIVATIONS, GATED_UNITS
from reference.errors import Curve, assert_within, curves, dense_sample

every_activation = pytest.mark.parametrize("name", ACTIVATIONS)


def hard_inputs(dtype):
    """Special values, and the neighbours of every corner and of where exp leaves the range."""
    info = np.finfo(dtype)
    cuts = [0, 0.3, 0.5, 1, 2.7, 3, 6, 8, 9.9, 18, 20, 21.1, 30, 40, 2e9]
    edges = [*cuts, info.tiny, np.log(info.max), np.log(info.tiny), np.log(2 * info.tiny)]
    points = np.array([*edges, info.smallest_subnormal, 1e-20, 1e20, info.max], dtype)
    points = np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, info.max)])
    return np.concatenate([points, -points, [np.inf, -np.inf, np.nan]], dtype=dtype)


def inputs(dtype, count=30_000):
    return np.concatenate([hard_inputs(dtype), dense_sample(dtype, count, seed=1)])


def test_every_activation_has_a_reference():
    forwards = [each for each in DESCRIPTIONS if each.kernel + "_backward" in fa.__all__]
    operands = {each.function: [one.name for one in each.operands] for each in forwards}
    assert {name for name in operands if operands[name] == ["x", "bias"]} == set(ACTIVATIONS)
    assert {name for name in operands if operands[name] == ["gate", "value"]} == set(GATED_UNITS)
    from_y = {each.kernel.removesuffix("_backward_y") for each in DESCRIPTIONS if each.lead == "y"}
    assert from_y & set(ACTIVATIONS) == {name for name in ACTIVATIONS if ACTIVATIONS[name].slope_y}


@with_oracle
@pytest.mark.parametrize("curve", list(curves(with_variants=True)), ids=str)
def test_within_the_bound(curve, dtype):
    x = inputs(dtype)
    if curve.kind == "slope_y":
        x = getattr(fa, curve.name)(x, **curve.arguments)
    exact = curve.exact(x)
    assert_within(
        curve.evaluate(fa, x), exact, curve.allowed(x, exact), dtype, curve.negligible(dtype)
    )


@with_oracle
@pytest.mark.parametrize("curve", [c for c in curves(True) if c.kind != "slope_y"], ids=str)
def test_an_infinite_input_gives_exactly_the_limit(curve, dtype):
    x = np.array([-np.inf, np.inf], dtype)
    limit = curve.exact(x)
    limit[np.abs(limit) < 1e-100] = 0
    np.testing.assert_array_equal(curve.evaluate(fa, x), limit.astype(dtype))


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@every_activation
def test_outputs_stay_in_range(name, dtype):
    y = Curve(name, "value").evaluate(fa, inputs(dtype))
    low, high = np.array(ACTIVATIONS[name].outputs, dtype)
    assert not ((y < low) | (y > high)).any()


@every_activation
def test_backward_matches_finite_differences(name):
    forward, backward = both_passes(name)
    x, grad = np.linspace(-7, 7, 201) + 0.0123, normal(201, np.float64)
    expected = grad * (forward(x + 1e-6) - forward(x - 1e-6)) / 2e-6
    np.testing.assert_allclose(backward(grad, x=x), expected, atol=2e-8)
    if ACTIVATIONS[name].slope_y:
        np.testing.assert_allclose(backward(grad, y=forward(x)), expected, atol=2e-8)


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@every_activation
def test_bias_is_added_first(name, dtype):
    forward, backward = both_passes(name)
    for shape in [(5,), (700, 3), (9, 128), (3, 2, 301), (2, 5000), (701, 256), (2, 99, 333)]:
        x, grad, bias = normal(shape, dtype), normal(shape, dtype, 1), normal(shape[-1], dtype, 2)
        assert_same_bits(forward(x, bias=bias), forward(x + bias))
        assert_same_bits(backward(grad, x=x, bias=bias), backward(grad, x=x + bias))


@every_float
@pytest.mark.parametrize("shape", [(3, 4, 4, 4), (2, 70, 7, 7), (2, 5, 28, 28), (1, 3, 90, 90)])
def test_a_bias_broadcasts(shape, dtype):
    x, grad = normal(shape, dtype), normal(shape, dtype, 1)
    for own in [(shape[1], 1, 1), (shape[0], 1, 1, shape[3]), shape, ()]:
        bias = normal(own, dtype, 2)
        summed = x.astype(np.promote_types(dtype, np.float32)) + bias.astype(float).astype("f4")
        summed = x + bias if dtype in WIDE else summed
        assert_same_bits(fa.gelu(x, bias=bias), fa.gelu(summed).astype(dtype))
        expected = fa.gelu_backward(grad, x=summed).astype(dtype)
        assert_same_bits(fa.gelu_backward(grad, x=x, bias=bias), expected)


def test_a_closed_reglu_blocks_the_gradient():
    gate, grad = np.float32([-1, 0, np.nan]), np.float32([np.inf, np.nan, 1])
    for result in fa.reglu_backward(grad, gate=gate, value=grad):
        assert_same_bits(result, np.float32([0, 0, np.nan]))


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_a_subnormal_bias_counts(dtype):
    tiny = np.finfo(dtype).tiny
    x, bias = np.array([4096 * tiny], dtype), np.array([tiny / 2], dtype)
    assert_same_bits(fa.relu(x, bias=bias), x + bias)


@every_activation
def test_products_with_grad_follow_ieee_but_flat_pieces_block_them(name):
    x = np.tile(np.float32([-np.inf, -1.25, 0.5, np.inf, np.nan]), 4)
    grad = np.repeat(np.float32([np.inf, np.nan, -0.0, -3]), 5)
    slope = Curve(name, "slope").evaluate(fa, x)
    with np.errstate(invalid="ignore"):
        expected = np.where((slope == 0) & ACTIVATIONS[name].flat, 0, grad * slope)
    assert_same_bits(Curve(name, "slope").evaluate(fa, x, grad), expected)


@every_float
def test_hardtanh_rounds_its_bounds_to_the_dtype(dtype):
    limits = {"min_val": -0.1, "max_val": 0.7}
    y = fa.hardtanh(np.array([-1, 0.5, 1], dtype), **limits)
    assert_same_bits(y, np.array([-0.1, 0.5, 0.7], dtype))
    for grad_dtype in FLOATS:
        assert fa.hardtanh_backward(np.ones(3, grad_dtype), y=y, **limits).tolist() == [0, 1, 0]


def test_hardtanh_takes_infinite_bounds():
    x = [-np.inf, -1, 1, np.inf]
    assert fa.hardtanh(x, 0, np.inf).tolist() == [0, 0, 1, np.inf]
    assert fa.hardtanh_backward([1] * 4, x=x, min_val=0, max_val=np.inf).tolist() == [0, 0, 1, 1]


@every_float
def test_hardshrink_rounds_lambd_to_the_dtype(dtype):
    x = np.array([-0.3, 0.3, 0.5], dtype)
    assert fa.hardshrink(x, 0.3).tolist() == [0, 0, 0.5]
    assert fa.hardshrink_backward(1, x=x, lambd=0.3).tolist() == [0, 0, 1]


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_results_that_users_expect_to_be_exact(dtype):
    x = np.array([0.0, -0.0, 1e-12, -1e-12], dtype)
    assert_same_bits(fa.tanh(x), x)
    assert fa.sigmoid(x[:2]).tolist() == [0.5, 0.5]
    assert fa.squareplus(x[:2]).tolist() == [1, 1]
    x = np.geomspace(40, np.finfo(dtype).max / 2, 500).astype(dtype)
    for ramp in (fa.silu, fa.gelu, fa.gelu_tanh, fa.softplus):
        assert_same_bits(ramp(x), x)
    assert (fa.sigmoid(x) == 1).all()
    assert (fa.tanh(x) == 1).all()


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("name", ["tanh", "tanhshrink"])
def test_odd_functions_are_exactly_odd(name, dtype):
    x = normal(5000, dtype)
    assert_same_bits(getattr(fa, name)(-x), -getattr(fa, name)(x))


@pytest.mark.parametrize(
    ("name", "parameter", "bad"),
    [("softshrink", "lambd", -1), ("hardshrink", "lambd", -1), ("squareplus", "b", 0)],
)
def test_parameters_outside_their_domain_are_refused(name, parameter, bad):
    with pytest.raises(ValueError, match=f"{parameter} must be"):
        getattr(fa, name)([1.0], bad)


def product_error(error, factor, exact, products, dtype):
    return error * np.abs(factor) + products * bounds.PRODUCT_ULP * bounds.ulp(exact, dtype)


@with_oracle
@pytest.mark.parametrize("name", GATED_UNITS)
def test_gated_units_are_within_the_bound(name, dtype):
    gate = np.concatenate([normal(3000, dtype, sigma=2), [-np.inf, np.inf, np.nan, 0]], dtype=dtype)
    value, grad = normal(gate.shape, dtype, 1), normal(gate.shape, dtype, 2)
    wide_grad = grad.astype(bounds.wider(dtype))
    grad_gate, grad_value = getattr(fa, name + "_backward")(grad, gate=gate, value=value)
    for got, kind, factor, products in [
        (getattr(fa, name)(gate=gate, value=value), "value", value, 1),
        (grad_value, "value", grad, 1),
        (grad_gate, "slope", wide_grad * value, 2),
    ]:
        curve = Curve(GATED_UNITS[name], kind)
        exact = curve.exact(gate)
        allowed = product_error(curve.allowed(gate, exact), factor, exact * factor, products, dtype)
        assert_within(got, exact * factor, allowed, dtype)


def test_gated_products_survive_extreme_factors():
    gate, value = np.float32([1e30]), np.float32([1e-40])
    assert fa.swiglu(gate=gate, value=value) == gate * value
    big, closed = np.float32([1e20, 1e20]), np.float32([-40, -np.inf])
    grad_gate, _ = fa.glu_backward(big, gate=closed, value=big)
    np.testing.assert_allclose(grad_gate, [1e40 * np.exp(-40), 0], rtol=1e-5)


@with_oracle
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((7,), 0),
        ((500, 3), 1),
        ((300, 70), 1),
        ((70, 300), 0),
        ((9, 5, 11, 13), 1),
        ((90_000, 2), 1),
    ],
)
@pytest.mark.parametrize("shared", [False, True])
def test_prelu(shape, axis, shared, dtype):
    x, grad = normal(shape, dtype), normal(shape, dtype, 1)
    x.flat[0] = 0
    weight = normal(() if shared else shape[axis], dtype, 2)
    others = tuple(k for k in range(x.ndim) if shared or k != axis)
    slope = np.where(x > 0, 1, np.expand_dims(weight, others))
    assert_same_bits(fa.prelu(x, weight, axis=axis), slope * x)
    grad_x, grad_weight = fa.prelu_backward(grad, x=x, weight=weight, axis=axis)
    assert_same_bits(grad_x, slope * grad)
    terms = np.minimum(x, 0).astype(bounds.wider(dtype)) * grad
    allowed = bounds.SUM_EPS * bounds.eps(dtype) * np.abs(terms).sum(others)
    assert_within(grad_weight, terms.sum(others), allowed, dtype)


def test_prelu_with_one_slope_needs_no_axis():
    x = -np.ones((2, 3, 4))
    assert (fa.prelu(x, [0.5]) == -0.5).all()
    assert fa.prelu_backward(x, x=x, weight=[0.5])[1].tolist() == [24]
    assert fa.prelu(-2, [0.5]) == -1
    assert fa.prelu([-np.inf], 0) == 0
    assert fa.prelu_backward(np.ones((0, 2)), x=np.ones((0, 2)), weight=[1, 2])[1].tolist() == [
        0,
        0,
    ]
