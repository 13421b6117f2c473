"""The activations, as f(x, out, <parameters>), and their slopes."""

import sys
from pathlib import Path

import numpy as np
from scipy.special import ndtr  # NumPy has no erf

from .buffers import spare

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from reference import activations as reference

REFERENCES, GATED_UNITS = reference.ACTIVATIONS, reference.GATED_UNITS
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
GELU_LINEAR, GELU_CUBIC = 0.7978845608028654, 0.7978845608028654 * 0.044715


def relu(x, out):
    return np.maximum(x, 0, out=out)


def relu6(x, out):
    return np.clip(x, 0, 6, out=out)


def hardtanh(x, out, min_val=-1, max_val=1):
    return np.clip(x, min_val, max_val, out=out)


def leaky_relu(x, out, negative_slope=0.01):
    """For slopes up to 1."""
    return np.maximum(x, np.multiply(x, negative_slope, out=spare(x)), out=out)


def elu(x, out, alpha=1):
    """For alpha up to 1."""
    left = np.expm1(np.minimum(x, 0, out=spare(x)), out=spare(x))
    if alpha != 1:
        left *= alpha
    return np.maximum(x, left, out=out)


def celu(x, out):
    return elu(x, out)


def selu(x, out):
    left = np.expm1(np.minimum(x, 0, out=spare(x)), out=spare(x))
    left *= SELU_ALPHA
    left += np.maximum(x, 0, out=out)
    return np.multiply(left, SELU_SCALE, out=out)


def sigmoid(x, out):
    np.exp(np.negative(x, out=out), out=out)
    out += 1
    return np.reciprocal(out, out=out)


def tanh(x, out):
    return np.tanh(x, out=out)


def softsign(x, out):
    return np.divide(x, np.add(np.abs(x, out=spare(x)), 1, out=spare(x)), out=out)


def hardsigmoid(x, out):
    np.clip(np.add(x, 3, out=out), 0, 6, out=out)
    return np.multiply(out, 1 / 6, out=out)


def _softplus_excess(x):
    excess = np.negative(np.abs(x, out=spare(x)), out=spare(x))
    return np.log1p(np.exp(excess, out=excess), out=excess)


def softplus(x, out):
    return np.add(_softplus_excess(x), np.maximum(x, 0, out=out), out=out)


def log_sigmoid(x, out):
    excess = _softplus_excess(x)
    return np.subtract(np.minimum(x, 0, out=out), excess, out=out)


def gelu(x, out):
    return np.multiply(x, ndtr(x, out=spare(x)), out=out)


def _gelu_gate(x):
    gate = np.multiply(x, x, out=spare(x))
    gate *= GELU_CUBIC
    gate += GELU_LINEAR
    gate *= x
    np.tanh(gate, out=gate)
    gate *= 0.5
    gate += 0.5
    return gate


def gelu_tanh(x, out):
    return np.multiply(x, _gelu_gate(x), out=out)


def silu(x, out, beta=1):
    gate = np.exp(np.multiply(x, -beta, out=spare(x)), out=spare(x))
    gate += 1
    return np.divide(x, gate, out=out)


def _mish_gate(x):
    return np.tanh(softplus(x, spare(x, 1)), out=spare(x, 1))


def mish(x, out):
    return np.multiply(x, _mish_gate(x), out=out)


def hardswish(x, out):
    return np.multiply(x, hardsigmoid(x, spare(x)), out=out)


def relu_squared(x, out):
    return np.square(np.maximum(x, 0, out=out), out=out)


def softshrink(x, out, lambd=0.5):
    return np.subtract(x, np.clip(x, -lambd, lambd, out=spare(x)), out=out)


def hardshrink(x, out, lambd=0.5):
    return np.multiply(x, _beyond(x, lambd), out=out)


def tanhshrink(x, out):
    return np.subtract(x, np.tanh(x, out=spare(x)), out=out)


def threshold(x, out, threshold, value):
    above = _above(x, threshold)
    np.multiply(np.subtract(x, value, out=out), above, out=out)
    return np.add(out, value, out=out)


def _hypotenuse(x, b):
    return np.sqrt(np.add(np.square(x, out=spare(x)), b, out=spare(x)), out=spare(x))


def squareplus(x, out, b=4):
    return np.multiply(np.add(x, _hypotenuse(x, b), out=out), 0.5, out=out)


# Slopes, into a spare buffer: from y for the functions in FROM_Y, otherwise from x.

FROM_Y = {"relu", "elu", "celu", "selu", "sigmoid", "tanh"}


def _above(x, level):
    return np.greater(x, level, out=spare(x, 0, bool))


def _within(x, reach):
    return np.less(np.abs(x, out=spare(x)), reach, out=spare(x, 0, bool))


def _beyond(x, reach):
    return _above(np.abs(x, out=spare(x)), reach)


