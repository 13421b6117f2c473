"""The functions in JAX, by fastact's keywords. Most backward passes come from `jax.vjp`."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from twins.activations import SELU_ALPHA, SELU_SCALE

ACTIVATIONS = {
    "hardsigmoid": jax.nn.hard_sigmoid,
    "hardswish": jax.nn.hard_swish,
    "hardtanh": jax.nn.hard_tanh,
    "softsign": jax.nn.soft_sign,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": jax.nn.gelu,
    "silu": lambda x, beta=1: x * jax.nn.sigmoid(beta * x),
    "relu_squared": lambda x: jax.nn.relu(x) ** 2,
    "softshrink": lambda x: jnp.where(abs(x) > 0.5, x - jnp.copysign(0.5, x), 0),
    "hardshrink": lambda x: jnp.where(abs(x) > 0.5, x, 0),
    "tanhshrink": lambda x: x - jnp.tanh(x),
    "threshold": lambda x, threshold, value: jnp.where(x > threshold, x, value),
}


def activation(name):
    return ACTIVATIONS.get(name) or getattr(jax.nn, name, None)


class Uneven(NamedTuple):
    """Stands for `axis` where the rows are groups along axis 0."""

    num_segments: int
    indices_are_sorted: bool


def _segments(reduce, x, axis, groups):
    return reduce(x, groups, **axis._asdict(), mode="promise_in_bounds")


def _spread(each, groups):
    return each.at[groups].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _row_sum(x, axis, groups=None):
    if groups is None:
        return x.sum(axis, keepdims=True)
    return _spread(_segments(jax.ops.segment_sum, x, axis, groups), groups)


def _gaps(x, axis, groups):
    top = _segments(jax.ops.segment_max, jax.lax.stop_gradient(x), axis, groups)
    return x - _spread(top, groups), top


def _scores(x, temperature=None, bias=None, where=None):
    x = x if temperature is None else x * (1 / temperature)
    x = x if bias is None else x + bias
    return x if where is None else jnp.where(where, x, -jnp.inf)


def softmax(x, axis, temperature=None, bias=None, where=None, groups=None):
    x = _scores(x, temperature, bias, where)
    if groups is None:
        return jax.nn.softmax(x, axis)
    terms = jnp.exp(_gaps(x, axis, groups)[0])
    return terms / _row_sum(terms, axis, groups)


def log_softmax(x, axis, temperature=None, bias=None, where=None, groups=None):
    x = _scores(x, temperature, bias, where)
    if groups is None:
        return jax.nn.log_softmax(x, axis)
    return x - _spread(logsumexp(x, axis, groups=groups), groups)


def logsumexp(x, axis, b=None, bias=None, groups=None):
    x = _scores(x, None, bias)
    if groups is None:
        return jax.nn.logsumexp(x, axis, b)
    gaps, top = _gaps(x, axis, groups)
    return jnp.log(_segments(jax.ops.segment_sum, jnp.exp(gaps), axis, groups)) + top


def softmax_entropy(x, axis, temperature=None):
    log_p = log_softmax(x, axis, temperature)
    return -(jnp.exp(log_p) * log_p).sum(axis)


def sparsemax(x, axis):
    sums = jnp.moveaxis(-jnp.sort(-x, axis, stable=False), axis, -1).cumsum(-1) - 1
    level = (sums / jnp.arange(1, x.shape[axis] + 1, dtype=x.dtype)).max(-1)
    return jax.nn.relu(x - jnp.expand_dims(level, axis))


def cross_entropy(logits, target, axis, temperature=None, sample_weight=None):
    logits = _scores(logits, temperature)
    picked = jnp.take_along_axis(logits, jnp.expand_dims(target, axis), axis).squeeze(axis)
    return jnp.average(jax.nn.logsumexp(logits, axis) - picked, weights=sample_weight)


def kl_div_with_logits(logits, target_logits, axis, temperature=None):
    log_q, log_p = (log_softmax(each, axis, temperature) for each in (logits, target_logits))
    return (jnp.exp(log_p) * (log_p - log_q)).sum(axis).mean()


def binary_cross_entropy_with_logits(logits, target):
    return (jax.nn.softplus(logits) - logits * target).mean()


def prelu(x, weight, axis):
    return jnp.where(x > 0, x, weight.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim)) * x)


def rms_norm(x, weight, axis, eps=1e-6):
    return x * jax.lax.rsqrt((x * x).mean(axis, keepdims=True) + eps) * weight


def layer_norm(x, weight, bias, axis):
    return rms_norm(x - x.mean(axis, keepdims=True), weight, axis, 1e-5) + bias


def dropout(x, p, seed):
    kept = jax.random.bits(jax.random.key(seed), x.shape, jnp.uint32) >= jnp.uint32(p * 2**32)
    return jnp.where(kept, x * (1 / (1 - p)), 0)


def lstm_cell(gates, c):
    i, f, g, o = jnp.split(gates, 4, -1)
    c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
    return jax.nn.sigmoid(o) * jnp.tanh(c), c


def gru_cell(input_gates, hidden_gates, h):
    (r, z, n), hidden = jnp.split(input_gates, 3, -1), jnp.split(hidden_gates, 3, -1)
    n = jnp.tanh(n + jax.nn.sigmoid(r + hidden[0]) * hidden[2])
    return n + jax.nn.sigmoid(z + hidden[1]) * (h - n)


def _sparsemax_backward(grad, y, axis):
    return jnp.where(y > 0, grad - grad.mean(axis, keepdims=True, where=y > 0), 0)


# The backward passes that start from the forward pass's output, or from its mask.
BACKWARD = {
    "relu": lambda grad, y: jnp.where(y > 0, grad, 0),
    "elu": lambda grad, y: grad * jnp.where(y > 0, 1, y + 1),
    "celu": lambda grad, y: grad * jnp.where(y > 0, 1, y + 1),
    "selu": lambda grad, y: grad * jnp.where(y > 0, SELU_SCALE, y + SELU_SCALE * SELU_ALPHA),
    "sigmoid": lambda grad, y: grad * y * (1 - y),
    "tanh": lambda grad, y: grad * (1 - y * y),
    "softmax": lambda grad, y, axis, groups=None: y * (grad - _row_sum(grad * y, axis, groups)),
    "log_softmax": lambda grad, y, axis, groups=None: (
        grad - jnp.exp(y) * _row_sum(grad, axis, groups)
    ),
    "sparsemax": _sparsemax_backward,
    "dropout": lambda grad, mask, p, seed: jnp.where(mask, grad * (1 / (1 - p)), 0),
}
