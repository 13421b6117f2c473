"""The softmax family. A mask comes as a bias, which is faster. Groups lie along axis 0."""

import numpy as np

from .buffers import spare


class Offsets:
    """Stands for `axis` where the rows are groups that follow one another."""

    def __init__(self, offsets):
        self.starts, self.sizes = offsets[:-1], np.diff(offsets)

    def reduce(self, ufunc, x):
        return ufunc.reduceat(x, self.starts)

    def spread(self, each):
        return each.repeat(self.sizes, 0)


class Groups:
    """Likewise, for groups in any order."""

    def __init__(self, groups):
        self.groups, self.count = groups, groups.max() + 1

    def reduce(self, ufunc, x):
        each = np.full((self.count, *x.shape[1:]), -np.inf if ufunc is np.maximum else 0, x.dtype)
        ufunc.at(each, self.groups, x)
        return each

    def spread(self, each):
        return each.take(self.groups, 0, mode="wrap")  # the mode that checks no bounds


UNEVEN = (Offsets, Groups)


def _reduce(ufunc, x, axis):
    return axis.reduce(ufunc, x) if type(axis) in UNEVEN else ufunc.reduce(x, axis, keepdims=True)


def _spread(each, axis):
    return axis.spread(each) if type(axis) in UNEVEN else each


def row_sum(x, axis):
    if axis == -1 and x.dtype.itemsize > 2:  # several times faster on short rows
        return np.einsum("...i->...", x)[..., None]
    return _reduce(np.add, x, axis)


def row_dot(a, b, axis):
    if axis == -1 and a.dtype.itemsize > 2:
        return np.einsum("...i,...i->...", a, b)[..., None]
    return _reduce(np.add, np.multiply(a, b, out=spare(a, 4)), axis)


def gaps(x, axis, out, temperature=None, bias=None):
    """The scores less their row's largest, and that."""
    if temperature is not None:
        x = np.multiply(x, 1 / temperature, out=out)
    if bias is not None:
        x = np.add(x, bias, out=out)
    top = _reduce(np.maximum, x, axis)
    return np.subtract(x, _spread(top, axis), out=out), top


def _over(x, temperature):
    return x if temperature is None else np.multiply(x, 1 / temperature, out=x)


def _per_row(grad, axis):
    if type(axis) in UNEVEN or axis is None:
        return grad
    return np.expand_dims(grad, axis)


def _finish(each, axis, keepdims):
    return each if keepdims or type(axis) in UNEVEN else each.squeeze(axis)


def softmax(x, axis, *, out, temperature=None, bias=None):
    np.exp(gaps(x, axis, out, temperature, bias)[0], out=out)
    return np.multiply(out, _spread(1 / row_sum(out, axis), axis), out=out)


def log_softmax(x, axis, *, out, temperature=None, bias=None):
    total = row_sum(np.exp(gaps(x, axis, out, temperature, bias)[0], out=spare(x)), axis)
    return np.subtract(out, _spread(np.log(total), axis), out=out)


def logsumexp(x, axis, *, b=None, bias=None, keepdims=False):
    terms, top = gaps(x, axis, spare(x), bias=bias)
    np.exp(terms, out=terms)
    total = row_sum(terms, axis) if b is None else row_dot(terms, b, axis)
    return _finish(np.log(total) + top, axis, keepdims)


def softmax_backward(grad, y, axis, *, out, temperature=None):
    np.subtract(grad, _spread(row_dot(grad, y, axis), axis), out=out)
    return _over(np.multiply(out, y, out=out), temperature)


def log_softmax_backward(grad, y, axis, *, out, temperature=None):
    share = np.multiply(np.exp(y, out=spare(y)), _spread(row_sum(grad, axis), axis), out=spare(y))
    return _over(np.subtract(grad, share, out=out), temperature)


def logsumexp_backward(grad, x, axis, *, out, b=None, bias=None):
    np.exp(gaps(x, axis, out, bias=bias)[0], out=out)
    if b is not None:
        out *= b
    return np.multiply(out, _spread(_per_row(grad, axis) / row_sum(out, axis), axis), out=out)


def _entropy_terms(x, axis, out, temperature, bias):
    scores = gaps(x, axis, out, temperature, bias)[0]
    terms = np.exp(scores, out=spare(x, 1))
    total = row_sum(terms, axis)
    return scores, terms, total, row_dot(terms, scores, axis) / total


def softmax_entropy(x, axis, *, temperature=None, bias=None, keepdims=False):
    _, _, total, mean = _entropy_terms(x, axis, spare(x), temperature, bias)
    return _finish(np.log(total) - mean, axis, keepdims)


def softmax_entropy_backward(grad, x, axis, *, out, temperature=None, bias=None):
    scores, terms, total, mean = _entropy_terms(x, axis, out, temperature, bias)
    np.multiply(np.subtract(mean, scores, out=out), terms, out=out)
    return np.multiply(out, _over(_per_row(grad, axis) / total, temperature), out=out)


def sparsemax(x, axis, *, out, bias=None):
    x = x if bias is None else np.add(x, bias, out=out)
    ranked = spare(x, 0, np.promote_types(x.dtype, np.float32))
    np.negative(x, out=ranked).sort(axis)
    np.cumsum(ranked, axis, out=ranked)
    ranked += 1
    np.moveaxis(ranked, axis, -1)[...] /= np.arange(1, x.shape[axis] + 1, dtype=ranked.dtype)
    return np.maximum(np.add(x, ranked.min(axis, keepdims=True), out=out), 0, out=out)


def sparsemax_backward(grad, y, axis, *, out):
    kept = np.greater(y, 0, out=spare(y))
    mean = row_dot(grad, kept, axis) / row_sum(kept, axis)
    return np.multiply(np.subtract(grad, mean, out=out), kept, out=out)
