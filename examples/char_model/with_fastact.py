"""The layers between the matrix products. A backward pass overwrites the gradient that it gets."""

from itertools import count

import numpy as np
from parts import Layer, column_sums

import fastact as fa

SEEDS = count()


class Norm(Layer):
    def __init__(self, weight, bias):
        self.weight, self.bias = weight, bias

    def forward(self, x):
        self.x = x
        return fa.layer_norm(x, self.weight.value, self.bias.value, out=self.array("y", x.shape))

    def backward(self, grad):
        grad, self.weight.grad[:], self.bias.grad[:] = fa.layer_norm_backward(
            grad, x=self.x, weight=self.weight.value, out=grad
        )
        return grad


class Dropout(Layer):
    def __init__(self, p, in_place=True):
        self.p, self.in_place = p, in_place

    def forward(self, x):
        self.seed, self.y = next(SEEDS), x if self.in_place else self.array("y", x.shape)
        return fa.dropout(x, self.p, seed=self.seed, out=self.y)

    def backward(self, grad, out=None):
        return fa.dropout_backward(grad, self.p, seed=self.seed, out=grad if out is None else out)


class Gelu(Layer):
    def __init__(self, bias):
        self.bias = bias

    def forward(self, x):
        self.x = x
        return fa.gelu_tanh(x, bias=self.bias.value, out=self.array("y", x.shape))

    def backward(self, grad):
        fa.gelu_tanh_backward(grad, x=self.x, bias=self.bias.value, out=grad)
        column_sums(grad, self.bias.grad)
        return grad


class CausalSoftmax:
    def __init__(self, length, temperature):
        self.visible, self.temperature = np.tri(length, dtype=bool), temperature

    def forward(self, x):
        self.y = fa.softmax(x, temperature=self.temperature, where=self.visible, out=x)
        return self.y

    def backward(self, grad):
        return fa.softmax_backward(grad, y=self.y, temperature=self.temperature, out=grad)


class LstmCell:
    def forward(self, gates, c, h_next, c_next):
        self.gates, self.c = gates, c
        fa.lstm_cell(gates, c, out=(h_next, c_next))

    def backward(self, grad_h, grad_c):
        """The gates become their gradient, and are returned. `grad_c` goes back one step."""
        fa.lstm_cell_backward(grad_h, grad_c, gates=self.gates, c=self.c, out=(self.gates, grad_c))
        return self.gates


class GruCell:
    def forward(self, input_gates, hidden_gates, h, h_next):
        self.inputs = input_gates, hidden_gates, h
        fa.gru_cell(input_gates, hidden_gates, h, out=h_next)

    def backward(self, grad):
        """Likewise; it returns the hidden gates. `grad` goes back one step, by the direct path."""
        inputs, hidden, h = self.inputs
        fa.gru_cell_backward(
            grad, input_gates=inputs, hidden_gates=hidden, h=h, out=(inputs, hidden, grad)
        )
        return hidden


def loss(logits, targets):
    return fa.cross_entropy_with_grad(logits, targets, out=logits)
