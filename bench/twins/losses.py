"""The losses. With `out`, each gives its gradient too. A reduction is "mean" or "none"."""

import numpy as np

from .activations import sigmoid, softplus
from .buffers import spare
from .rows import gaps, row_dot, row_sum


def _reduce(losses, axis, sample_weight, reduction):
    """The result, and how much each row's loss counts in it."""
    share = 1
    if sample_weight is not None:
        share = np.expand_dims(sample_weight, axis)
        losses *= share
    if reduction == "none":
        return losses.squeeze(axis), share
    usual = 1 if sample_weight is None else sample_weight.mean()
    return losses.mean() / usual, share * (1 / losses.size / usual)


def cross_entropy(
    logits, target, axis, out=None, temperature=None, bias=None, sample_weight=None,
    reduction="mean",
):  # fmt: skip
    scores = gaps(logits, axis, spare(logits) if out is None else out, temperature, bias)[0]
    soft = target.ndim == logits.ndim
    labels = None if soft else np.expand_dims(target, axis)
    picked = row_dot(scores, target, axis) if soft else np.take_along_axis(scores, labels, axis)
    total = row_sum(np.exp(scores, out=scores), axis)
    loss, share = _reduce(np.log(total) - picked, axis, sample_weight, reduction)
    if out is None:
        return loss
    share = share if temperature is None else share / temperature
    if soft:
        out *= 1 / total
        return loss, np.multiply(np.subtract(out, target, out=out), share, out=out)
    out *= share / total
    np.put_along_axis(out, labels, np.take_along_axis(out, labels, axis) - share, axis)
    return loss, out


def kl_div_with_logits(
    logits, target_logits, axis, out=None, temperature=None, sample_weight=None, reduction="mean"
):
    q = gaps(logits, axis, spare(logits) if out is None else out, temperature)[0]
    p = gaps(target_logits, axis, spare(logits, 1), temperature)[0]
    apart = np.subtract(p, q, out=spare(logits, 2))
    p_total, q_total = row_sum(np.exp(p, out=p), axis), row_sum(np.exp(q, out=q), axis)
    losses = row_dot(p, apart, axis) / p_total + np.log(q_total / p_total)
    loss, share = _reduce(losses, axis, sample_weight, reduction)
    if out is None:
        return loss
    share = share if temperature is None else share / temperature
    q *= share / q_total
    p *= share / p_total
    return loss, np.subtract(q, p, out=out)


def binary_cross_entropy_with_logits(logits, target, out=None, weight=None, reduction="mean"):
    losses = softplus(logits, spare(logits, 1))
    losses -= np.multiply(logits, target, out=spare(logits))
    if weight is not None:
        losses *= weight
    loss, share = (losses, 1) if reduction == "none" else (losses.mean(), 1 / losses.size)
    if out is None:
        return loss
    np.subtract(sigmoid(logits, out), target, out=out)
    if weight is not None:
        out *= weight
    return loss, out if share == 1 else np.multiply(out, share, out=out)


cross_entropy_with_grad = cross_entropy
kl_div_with_grad = kl_div_with_logits
binary_cross_entropy_with_grad = binary_cross_entropy_with_logits