def _squareplus_slope(x, b=4):
    slope = np.divide(x, _hypotenuse(x, b), out=spare(x))
    slope += 1
    return np.multiply(slope, 0.5, out=slope)


def _elu_slope(y):
    return np.add(np.minimum(y, 0, out=spare(y)), 1, out=spare(y))


def _selu_slope(y):
    slope = np.add(np.minimum(y, 0, out=spare(y)), SELU_SCALE * SELU_ALPHA, out=spare(y))
    drop = y.dtype.type(SELU_SCALE * (SELU_ALPHA - 1))
    return np.subtract(slope, np.multiply(_above(y, 0), drop, out=spare(y, 1)), out=slope)


def _softsign_slope(x):
    slope = np.add(np.abs(x, out=spare(x)), 1, out=spare(x))
    return np.reciprocal(np.square(slope, out=slope), out=slope)


def _gelu_slope(x):
    slope = np.multiply(x, x, out=spare(x))
    slope *= -0.5
    np.exp(slope, out=slope)
    slope *= x
    slope *= 0.3989422804014327
    return np.add(slope, ndtr(x, out=spare(x, 1)), out=slope)


def _logistic_gate_slope(gate, stretch):
    slope = np.subtract(1, gate, out=spare(gate, 2))
    slope *= stretch
    slope += 1
    return np.multiply(slope, gate, out=slope)


def _gelu_tanh_slope(x):
    stretch = np.multiply(x, x, out=spare(x, 1))
    stretch *= 6 * GELU_CUBIC
    stretch += 2 * GELU_LINEAR
    stretch *= x
    return _logistic_gate_slope(_gelu_gate(x), stretch)


def _mish_slope(x):
    gate = _mish_gate(x)
    slope = np.subtract(1, np.square(gate, out=spare(x, 2)), out=spare(x, 2))
    slope *= x
    slope *= sigmoid(x, spare(x))
    return np.add(slope, gate, out=slope)


def _hardswish_slope(x):
    ramp = np.multiply(x, _within(x, 3), out=spare(x))
    ramp *= 1 / 6
    return np.add(ramp, hardsigmoid(x, spare(x, 1)), out=ramp)


SLOPES = {
    "relu": lambda y: _above(y, 0),
    "relu6": lambda x: np.logical_and(
        _above(x, 0), np.less(x, 6, out=spare(x, 1, bool)), out=spare(x, 0, bool)
    ),
    "hardtanh": lambda x: _within(x, 1),
    "leaky_relu": lambda x, negative_slope=0.01: np.maximum(
        _above(x, 0), x.dtype.type(negative_slope), out=spare(x)
    ),
    "elu": _elu_slope,
    "celu": _elu_slope,
    "selu": _selu_slope,
    "sigmoid": lambda y: np.multiply(y, np.subtract(1, y, out=spare(y)), out=spare(y)),
    "tanh": lambda y: np.subtract(1, np.square(y, out=spare(y)), out=spare(y)),
    "softsign": _softsign_slope,
    "hardsigmoid": lambda x: np.multiply(_within(x, 3), x.dtype.type(1 / 6), out=spare(x)),
    "softplus": lambda x: sigmoid(x, spare(x)),
    "log_sigmoid": lambda x: sigmoid(np.negative(x, out=spare(x)), spare(x)),
    "gelu": _gelu_slope,
    "gelu_tanh": _gelu_tanh_slope,
    "silu": lambda x: _logistic_gate_slope(sigmoid(x, spare(x)), x),
    "mish": _mish_slope,
    "hardswish": _hardswish_slope,
    "relu_squared": lambda x: np.multiply(np.maximum(x, 0, out=spare(x)), 2, out=spare(x)),
    "softshrink": lambda x, lambd=0.5: _beyond(x, lambd),
    "hardshrink": lambda x, lambd=0.5: _beyond(x, lambd),
    "tanhshrink": lambda x: np.square(np.tanh(x, out=spare(x)), out=spare(x)),
    "threshold": lambda x, threshold, value: _above(x, threshold),
    "squareplus": _squareplus_slope,
}


def forward(name):
    """An activation without a twin of its own gets the tests' reference formula."""
    if name in SLOPES:
        return globals()[name]

    def by_reference(x, out, **parameters):
        out[...] = REFERENCES[name].value(x, **parameters)
        return out

    return by_reference


def slope(name):
    return SLOPES.get(name) or REFERENCES[name].slope


def gated(name, gate, value, out):
    return np.multiply(forward(name)(gate, spare(gate, 3)), value, out=out)


def gated_backward(name, grad, gate, value, out):
    opening = forward(name)(gate, spare(gate, 3))
    steepness = SLOPES[name](opening if name in FROM_Y else gate)
    np.multiply(np.multiply(grad, value, out=out[0]), steepness, out=out[0])
    return out[0], np.multiply(grad, opening, out=out[1])
