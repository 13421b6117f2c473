"""The twin of `with_fastact.py`, tuned: in place, and keeping whatever its backward passes need.

Sums are einsums, which are faster than np.sum and need no array of products.
"""

from functools import cache

import numpy as np
from parts import Layer, column_sums

BITS = np.random.SFC64(0)  # NumPy's fastest generator


@cache
def spare(shape, number=0, dtype=np.float32):
    """An array that all layers share, so that it stays in the cache."""
    return np.empty(shape, dtype)


def row_sums(*factors):
    return np.einsum(",".join(["...i"] * len(factors)) + "->...", *factors)[..., None]


class Norm(Layer):
    def __init__(self, weight, bias):
        self.weight, self.bias = weight, bias

    def forward(self, x):
        z = np.subtract(x, row_sums(x) / x.shape[1], out=self.array("z", x.shape))
        self.inverse = 1 / np.sqrt(row_sums(z, z) / x.shape[1] + 1e-5)
        z *= self.inverse
        y = np.multiply(z, self.weight.value, out=self.array("y", x.shape))
        y += self.bias.value
        return y

    def backward(self, grad):
        np.einsum("ij,ij->j", grad, self.z, out=self.weight.grad)
        column_sums(grad, self.bias.grad)
        grad *= self.weight.value
        self.z *= row_sums(grad, self.z) / grad.shape[1]
        grad -= row_sums(grad) / grad.shape[1]
        grad -= self.z
        grad *= self.inverse
        return grad


class Dropout(Layer):
    def __init__(self, p, in_place=True):
        self.p, self.in_place = p, in_place

    def forward(self, x):
        draws = BITS.random_raw(x.size // 4 + 1).view(np.uint16)[: x.size].reshape(x.shape)
        kept = np.greater_equal(draws, int(self.p * 2**16), out=spare(x.shape, dtype=bool))
        np.multiply(kept, np.float32(1 / (1 - self.p)), out=self.array("factor", x.shape))
        self.y = x if self.in_place else self.array("y", x.shape)
        return np.multiply(x, self.factor, out=self.y)

    def backward(self, grad, out=None):
        return np.multiply(grad, self.factor, out=grad if out is None else out)


class Gelu(Layer):
    """x times a gate, (1 + tanh(x (A + B x²))) / 2."""

    A, B = 0.79788456, 0.035677408

    def __init__(self, bias):
        self.bias = bias

    def forward(self, x):
        self.x = np.add(x, self.bias.value, out=x)
        gate = np.square(x, out=self.array("gate", x.shape))
        gate *= self.B
        gate += self.A
        gate *= x
        np.tanh(gate, out=gate)
        gate *= 0.5
        gate += 0.5
        return np.multiply(x, gate, out=self.array("y", x.shape))

    def backward(self, grad):
        slope = np.square(self.x, out=self.x)
        slope *= 6 * self.B
        slope += 2 * self.A
        slope *= self.y
        slope *= np.subtract(1, self.gate, out=self.y)
        slope += self.gate
        grad *= slope
        column_sums(grad, self.bias.grad)
        return grad


class CausalSoftmax:
    def __init__(self, length, temperature):
        self.hide = np.where(np.tri(length), np.float32(0), np.float32(-np.inf))
        self.temperature = temperature

    def forward(self, x):
        x *= 1 / self.temperature
        x += self.hide
        x -= x.max(axis=-1, keepdims=True)
        self.y = np.exp(x, out=x)
        self.y *= 1 / row_sums(self.y)
        return self.y

    def backward(self, grad):
        grad -= row_sums(grad, self.y)
        grad *= self.y
        grad *= 1 / self.temperature
        return grad


@cache
def gate_constants(shape):
    """sigmoid(x) = (1 + tanh(x / 2)) / 2, so one tanh serves all of an LSTM's gates."""
    is_tanh = np.tile(np.repeat(np.float32([0, 0, 1, 0]), shape[1] // 4), (shape[0], 1))
    return is_tanh, 0.5 + is_tanh / 2, 0.5 - is_tanh / 2


def blocks(gates, count):
    return gates.reshape(len(gates), count, -1).swapaxes(0, 1)


class LstmCell(Layer):
    def forward(self, gates, c, h_next, c_next):
        self.gates, self.c = gates, c
        _, scale, shift = gate_constants(gates.shape)
        gates *= scale
        np.tanh(gates, out=gates)
        gates *= scale
        gates += shift
        i, f, g, o = blocks(gates, 4)
        np.multiply(f, c, out=c_next)
        c_next += np.multiply(i, g, out=spare(c.shape))
        np.multiply(o, np.tanh(c_next, out=self.array("squashed", c.shape)), out=h_next)

    def backward(self, grad_h, grad_c):
        gates, grad_opened = self.gates, spare(self.gates.shape)
        (i, f, g, o), (to_i, to_f, to_g, to_o) = blocks(gates, 4), blocks(grad_opened, 4)
        np.multiply(grad_h, self.squashed, out=to_o)
        slope = np.subtract(1, np.square(self.squashed, out=self.squashed), out=self.squashed)
        slope *= o
        slope *= grad_h
        grad_c += slope
        np.multiply(grad_c, g, out=to_i)
        np.multiply(grad_c, self.c, out=to_f)
        np.multiply(grad_c, i, out=to_g)
        grad_c *= f
        grad_opened *= np.subtract(1, gates, out=spare(gates.shape, 1))
        gates += gate_constants(gates.shape)[0]  # the slopes are y (1 - y) and (1 + y) (1 - y)
        gates *= grad_opened
        return gates


class GruCell(Layer):
    def forward(self, input_gates, hidden_gates, h, h_next):
        self.inputs = input_gates, hidden_gates, h
        inputs, hidden = blocks(input_gates, 3), blocks(hidden_gates, 3)
        r, z = opened = np.add(inputs[:2], hidden[:2], out=self.array("opened", (2, *h.shape)))
        opened *= 0.5
        np.tanh(opened, out=opened)
        opened *= 0.5
        opened += 0.5
        recalled = np.multiply(r, hidden[2], out=self.array("recalled", h.shape))
        n = np.add(recalled, inputs[2], out=self.array("n", h.shape))
        kept = np.subtract(h, np.tanh(n, out=n), out=self.array("kept", h.shape))
        kept *= z
        np.add(n, kept, out=h_next)

    def backward(self, grad):
        input_gates, hidden_gates, h = self.inputs
        inputs, hidden = blocks(input_gates, 3), blocks(hidden_gates, 3)
        to_r, to_z, to_n = grads = spare((3, *h.shape))
        np.subtract(1, self.opened, out=grads[:2])
        to_z *= grad
        np.multiply(np.subtract(1, np.square(self.n, out=self.n), out=self.n), to_z, out=to_n)
        to_z *= self.kept
        to_r *= self.recalled
        to_r *= to_n
        inputs[:] = grads
        to_n *= self.opened[0]
        hidden[:] = grads
        grad *= self.opened[1]
        return hidden_gates


def loss(logits, targets):
    chosen = np.arange(len(targets)), targets
    logits -= logits.max(axis=1, keepdims=True)
    picked = logits[chosen]
    totals = row_sums(np.exp(logits, out=logits))
    logits *= 1 / (totals * len(targets))
    logits[chosen] -= 1 / len(targets)
    return np.log(totals).mean() - picked.mean(), logits
