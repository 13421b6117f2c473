"""Why the activation matters: how gradients fare in a deep network, and which units die.

python examples/gradient_flow.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import fastact as fa

DEPTH, WIDTH, BATCH = 20, 256, 512
# The variance of the weights, times the width: Glorot's for S-shapes, He's for ramps.
GAINS = {"sigmoid": 1, "tanh": 1, "relu": 2, "leaky_relu": 2, "elu": 1.55}


def study(name):
    """Per layer: the gradient's size, the mean output, the shares of zeros and of dead units."""
    forward, backward = getattr(fa, name), getattr(fa, name + "_backward")
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((DEPTH, WIDTH, WIDTH), np.float32) * (GAINS[name] / WIDTH) ** 0.5
    outputs = [rng.standard_normal((BATCH, WIDTH), np.float32)]
    for weight in weights:
        hidden = outputs[-1] @ weight
        outputs.append(forward(hidden, out=hidden))

    grad, layers = rng.standard_normal((BATCH, WIDTH), np.float32), []
    for weight, y in zip(weights[::-1], outputs[:0:-1], strict=True):
        backward(grad, y=y, out=grad)
        dead = ~grad.any(axis=0)  # no input of the batch lets the unit learn
        layers.append([grad.std(dtype=np.float64), y.mean(), (y == 0).mean(), dead.mean()])
        grad = grad @ weight.T
    return np.array(layers[::-1])


def main(path="gradient_flow.png"):
    results = {name: study(name) for name in GAINS}
    print(f"{'':11} first/last gradient  mean output  zeros  dead in last layer")
    for name, layers in results.items():
        size, mean, zeros, dead = layers.T
        kept = size[0] / size[-1]
        print(f"{name:11}{kept:20.1e}{mean.mean():13.2f}{zeros.mean():7.0%}{dead[-1]:20.0%}")

    titles = ["size of the gradient", "mean output", "share of zeros", "share of dead units"]
    figure, panels = plt.subplots(1, 4, figsize=(13, 3.2), layout="constrained")
    for column, (panel, title) in enumerate(zip(panels, titles, strict=True)):
        for (name, layers), style in zip(results.items(), ["-", "-", "-", "--", ":"], strict=True):
            panel.plot(range(1, DEPTH + 1), layers[:, column], style, label=name)
        panel.set(title=title, xlabel="layer", xticks=[1, 5, 10, 15, 20])
    panels[0].set_yscale("log")
    panels[0].legend()
    figure.savefig(path, dpi=90)
    print(f"wrote {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
