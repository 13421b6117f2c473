"""Draw the manual's picture of every activation and its derivative.

python tools/draw_gallery.py
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fastact as fa

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from reference.activations import ACTIVATIONS, GATED_UNITS

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
X = np.linspace(-5, 7, 1201)
ONES = np.ones_like(X)
SHOWN_WITH = {"leaky_relu": {"negative_slope": 0.1}, "celu": {"alpha": 2.0}}


def activations():
    for name, reference in ACTIVATIONS.items():
        options = SHOWN_WITH.get(name, reference.required)
        shown = ", ".join(f"{key}={value:g}" for key, value in options.items())
        title = f"{name} ({shown})" if shown else name
        backward = getattr(fa, name + "_backward")
        yield title, getattr(fa, name)(X, **options), backward(ONES, x=X, **options)
    yield "prelu (weight=0.25)", fa.prelu(X, 0.25), fa.prelu_backward(ONES, x=X, weight=0.25)[0]


def combinations():
    for name in GATED_UNITS:
        halves = {"gate": X, "value": -2 * ONES}
        slope = getattr(fa, name + "_backward")(ONES, **halves)[0]
        yield f"{name}(gate=x, value=-2)", getattr(fa, name)(**halves), slope
    rows, first = np.stack([X, 0 * X, ONES], 1), np.tile([1.0, 0, 0], (len(X), 1))
    for name in ("softmax", "log_softmax"):
        y = getattr(fa, name)(rows)
        yield f"{name}([x, 0, 1])[0]", y[:, 0], getattr(fa, name + "_backward")(first, y=y)[:, 0]
    slope = fa.logsumexp_backward(ONES, x=rows, axis=1)[:, 0]
    yield "logsumexp([x, 0, 1])", fa.logsumexp(rows, 1), slope
    loss, slope = fa.cross_entropy_with_grad(rows, first, reduction="none")
    yield "cross_entropy([x, 0, 1], 0)", loss, slope[:, 0]
    yield "binary loss, target 1", *fa.binary_cross_entropy_with_grad(X, ONES, reduction="none")


def draw(curves, name):
    rows = -(-len(curves) // 5)
    figure, panels = plt.subplots(rows, 5, figsize=(12, 2.1 * rows), layout="constrained")
    for panel, (title, value, slope) in zip(panels.flat, curves, strict=False):
        panel.plot(X, value, label="f(x)")
        panel.plot(X, slope, "--", label="f'(x)")
        panel.set_title(title, fontsize=10)
        panel.grid(alpha=0.3)
    for panel in panels.flat[len(curves) :]:
        panel.axis("off")
    panels.flat[0].legend()
    figure.savefig(PICTURES / f"{name}.png", dpi=80)


if __name__ == "__main__":
    draw(list(activations()), "activations")
    draw(list(combinations()), "combinations")
