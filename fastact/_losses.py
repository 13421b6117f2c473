"""Losses from logits. Each `_with_grad` form also returns the gradient, for little extra time.

With `reduction="none"` the gradient is that of the sum. `out=logits` writes it over the logits.
"""

from typing import Literal

from numpy.typing import ArrayLike

from ._calls import losses as _calls
from ._typing import Array, Number, Result

Reduction = Literal["mean", "sum", "none"]


def cross_entropy(
    logits: ArrayLike,
    target: ArrayLike,
    *,
    axis: int | None = None,
    weight: ArrayLike | None = None,
    ignore_index: int = -100,
    label_smoothing: Number = 0.0,
    reduction: Reduction = "mean",
) -> Result:
    """-log_softmax(logits) at the target classes, as in PyTorch.

    `target` holds class indices (integers), or probabilities (floats, shaped as `logits`). The
    class `axis` defaults to the last up to two dimensions, and is required above that. `weight`
    has one number per class; with indices, a mean divides by the weight of the rows that count.
    Rows whose index is `ignore_index` give 0, and so does a mean of nothing.

    >>> print(cross_entropy([[1, 2], [3, 1]], [1, 0]).round(4))
    0.2201
    """
    return _calls.cross_entropy(
        logits, target, axis, weight, ignore_index, label_smoothing, reduction, False, None
    )


def cross_entropy_with_grad(
    logits: ArrayLike,
    target: ArrayLike,
    *,
    axis: int | None = None,
    weight: ArrayLike | None = None,
    ignore_index: int = -100,
    label_smoothing: Number = 0.0,
    reduction: Reduction = "mean",
    out: Array | None = None,
) -> tuple[Result, Result]:
    """(loss, grad_logits) of `cross_entropy`.

    >>> loss, grad = cross_entropy_with_grad([[0, 0]], [1])
    >>> grad
    array([[ 0.5, -0.5]])
    """
    loss, grad = _calls.cross_entropy(
        logits, target, axis, weight, ignore_index, label_smoothing, reduction, True, out
    )
    return loss, grad


def binary_cross_entropy_with_logits(
    logits: ArrayLike,
    target: ArrayLike,
    *,
    weight: ArrayLike | None = None,
    pos_weight: ArrayLike | None = None,
    reduction: Reduction = "mean",
) -> Result:
    """weight * (pos_weight * target * softplus(-logits) + (1 - target) * softplus(logits)).

    `target` holds probabilities and is shaped as `logits`; the weights broadcast.

    >>> binary_cross_entropy_with_logits([0, -120], [1, 1], reduction="none").round(4)
    array([  0.6931, 120.    ])
    """
    return _calls.binary_cross_entropy(logits, target, weight, pos_weight, reduction, False, None)


def binary_cross_entropy_with_grad(
    logits: ArrayLike,
    target: ArrayLike,
    *,
    weight: ArrayLike | None = None,
    pos_weight: ArrayLike | None = None,
    reduction: Reduction = "mean",
    out: Array | None = None,
) -> tuple[Result, Result]:
    """(loss, grad_logits) of `binary_cross_entropy_with_logits`.

    >>> loss, grad = binary_cross_entropy_with_grad([0, 0], [1, 0])
    >>> grad
    array([-0.25,  0.25])
    """
    loss, grad = _calls.binary_cross_entropy(
        logits, target, weight, pos_weight, reduction, True, out
    )
    return loss, grad
