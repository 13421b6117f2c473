"""Oracles for the softmax family and the losses. Each returns (exact, allowed error)."""

from functools import cached_property

import numpy as np

from . import bounds
from .activations import sigmoid, softplus


def wide(array, dtype):
    """The stored value in the computation's precision, widened."""
    return np.asarray(array).astype(dtype).astype(bounds.wider(dtype))


def times(factor, value):
    return np.where(factor == 0, 0, factor * value)


def total(terms, errors, dtype, axis=None, keepdims=False):
    allowed = errors + bounds.SUM_EPS * bounds.eps(dtype) * np.abs(terms)
    return terms.sum(axis, keepdims=keepdims), allowed.sum(axis, keepdims=keepdims)


class Rows:
    """The softmax of x, and what follows from it. Use it under np.errstate(all="ignore")."""

    def __init__(self, x, axis, temperature=1.0, bias=None, where=None):
        self.dtype, self.axis = x.dtype, axis
        self.temperature = temperature = wide(temperature, x.dtype)
        self.kept = True if where is None else where
        scores = wide(x, x.dtype)
        blur = np.zeros_like(scores)  # how far a score may be off
        if bias is not None and np.all(temperature == 1):
            scores = wide(x + np.asarray(bias).astype(x.dtype), x.dtype)
        elif bias is not None:
            scores, bias = scores / temperature, wide(bias, x.dtype)
            blur = bounds.INPUT_ULP * bounds.ulp(np.abs(scores) + np.abs(bias), x.dtype)
            scores = scores + bias
        if where is not None:
            scores = np.where(where, scores, -np.inf)
        self.top = scores.max(axis, keepdims=True, initial=-np.inf)
        self.is_top = (scores == self.top) & (scores > -np.inf)
        gaps = np.where(self.is_top, 0, np.where(self.top == -np.inf, -np.inf, scores - self.top))
        if bias is None:
            gaps = np.where(gaps == 0, 0, gaps / temperature)
        self.gaps = np.where(gaps.astype(x.dtype) == -np.inf, -np.inf, gaps)
        ties, rest = self.sum(self.is_top), self.sum(np.where(self.is_top, 0, np.exp(self.gaps)))
        self.empty = ties + rest == 0
        self.log_total = np.where(self.empty, 0, np.log1p(ties - 1 + rest))
        self.log_p = self.gaps - self.log_total
        self.p = np.exp(self.log_p)
        self.blur = 2 * np.where(np.isfinite(scores), blur, 0).max(axis, keepdims=True, initial=0)

    def sum(self, terms):
        return terms.sum(self.axis, keepdims=True)

    @cached_property
    def p_error(self):
        gaps = np.where(self.p > 0, np.abs(self.gaps), 0)
        ulps = bounds.SOFTMAX_ULP + bounds.SOFTMAX_ULP_PER_GAP * (gaps + self.sum(self.p * gaps))
        return ulps * bounds.ulp(self.p, self.dtype) + self.p * np.expm1(self.blur)

    def log_error(self, size):
        return bounds.LOG_EPS * bounds.eps(self.dtype) * (1 + size) + self.blur

    def gradient_in_x(self, exact, allowed, factor):
        """From one in the scores. A negligible probability may have counted as 0."""
        allowed = allowed + bounds.NEGLIGIBLE[self.dtype]
        pair = times(factor, exact), times(np.abs(factor), allowed)
        return tuple(np.where(self.kept, each / self.temperature, 0) for each in pair)

    def softmax(self):
        return self.p, self.p_error

    def log_softmax(self):
        return self.log_p, self.log_error(np.abs(self.log_p))

    def logsumexp(self, keepdims=False):
        exact = self.top + self.log_total
        both = exact, self.log_error(np.abs(exact) + np.abs(self.top))
        return both if keepdims else tuple(np.squeeze(each, self.axis) for each in both)


def softmax_backward(grad, y, axis, temperature=1.0):
    dtype = y.dtype
    grad, y, temperature = wide(grad, dtype), wide(y, dtype), wide(temperature, dtype)
    dot, dot_error = total(times(y, grad), 0, dtype, axis, keepdims=True)
    allowed = y * (dot_error + bounds.SUM_EPS * bounds.eps(dtype) * np.abs(grad))
    return times(y, grad - dot) / temperature, np.where(y == 0, 0, allowed) / temperature


