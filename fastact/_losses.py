"""Losses from logits. Each `_with_grad` form also returns the gradient, for little extra time.

With `reduction="none"` the gradient is that of the sum. `out=logits` writes it over the logits.
"""

from __future__ import annotations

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
from ._families import BIAS, TEMPERATURE, WHERE, loss
from ._typing import Array, Number, Pair, Result

Reduction = Literal["mean", "sum", "none"]

_SLACK = 0.001  # for targets that have been rounded, as by resizing a mask
_LOGITS = Operand("logits", stream="x")
_SAMPLE_WEIGHT = Operand("sample_weight", Shape.PER_ROW, Holds.NUMBERS, optional=True)
_ROW_LOSS = Output("loss", Shape.PER_ROW, placeable=False, wide=True)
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
            _SAMPLE_WEIGHT,
            TEMPERATURE,
            BIAS,
            WHERE,
            Option.IGNORE_INDEX,
            Parameter("label_smoothing", FRACTION),
            Option.REDUCTION,
        ),
        (_ROW_LOSS,),
        lead="logits",
        walk=Walk.ROWS,
    ),
    with_grad="cross_entropy_with_grad",
    scratch=True,
)
_kl_div, _kl_div_with_grad = loss(
    Description(
        "kl_div_with_logits",
        "kl_div",
        (
            _LOGITS,
            Operand("target_logits", holds=Holds.NUMBERS, stream="target"),
            Axis.CLASSES,
            TEMPERATURE,
            WHERE,
            _SAMPLE_WEIGHT,
            Option.REDUCTION,
        ),
        (_ROW_LOSS,),
        lead="logits",
        walk=Walk.ROWS,
    ),
    with_grad="kl_div_with_grad",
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
    sample_weight: ArrayLike | None = None,
    temperature: ArrayLike = 1.0,
    bias: ArrayLike | None = None,
    where: ArrayLike | None = None,
    ignore_index: int = -100,
    label_smoothing: Number = 0.0,
    reduction: Reduction = "mean",
) -> Result:
    """-log_softmax(logits) at the target classes, as in PyTorch.

    A `target` shaped as `logits` holds the classes' weights, such as probabilities or counts. One
    shaped as the rows holds class indices. The class `axis` defaults to the last up to two
    dimensions, and is required above that.

    `weight` has one number per class, and `sample_weight` one per row. A mean divides by the sum of
    the rows' weights, each times its class's if the target is an index. Rows that weigh 0 or whose
    index is `ignore_index` give 0, and so does a mean of nothing. `temperature`, `bias` and `where`
    are those of `softmax`; smoothing spreads over the classes that `where` keeps.

    >>> print(cross_entropy([[1, 2], [3, 1]], [1, 0]).round(4))
    0.2201
    """
    return _cross_entropy(
        logits, target, axis, weight, sample_weight, temperature, bias, where, ignore_index,
        label_smoothing, reduction,
    )  # fmt: skip


def cross_entropy_with_grad(
    logits: ArrayLike,
    target: ArrayLike,
    *,
    axis: int | None = None,
    weight: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    temperature: ArrayLike = 1.0,
    bias: ArrayLike | None = None,
    where: ArrayLike | None = None,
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
        logits, target, axis, weight, sample_weight, temperature, bias, where, ignore_index,
        label_smoothing, reduction, out,
    )  # fmt: skip


def kl_div_with_logits(
    logits: ArrayLike,
    target_logits: ArrayLike,
    *,
    axis: int | None = None,
    temperature: ArrayLike = 1.0,
    where: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    reduction: Reduction = "mean",
) -> Result:
    """sum(p * log(p / q)) in each row, for p = softmax(target_logits) and q = softmax(logits).

    `temperature` and `where` apply to both, and there is no factor temperature ** 2. A mean is over
    the rows, as PyTorch's "batchmean". `axis` and `sample_weight` are those of `cross_entropy`.

    >>> print(f"{kl_div_with_logits([0, 1e-4], [0, 0]):.4g}")
    1.25e-09
    """
    return _kl_div(logits, target_logits, axis, temperature, where, sample_weight, reduction)


def kl_div_with_grad(
    logits: ArrayLike,
    target_logits: ArrayLike,
    *,
    axis: int | None = None,
    temperature: ArrayLike = 1.0,
    where: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    reduction: Reduction = "mean",
    out: Array | None = None,
) -> Pair:
    """(loss, grad_logits) of `kl_div_with_logits`. A row's gradient is (q - p) / temperature.

    >>> loss, grad = kl_div_with_grad([0, 0], [0, -800])
    >>> grad
    array([-0.5,  0.5])
    """
    return _kl_div_with_grad(
        logits, target_logits, axis, temperature, where, sample_weight, reduction, out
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
