"""Oracles for entropy, divergence, sparsemax and weighted sums, from their definitions.

Each returns (exact, allowed error). Use them under np.errstate(all="ignore").
"""

import numpy as np

from . import bounds
from .rows import Rows, row_weights, times, total, weighted, wide


def entropy(rows):
    """With the rows' axes kept."""
    exact = rows.sum(times(rows.p, -rows.log_p))
    p_error = np.where(rows.p < bounds.NEGLIGIBLE[rows.dtype], rows.p, rows.p_error)
    errors = np.where(rows.p > 0, p_error * np.abs(rows.log_p), 0)
    return exact, bounds.SUM_EPS * bounds.eps(rows.dtype) * exact + rows.sum(errors)


def entropy_backward(rows, grad):
    value, value_error = entropy(rows)
    exact = -times(rows.p, rows.log_p + value)
    relative = rows.p_error + bounds.SUM_EPS * bounds.eps(rows.dtype) * rows.p
    allowed = np.where(rows.p > 0, relative * (value - rows.log_p) + rows.p * value_error, 0)
    return rows.gradient_in_x(exact, allowed, wide(grad, rows.dtype))


def kl_div(logits, target_logits, axis=-1, sample_weight=None, reduction="mean", **scores):
    """Returns the pair for the loss, and the pair for its gradient."""
    dtype = logits.dtype
    target, own = Rows(target_logits.astype(dtype), axis, **scores), Rows(logits, axis, **scores)
    p, q = target.p, own.p
    terms = times(p, target.log_p - own.log_p)
    larger = np.maximum(p, q)
    s = bounds.DIVERGENCE_EPS * bounds.eps(dtype) * np.where(larger > 0, 1 - np.log(larger), 0)
    errors = s * (np.abs(p - q) + np.abs(terms) + s * larger)
    # The definition cancels. This much of the error may be the oracle's own.
    errors = errors + 4 * np.finfo(p.dtype).eps * times(p, 1 - target.log_p)
    weights = row_weights(sample_weight, logits, axis)
    losses = own.sum(terms), own.sum(errors)
    loss, factor = weighted(losses, weights, reduction, weights.sum(), dtype, axis)
    return loss, own.gradient_in_x(q - p, s * larger, np.where(target.empty, 0, factor))


def sparsemax(x, axis, where=None):
    """By sorting: the threshold is the largest of those that the k largest entries would need."""
    gaps = Rows(x, axis, where=where).gaps
    axes = tuple(range(x.ndim)) if axis is None else tuple(np.atleast_1d(axis).astype(int))
    moved = np.moveaxis(gaps, axes, range(-len(axes), 0))
    descending = -np.sort(-moved.reshape(*moved.shape[: x.ndim - len(axes)], -1))
    needed = (descending.cumsum(-1) - 1) / np.arange(1, descending.shape[-1] + 1)
    threshold = np.expand_dims(needed.max(-1, initial=-1), axes)
    exact = np.maximum(gaps - threshold, 0)
    return exact, bounds.SPARSEMAX_EPS * bounds.eps(x.dtype) * exact.max(axis, keepdims=True)


def sparsemax_backward(grad, y, axis):
    dtype, support = y.dtype, y != 0
    grad = np.where(support, wide(grad, dtype), 0)
    mean, error = total(grad / support.sum(axis, keepdims=True), 0, dtype, axis, keepdims=True)
    allowed = error + bounds.SUM_EPS * bounds.eps(dtype) * np.abs(grad)
    return np.where(support, grad - mean, 0), np.where(support, allowed, 0)


def weighted_logsumexp(x, axis, b, bias=None, where=True):
    """The pair for the logarithm, the sign, and the pair for the gradient. Axes are kept."""
    dtype, b = x.dtype, wide(b, x.dtype)
    kept = np.broadcast_to((b != 0) & where, x.shape)
    rows = Rows(x, axis, bias=bias, where=kept)
    terms = np.where(kept, b * np.exp(rows.gaps), 0)
    whole = rows.sum(terms)
    exact = np.where(rows.empty, -np.inf, rows.top + np.log(np.abs(whole)))
    sizes = np.where(terms != 0, 2 + np.abs(rows.gaps) + np.abs(np.log(np.abs(b))), 0)
    shares = np.where(terms != 0, terms / whole, 0)
    c = rows.sum(np.abs(shares) * sizes)
    unit = bounds.LOG_EPS * bounds.eps(dtype)
    shares_error = unit * np.abs(shares) * (sizes + c) + bounds.NEGLIGIBLE_SHARE[dtype]
    log_error = unit * (np.abs(exact) + np.abs(rows.top) + c)
    return (exact, log_error), np.sign(whole), (shares, shares_error)
