"""PReLU, the norms, dropout and the recurrent cells."""

import numpy as np

from .activations import sigmoid
from .buffers import spare
from .rows import row_dot, row_sum

RNG = np.random.Generator(np.random.SFC64(0))  # NumPy's fastest


def _along(weight, x, axis):
    if axis == -1:
        return weight
    axes = np.atleast_1d(axis) % x.ndim
    return weight.reshape([n if k in axes else 1 for k, n in enumerate(x.shape)])


def _column_dot(axis, *arrays):
    """The sum of the arrays' product over all other axes."""
    every = list(range(arrays[0].ndim))
    kept = [every[k] for k in (axis if isinstance(axis, tuple) else [axis])]
    if arrays[0].dtype.itemsize == 2:  # or the sum stalls
        arrays = [array.astype(np.float32) for array in arrays]
    return np.einsum(*(part for array in arrays for part in (array, every)), kept)


def prelu(x, weight, axis, *, out):
    left = np.multiply(np.minimum(x, 0, out=spare(x)), _along(weight, x, axis), out=spare(x))
    return np.add(np.maximum(x, 0, out=out), left, out=out)


def prelu_backward(grad, x, weight, axis, *, out):
    """For slopes from 0 to 1."""
    grad_weight = _column_dot(axis, np.minimum(x, 0, out=spare(x)), grad)
    above = np.greater(x, 0, out=spare(x, 0, bool))
    slope = np.maximum(above, _along(weight, x, axis), out=spare(x))
    return np.multiply(grad, slope, out=out), grad_weight


def _normalised(x, axis, eps, out, centred):
    total = row_sum(x, axis) if centred else None
    if centred:
        x = np.subtract(x, total * (total.size / x.size), out=out)
    squares = row_dot(x, x, axis)
    scale = 1 / np.sqrt(squares * (squares.size / x.size) + eps)
    return np.multiply(x, scale, out=out), scale


def layer_norm(x, axis, *, out, weight=None, bias=None, eps=1e-5, centred=True):
    _normalised(x, axis, eps, out, centred)
    if weight is not None:
        out *= _along(weight, x, axis)
    if bias is not None:
        out += _along(bias, x, axis)
    return out


def layer_norm_backward(grad, x, axis, *, out, weight=None, eps=1e-5, centred=True):
    unit, scale = _normalised(x, axis, eps, spare(x), centred)
    sums = [_column_dot(axis, grad, unit), *([_column_dot(axis, grad)] if centred else [])]
    if weight is not None:
        grad = np.multiply(grad, _along(weight, x, axis), out=out)
    share = scale.size / x.size
    unit *= row_dot(grad, unit, axis) * share
    if centred:
        unit += row_sum(grad, axis) * share
    return np.multiply(np.subtract(grad, unit, out=out), scale, out=out), *sums


def rms_norm(x, axis, *, out, weight=None, eps=1e-6):
    return layer_norm(x, axis, out=out, weight=weight, eps=eps, centred=False)


def rms_norm_backward(grad, x, axis, *, out, weight=None, eps=1e-6):
    return layer_norm_backward(grad, x, axis, out=out, weight=weight, eps=eps, centred=False)


def dropout_mask(like, p):
    """From raw 32-bit draws, which are faster than floats."""
    draws = RNG.bit_generator.random_raw((like.size + 1) // 2).view(np.uint32)[: like.size]
    return np.greater_equal(draws.reshape(like.shape), int(p * 2**32), out=spare(like, 0, bool))


def dropout(x, *, seed, out, p=0.5):
    return dropout_backward(x, seed=seed, mask=dropout_mask(x, p), out=out, p=p)


def dropout_backward(grad, *, seed, mask, out, p=0.5):
    return np.multiply(np.multiply(grad, mask, out=out), 1 / (1 - p), out=out)


def _blocks(gates, count):
    width = gates.shape[-1] // count
    return [gates[..., k * width : (k + 1) * width] for k in range(count)]


def _lstm_state(gates, c, c_next, squashed):
    """One pass over all four gates is faster than one over each."""
    i, f, g, o = _blocks(sigmoid(gates, spare(gates)), 4)
    np.tanh(_blocks(gates, 4)[2], out=g)
    np.multiply(f, c, out=c_next)
    c_next += np.multiply(i, g, out=squashed)
    return i, f, g, o, np.tanh(c_next, out=squashed)


def lstm_cell(gates, c, *, out):
    *_, o, h = _lstm_state(gates, c, out[1], out[0])
    h *= o
    return out


def lstm_cell_backward(grad_h, grad_c, gates, c, *, out):
    i, f, g, _, squashed = _lstm_state(gates, c, out[1], spare(c, 1))
    opened = spare(gates)
    to_i, to_f, to_g, to_o = _blocks(out[0], 4)
    np.multiply(np.subtract(1, opened, out=out[0]), opened, out=out[0])
    to_o *= np.multiply(grad_h, squashed, out=out[1])
    to_c = np.subtract(1, np.square(squashed, out=squashed), out=squashed)
    to_c *= _blocks(opened, 4)[3]
    to_c *= grad_h
    to_c += grad_c
    to_i *= np.multiply(to_c, g, out=out[1])
    to_f *= np.multiply(to_c, c, out=out[1])
    np.subtract(1, np.square(g, out=out[1]), out=out[1])
    np.multiply(np.multiply(out[1], i, out=out[1]), to_c, out=to_g)
    np.multiply(to_c, f, out=out[1])
    return out


def _gru_state(input_gates, hidden_gates, h):
    both = 2 * h.shape[-1]
    opened = spare(input_gates[..., :both])
    sigmoid(np.add(input_gates[..., :both], hidden_gates[..., :both], out=opened), opened)
    r, z = _blocks(opened, 2)
    n = np.multiply(r, hidden_gates[..., both:], out=spare(h, 1))
    n += input_gates[..., both:]
    return r, z, np.tanh(n, out=n)


def gru_cell(input_gates, hidden_gates, h, *, out):
    _, z, n = _gru_state(input_gates, hidden_gates, h)
    np.multiply(np.subtract(h, n, out=out), z, out=out)
    return np.add(out, n, out=out)


def gru_cell_backward(grad, input_gates, hidden_gates, h, *, out):
    r, z, n = _gru_state(input_gates, hidden_gates, h)
    (to_r, to_z, to_n), both = _blocks(out[0], 3), 2 * h.shape[-1]
    through = np.subtract(grad, np.multiply(grad, z, out=out[2]), out=spare(h, 2))
    part = np.multiply(np.subtract(h, n, out=spare(h, 3)), z, out=spare(h, 3))
    np.multiply(part, through, out=to_z)
    np.multiply(np.subtract(1, np.square(n, out=n), out=n), through, out=to_n)
    np.multiply(np.subtract(1, r, out=part), hidden_gates[..., both:], out=part)
    np.multiply(part, np.multiply(to_n, r, out=out[1][..., both:]), out=to_r)
    out[1][..., :both] = out[0][..., :both]
    return out
