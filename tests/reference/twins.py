"""A plain NumPy twin of each function: the textbook formula, written to allocate nothing.

These are what the benchmarks call NumPy. They make no promise about tails or infinities.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr  # NumPy has no erf

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
GELU_LINEAR, GELU_CUBIC = 0.7978845608028654, 0.7978845608028654 * 0.044715


@lru_cache(maxsize=8)
def _buffer(shape, dtype, number):
    return np.empty(shape, dtype)


def spare(like, number=0, dtype=None):
    return _buffer(like.shape, dtype or like.dtype, number)


def relu(x, out):
    return np.maximum(x, 0, out=out)


def relu6(x, out):
    return np.clip(x, 0, 6, out=out)


def hardtanh(x, out):
    return np.clip(x, -1, 1, out=out)


def leaky_relu(x, out):
    return np.maximum(x, np.multiply(x, 0.01, out=spare(x)), out=out)


def elu(x, out):
    left = np.expm1(np.minimum(x, 0, out=spare(x)), out=spare(x))
    return np.maximum(x, left, out=out)


celu = elu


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


def silu(x, out):
    return np.multiply(x, sigmoid(x, spare(x)), out=out)


def _mish_gate(x):
    return np.tanh(softplus(x, spare(x, 1)), out=spare(x, 1))


def mish(x, out):
    return np.multiply(x, _mish_gate(x), out=out)


def hardswish(x, out):
    return np.multiply(x, hardsigmoid(x, spare(x)), out=out)


# Slopes, into a spare buffer: from y for the functions in FROM_Y, otherwise from x.

FROM_Y = {"relu", "elu", "celu", "selu", "sigmoid", "tanh"}


def _above(x, level):
    return np.greater(x, level, out=spare(x, 0, bool))


def _within(x, reach):
    return np.less(np.abs(x, out=spare(x)), reach, out=spare(x, 0, bool))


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
    "relu6": lambda x: _within(np.subtract(x, 3, out=spare(x)), 3),
    "hardtanh": lambda x: _within(x, 1),
    "leaky_relu": lambda x: np.maximum(_above(x, 0), x.dtype.type(0.01), out=spare(x)),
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
}


def backward(name, grad, point, out):
    return np.multiply(grad, SLOPES[name](point), out=out)


def prelu(x, weight, out):
    left = np.multiply(np.minimum(x, 0, out=spare(x)), weight, out=spare(x))
    return np.add(np.maximum(x, 0, out=out), left, out=out)


def prelu_backward(grad, x, weight, out):
    """For slopes from 0 to 1 along the last axis."""
    left = np.multiply(np.minimum(x, 0, out=spare(x)), grad, out=spare(x))
    grad_weight = left.reshape(-1, len(weight)).sum(0)
    return np.multiply(grad, np.maximum(_above(x, 0), weight, out=left), out=out), grad_weight


def gated(activation, gate, value, out):
    return np.multiply(globals()[activation](gate, spare(gate, 3)), value, out=out)


def gated_backward(activation, grad, gate, value, out):
    opening = globals()[activation](gate, spare(gate, 3))
    slope = SLOPES[activation](opening if activation in FROM_Y else gate)
    np.multiply(np.multiply(grad, value, out=out[0]), slope, out=out[0])
    return out[0], np.multiply(grad, opening, out=out[1])


def _gaps(x, axis, out, temperature=1.0, bias=None):
    if temperature != 1:
        x = np.multiply(x, 1 / temperature, out=out)
    if bias is not None:
        x = np.add(x, bias, out=out)
    top = x.max(axis, keepdims=True)
    return np.subtract(x, top, out=out), top


def softmax(x, axis, out, temperature=1.0, bias=None):
    """A mask is fastest as a bias of -inf."""
    np.exp(_gaps(x, axis, out, temperature, bias)[0], out=out)
    return np.multiply(out, 1 / out.sum(axis, keepdims=True), out=out)


def log_softmax(x, axis, out):
    total = np.exp(_gaps(x, axis, out)[0], out=spare(x)).sum(axis, keepdims=True)
    return np.subtract(out, np.log(total), out=out)


def logsumexp(x, axis, bias=None):
    gaps, top = _gaps(x, axis, spare(x), bias=bias)
    return np.log(np.exp(gaps, out=gaps).sum(axis)) + top.squeeze(axis)


def softmax_backward(grad, y, axis, out):
    dot = np.multiply(grad, y, out=spare(y)).sum(axis, keepdims=True)
    return np.multiply(np.subtract(grad, dot, out=out), y, out=out)


def log_softmax_backward(grad, y, axis, out):
    share = np.multiply(np.exp(y, out=spare(y)), grad.sum(axis, keepdims=True), out=spare(y))
    return np.subtract(grad, share, out=out)


def logsumexp_backward(grad, x, axis, out):
    return np.multiply(softmax(x, axis, out), np.expand_dims(grad, axis), out=out)


def cross_entropy(logits, labels, out=None):
    """The mean over the rows; with `out`, also its gradient."""
    labels = labels[..., None]
    gaps = _gaps(logits, -1, spare(logits) if out is None else out)[0]
    picked = np.take_along_axis(gaps, labels, -1)
    total = np.exp(gaps, out=gaps).sum(-1, keepdims=True)
    loss = (np.log(total) - picked).mean()
    if out is None:
        return loss
    out *= 1 / (total * labels.size)
    np.put_along_axis(out, labels, np.take_along_axis(out, labels, -1) - 1 / labels.size, -1)
    return loss, out


def binary_cross_entropy(logits, target, out=None):
    losses = softplus(logits, spare(logits, 1))
    loss = np.subtract(losses, np.multiply(logits, target, out=spare(logits)), out=losses).mean()
    if out is None:
        return loss
    np.subtract(sigmoid(logits, out), target, out=out)
    return loss, np.multiply(out, 1 / out.size, out=out)
