"""Train a classifier of handwritten digits in plain NumPy, with fastact and then without it.

    python examples/train_mlp.py --activation elu

The digits come with scikit-learn: E. Alpaydin and C. Kaynak, UCI Machine Learning Repository.
"""

import argparse
import time
from itertools import pairwise

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import fastact as fa


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu_gate(x):
    return 0.5 + 0.5 * np.tanh(0.7978846 * x * (1 + 0.044715 * x * x))


def gate_slope(gate, stretch):
    return gate * (1 + stretch * (1 - gate))


# NumPy's own formulas: each activation, and its slope from the input x and the output y.
FORMULAS = {
    "relu": (lambda x: np.maximum(x, 0), lambda x, y: y > 0),
    "leaky_relu": (
        lambda x: np.maximum(x, 0.01 * x),
        lambda x, y: np.maximum(y > 0, np.float32(0.01)),
    ),
    "elu": (lambda x: np.maximum(x, np.expm1(np.minimum(x, 0))), lambda x, y: np.minimum(y, 0) + 1),
    "sigmoid": (sigmoid, lambda x, y: y * (1 - y)),
    "tanh": (np.tanh, lambda x, y: 1 - y * y),
    "softplus": (lambda x: np.logaddexp(0, x), lambda x, y: sigmoid(x)),
    "silu": (lambda x: x * sigmoid(x), lambda x, y: gate_slope(sigmoid(x), x)),
    "gelu_tanh": (
        lambda x: x * gelu_gate(x),
        lambda x, y: gate_slope(gelu_gate(x), 1.5957692 * x * (1 + 0.134145 * x * x)),
    ),
}


class WithFastact:
    def __init__(self, name):
        self.f, self.f_backward = getattr(fa, name), getattr(fa, name + "_backward")
        # The output of the others gives their slope, so they can overwrite their input.
        self.keeps_input = name in ("silu", "gelu_tanh")

    def forward(self, x, bias):
        return x, self.f(x, bias=bias, out=None if self.keeps_input else x)

    def backward(self, grad, x, y, bias):
        if self.keeps_input:
            return self.f_backward(grad, x=x, bias=bias, out=grad)
        return self.f_backward(grad, y=y, out=grad)

    def loss(self, logits, labels):
        return fa.cross_entropy_with_grad(logits, labels, out=logits)


class WithNumPy:
    def __init__(self, name):
        self.f, self.slope = FORMULAS[name]

    def forward(self, x, bias):
        x += bias
        return x, self.f(x)

    def backward(self, grad, x, y, bias):
        grad *= self.slope(x, y)
        return grad

    def loss(self, logits, labels):
        rows = np.arange(len(labels))
        logits -= logits.max(axis=1, keepdims=True)
        grad = np.exp(logits)
        total = grad.sum(axis=1)
        loss = (np.log(total) - logits[rows, labels]).mean()
        grad /= total[:, None]
        grad[rows, labels] -= 1
        return loss, grad / len(labels)


def predict(backend, weights, biases, images):
    """The logits, and each layer's input before and after its activation."""
    inputs = [(None, images)]
    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        inputs.append(backend.forward(inputs[-1][1] @ weight, bias))
    return inputs[-1][1] @ weights[-1] + biases[-1], inputs


def train(backend, images, labels, epochs, rate, verbose):
    rng = np.random.default_rng(0)
    shapes = list(pairwise([64, 128, 128, 10]))
    weights = [rng.standard_normal(shape, np.float32) * (2 / shape[0]) ** 0.5 for shape in shapes]
    biases = [np.zeros(shape[1], np.float32) for shape in shapes]
    for epoch in range(1, epochs + 1):
        losses = []
        for batch in np.array_split(rng.permutation(len(images)), len(images) // 32):
            logits, inputs = predict(backend, weights, biases, images[batch])
            loss, grad = backend.loss(logits, labels[batch])
            losses.append(loss)
            for layer, (x, y) in reversed(list(enumerate(inputs))):
                step = rate * grad
                if layer:
                    grad = backend.backward(grad @ weights[layer].T, x, y, biases[layer - 1])
                weights[layer] -= y.T @ step
                biases[layer] -= step.sum(axis=0)
        if verbose and epoch % 10 == 0:
            print(f"epoch {epoch:3}  loss {np.mean(losses):.4f}")
    return weights, biases


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--activation", choices=FORMULAS, default="relu")
    parser.add_argument("--epochs", type=int, default=60)
    parser.add_argument("--rate", type=float, default=0.1)
    options = parser.parse_args()

    images, labels = load_digits(return_X_y=True)
    images, held_images, labels, held_labels = train_test_split(
        (images / 16).astype(np.float32), labels, stratify=labels, random_state=0
    )
    for name, kind in [("fastact", WithFastact), ("NumPy", WithNumPy)]:
        backend, start = kind(options.activation), time.perf_counter()
        model = train(backend, images, labels, options.epochs, options.rate, kind is WithFastact)
        seconds = time.perf_counter() - start
        accuracy = np.mean(predict(backend, *model, held_images)[0].argmax(axis=1) == held_labels)
        print(f"{name:8} {accuracy:.1%} of held-out digits, trained in {seconds:.2f} s")


if __name__ == "__main__":
    main()