def log_softmax_backward(grad, y, axis, temperature=1.0):
    dtype = y.dtype
    grad, y, temperature = wide(grad, dtype), wide(y, dtype), wide(temperature, dtype)
    grad = np.where(y == -np.inf, 0, grad)
    whole, whole_error = total(grad, 0, dtype, axis, keepdims=True)
    p = np.exp(y)
    p_error = times(p, bounds.SOFTMAX_ULP + bounds.SOFTMAX_ULP_PER_GAP * np.abs(y))
    allowed = p * whole_error + bounds.eps(dtype) * (
        p_error * abs(whole) + bounds.SUM_EPS * abs(grad)
    )
    return (grad - times(p, whole)) / temperature, allowed / temperature


def reduced(losses, errors, reduction, divisor, dtype):
    if reduction == "none":
        return (losses, errors), 1
    scale = 1 if reduction == "sum" else 1 / divisor if divisor else 0
    exact, allowed = total(losses, errors, dtype)
    return (times(scale, exact), allowed * abs(scale)), scale


def weighted(losses, weights, reduction, divisor, dtype, axis):
    """The pair for a loss, from that of each row, and each row's factor in the gradient."""
    exact, allowed = times(weights, losses[0]), times(np.abs(weights), losses[1])
    allowed = allowed + np.where(weights == 1, 0, bounds.PRODUCT_ULP * bounds.ulp(exact, dtype))
    loss, scale = reduced(exact.squeeze(axis), allowed.squeeze(axis), reduction, divisor, dtype)
    return loss, times(scale, weights)


def row_weights(sample_weight, logits, axis):
    shape = np.delete(logits.shape, axis)
    weights = np.ones(shape) if sample_weight is None else np.reshape(sample_weight, shape)
    return np.expand_dims(wide(weights, logits.dtype), axis)


def cross_entropy(
    logits,
    target,
    axis=-1,
    weight=None,
    sample_weight=None,
    ignore_index=-100,
    label_smoothing=0.0,
    reduction="mean",
    **scores,
):
    """Returns the pair for the loss, and the pair for its gradient."""
    dtype, classes = logits.dtype, logits.shape[axis]
    rows = Rows(logits, axis, **scores)
    along = [-1 if k == axis % logits.ndim else 1 for k in range(logits.ndim)]
    weight = wide(np.ones(classes) if weight is None else weight, dtype).reshape(along)
    weights = row_weights(sample_weight, logits, axis)
    if target.dtype.kind == "f":
        shares, divisor = wide(target, dtype), weights.sum()
    else:
        labels = np.expand_dims(target, axis)
        weights = np.where(labels == ignore_index, 0, weights)
        shares = wide(labels == np.arange(classes).reshape(along), dtype)
        divisor = (weights * shares * weight).sum()
    smoothing = wide(label_smoothing, dtype)
    kept = np.broadcast_to(scores.get("where", True), logits.shape)
    mass = weight * (shares * (1 - smoothing) + np.where(kept, smoothing / rows.sum(kept), 0))

    terms = times(mass, -rows.log_p)
    term_errors = times(mass, rows.log_softmax()[1])
    if target.dtype.kind == "f" or smoothing or (weight != 1).any():
        losses = total(terms, term_errors, dtype, axis, keepdims=True)
    else:
        losses = rows.sum(terms), rows.sum(term_errors)
    loss, factor = weighted(losses, weights, reduction, divisor, dtype, axis)

    whole = rows.sum(mass)
    gradient = times(whole, rows.p) - mass
    allowed = times(whole, rows.p_error) + bounds.SUM_EPS * bounds.eps(dtype) * (
        whole * rows.p + mass
    )
    return loss, rows.gradient_in_x(gradient, allowed, factor)


def binary_cross_entropy(logits, target, weight=1.0, pos_weight=1.0, reduction="mean"):
    dtype = logits.dtype
    x, target, weight, pos_weight = (wide(a, dtype) for a in (logits, target, weight, pos_weight))
    yes, no = weight * pos_weight * target, weight * (1 - target)
    closed = np.isinf(x)  # the oracle's exp never quite reaches 0
    losses = sum(
        times(mass, np.where(closed & (side < 0), 0, softplus(side)))
        for mass, side in ((yes, -x), (no, x))
    )
    relative = (bounds.BINARY_TERM_ULP + bounds.SUM_EPS) * bounds.eps(dtype)
    loss, scale = reduced(losses, relative * losses, reduction, wide(x.size, dtype), dtype)
    up, down = no * sigmoid(x) * scale, yes * sigmoid(-x) * scale
    return loss, (up - down, relative * (up + down))
