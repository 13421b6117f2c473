"""What all the models are made of, with fastact or without."""

import time
from typing import NamedTuple

import numpy as np


def matmul(a, b, out):
    """np.matmul, with a stopwatch."""
    start = time.perf_counter()
    np.matmul(a, b, out=out)
    matmul.seconds += time.perf_counter() - start
    return out


matmul.seconds = 0


class Layer:
    """Keeps its arrays from step to step: the pages of a new one cost more than a pass over it."""

    def array(self, name, shape, dtype=np.float32):
        if not hasattr(self, name):
            setattr(self, name, np.zeros(shape, dtype))
        return getattr(self, name)


class Parameter(NamedTuple):
    value: np.ndarray
    grad: np.ndarray
    momentum: np.ndarray  # Adam's two running sums
    power: np.ndarray


class Parameters(list):
    def __init__(self, rng):
        self.rng, self.steps = rng, 0

    def new(self, *shape, mean=0, spread=0):
        self.append(Parameter(*np.zeros((4, *shape), np.float32)))
        self[-1].value[...] = self.rng.normal(mean, spread, shape)
        return self[-1]

    def update(self, rate):
        """One step of Adam, which uses the gradients up."""
        self.steps += 1
        rate *= 0.1 / (1 - 0.9**self.steps) * ((1 - 0.99**self.steps) / 0.01) ** 0.5
        for value, grad, momentum, power in self:
            momentum *= 0.9
            momentum += grad
            power *= 0.99
            power += np.square(grad, out=grad)
            size = np.add(np.sqrt(power, out=grad), 1e-7, out=grad)
            value -= np.multiply(np.divide(momentum, size, out=grad), rate, out=grad)


class Linear(Layer):
    def __init__(self, parameters, inputs, outputs):
        self.weight = parameters.new(inputs, outputs, spread=0.5 * inputs**-0.5)

    def forward(self, x):
        self.x, weight = x, self.weight.value
        return matmul(x, weight, self.array("y", (len(x), weight.shape[1])))

    def backward(self, grad):
        matmul(self.x.T, grad, self.weight.grad)
        return matmul(grad, self.weight.value.T, self.array("grad_x", self.x.shape))


class Chain(list):
    def forward(self, x):
        for layer in self:
            x = layer.forward(x)
        return x

    def backward(self, grad):
        for layer in reversed(self):
            grad = layer.backward(grad)
        return grad


def one_hot(characters, out):
    out.fill(0)
    np.put_along_axis(out, characters[..., None], 1, axis=-1)
    return out


def column_sums(x, out):
    return np.einsum("ij->j", x, out=out)
