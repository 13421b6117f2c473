"""Inputs that other libraries have got wrong. The right values are from mpmath."""

import ctypes
import ctypes.util
import platform
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import fastact as fa
from helpers import (
    SAMPLE_CALLS,
    assert_same_bits,
    exactly_threads,
    for_each,
    run_script,
    with_oracle,
)
from reference.errors import Curve, assert_within

INF, NAN = np.inf, np.nan


def slope(name):
    return lambda x: getattr(fa, name + "_backward")(np.ones_like(x), x=x)


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        *((function, [-INF, INF], [0, INF]) for function in (fa.gelu, fa.silu, fa.mish)),
        (fa.gelu, [3.4028235e38], [3.4028235e38]),
        (fa.gelu_tanh, [11], [11]),
        (slope("gelu_tanh"), [1e20], [1]),
        (fa.sigmoid, [-18], [1.52299795e-8]),
        (fa.elu, [-1e-8], [-9.99999989e-9]),
        (fa.softplus, [-20], [2.06115362e-9]),
        *((function, [NAN], [NAN]) for function in (fa.relu, fa.tanh)),
        (lambda x: fa.leaky_relu(x, 2), [-1, 1], [-2, 1]),
        (slope("sigmoid"), [20], [2.06115361e-9]),
        *((slope(name), [100], [1]) for name in ("mish", "elu")),
        (lambda x: fa.softmax(x, temperature=1e38), [3e38, -3e38], [0.997527377, 0.002472623]),
        (lambda x: fa.relu_backward([INF], x=x), [-1], [0]),
        (lambda x: fa.relu_backward(np.ones(1), x=x), [1e-40], [1]),
        (lambda x: fa.tanh(x.astype(float)[:, None].repeat(2, 1), bias=x)[0] / x, [1e-40], [2, 2]),
        (lambda x: fa.tanh_backward(1.0, x=x), [0.5], [0.786447733]),
        (fa.log_softmax, [1e8, 1e8], [-0.693147181] * 2),
        (fa.softmax, [-INF] * 64 + [0, 1], [0] * 64 + [0.268941421, 0.731058579]),
        (
            lambda x: fa.cross_entropy(x, [-100, 1], label_smoothing=0.1),
            [[1, 2], [3, 1]],
            2.02692801,
        ),
        (
            lambda x: fa.binary_cross_entropy_with_logits(x, [1, 1], reduction="none"),
            [INF, -120],
            [0, 120],
        ),
    ],
)
def test_float32_values(function, x, expected):
    np.testing.assert_allclose(function(np.float32(x)), expected, rtol=5e-7)


def test_gelu_keeps_its_digits_in_the_negative_tail():
    x, exact = np.float32([-5.5, -10]), np.array([-1.04442594e-7, -7.61985302e-23])
    assert_within(fa.gelu(x), exact, Curve("gelu", "value").allowed(x, exact), np.float32)


def test_the_slope_of_mish_does_not_cancel_below_its_zero():
    x = np.float32([-2.05285716])
    exact = Curve("mish", "slope").exact(x)
    assert_within(slope("mish")(x), exact, Curve("mish", "slope").allowed(x, exact), np.float32)


@with_oracle
def test_selu_overflows_where_its_exact_result_does(dtype):
    last = np.finfo(dtype).max / dtype.type(1.0507009873554805)
    x = last + np.arange(-8, 9, dtype=dtype) * np.spacing(last)
    with np.errstate(over="ignore"):
        overflows = np.isinf(Curve("selu", "value").exact(x).astype(dtype))
    assert 0 < overflows.sum() < len(x)
    np.testing.assert_array_equal(np.isinf(fa.selu(x)), overflows)


def test_tanh_stays_within_one():
    assert fa.tanh(np.linspace(8, 10, 10_001, dtype=np.float32)).max() <= 1


def test_softplus_has_no_threshold():
    assert fa.softplus(21.0) == pytest.approx(21.000000000758256, rel=2e-16, abs=0)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_float16_sum_does_not_stall(axis):
    x = np.zeros((4096, 40) if axis == 0 else (40, 4096), np.float16)
    assert (fa.softmax(x, axis) == 2.44140625e-4).all()


def test_small_integers_do_not_wrap_round():
    np.testing.assert_allclose(fa.softmax(np.uint8([1, 2])), [0.268941421, 0.731058579])


def test_in_place_does_no_item_twice():
    for length in [*range(200), *range(1000, 1070)]:
        x = np.zeros(length + 1, np.float32)[1:]
        assert (fa.sigmoid(x, out=x) == 0.5).all()


def test_flushing_does_not_leak_from_the_import():
    assert float(run_script("import sys, fastact; print(sys.float_info.min / 2)")) > 0


def test_a_tangled_overlap_is_not_solved_exactly():
    """That takes NumPy many seconds here. Counting it as an overlap costs only a copy."""
    rng = np.random.default_rng(1)
    room = np.zeros(1 << 25, np.uint8).view(np.float32)
    x = as_strided(room, (6,) * 7, rng.integers(1 << 17, 1 << 18, 7) | 1)
    out = as_strided(room[1:], x.shape, [4 * 7**k + 1 for k in range(1, 8)])
    assert (fa.sigmoid(x, out=out) == 0.5).all()


def fenv():
    """The C library, FE_TOWARDZERO, FE_OVERFLOW, and all exceptions but FE_INEXACT."""
    if sys.platform == "win32":
        return ctypes.CDLL("ucrtbase"), 0x300, 0x4, 0x1E
    constants = (0xC00, 0x8, 0x1D) if platform.machine() == "x86_64" else (0xC00000, 0x4, 0xF)
    return ctypes.CDLL(ctypes.util.find_library("m")), *constants


def test_a_loss_that_overflows_leaves_the_flag_alone():
    libm, _, overflow, _ = fenv()
    logits = np.float32([[3e38, 0]] * 3)
    libm.feclearexcept(overflow)
    loss = fa.cross_entropy(logits, [1, 1, 1], reduction="sum")
    assert not libm.fetestexcept(overflow)
    assert loss == INF


@for_each(SAMPLE_CALLS)
@pytest.mark.parametrize("shape", [(2, 5), (300, 1000)])
def test_the_floating_point_state_is_neither_used_nor_changed(call, shape):
    libm, toward_zero, _, invalid_to_underflow = fenv()
    arrays = call.arrays(shape)
    arrays[0][0, :4] = INF, -INF, 1e-30, -200
    with exactly_threads(2):
        expected = call.shaped(call(*arrays))
        sides_are_exact = call.name in ("silu", "swiglu", "softmax", "log_softmax", "tanh_backward")
        libm.fesetround(toward_zero)
        libm.feclearexcept(invalid_to_underflow)
        try:
            got = call.shaped(call(*arrays))
            assert not libm.fetestexcept(invalid_to_underflow)
            assert libm.fegetround() == toward_zero
        finally:
            libm.fesetround(0)
    assert sys.float_info.min / 2 > 0
    if sides_are_exact:
        assert_same_bits(got, expected)
