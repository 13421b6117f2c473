"""Losses from logits. Each `_with_grad` form also returns the gradient, for little extra time.

With `reduction="none"` the gradient is that of the sum. `out=logits` writes it over the logits.
"""

from typing import Literal

from numpy.typing import ArrayLike

from ._description import (
    FRACTION,
    Axis,
    Description,
    Domain,
    Holds,
    Operand,
    Option,
    Output,
    Parameter,
    Shape,
    Walk,
)
from ._families import loss
from ._typing import Array, Number, Pair, Result

Reduction = Literal["mean", "sum", "none"]

_SLACK = 0.001  # for targets that have been rounded, as by resizing a mask
_LOGITS = Operand("logits", stream="x")
_CLASS_TARGET = Operand(
    "target",
    holds=Holds.NUMBERS,
    domain=Domain("finite and not negative", -_SLACK),
    otherwise=Operand("target", Shape.PER_ROW, Holds.INDICES, stream="labels"),
)
_cross_entropy, _cross_entropy_with_grad = loss(
    Description(
        "cross_entropy",
        "cross_entropy",
        (
            _LOGITS,
            _CLASS_TARGET,
            Axis.CLASSES,
            Operand("weight", Shape.PER_COLUMN, Holds.NUMBERS, optional=True),
            Option.IGNORE_INDEX,
            Parameter("label_smoothing", FRACTION),
            Option.REDUCTION,
        ),
        (Output("loss", Shape.PER_ROW, placeable=False, wide=True),),
        lead="logits",
        walk=Walk.ROWS,
    ),
    with_grad="cross_entropy_with_grad",
)
_binary_cross_entropy, _binary_cross_entropy_with_grad = loss(
    Description(
        "binary_cross_entropy_with_logits",
        "binary_cross_entropy",
        (
            _LOGITS,
            Operand(
                "target", holds=Holds.NUMBERS, domain=Domain("between 0 and 1", -_SLACK, 1 + _SLACK)
            ),
            Operand("weight", Shape.BROADCAST, Holds.NUMBERS, optional=True),
            Operand("pos_weight", Shape.BROADCAST, Holds.NUMBERS, optional=True),
            Option.REDUCTION,
        ),
        (Output("loss", placeable=False, wide=True),),
        lead="logits",
    ),
    with_grad="binary_cross_entropy_with_grad",
)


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

    A `target` shaped as `logits` holds the classes' weights, such as probabilities or counts. One
    shaped as the rows holds class indices. The class `axis` defaults to the last up to two
    dimensions, and is required above that. `weight` has one number per class; with indices, a mean
    divides by the weight of the rows that count. Rows whose index is `ignore_index` give 0, and so
    does a mean of nothing.

    >>> print(cross_entropy([[1, 2], [3, 1]], [1, 0]).round(4))
    0.2201
    """
    return _cross_entropy(logits, target, axis, weight, ignore_index, label_smoothing, reduction)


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
) -> Pair:
    """(loss, grad_logits) of `cross_entropy`.

    >>> loss, grad = cross_entropy_with_grad([[0, 0]], [1])
    >>> grad
    array([[ 0.5, -0.5]])
    """
    return _cross_entropy_with_grad(
        logits, target, axis, weight, ignore_index, label_smoothing, reduction, out
    )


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
    return _binary_cross_entropy(logits, target, weight, pos_weight, reduction)


def binary_cross_entropy_with_grad(
    logits: ArrayLike,
    target: ArrayLike,
    *,
    weight: ArrayLike | None = None,
    pos_weight: ArrayLike | None = None,
    reduction: Reduction = "mean",
    out: Array | None = None,
) -> Pair:
    """(loss, grad_logits) of `binary_cross_entropy_with_logits`.

    >>> loss, grad = binary_cross_entropy_with_grad([0, 0], [1, 0])
    >>> grad
    array([-0.25,  0.25])
    """
    return _binary_cross_entropy_with_grad(logits, target, weight, pos_weight, reduction, out)
