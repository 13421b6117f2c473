"""The entropy of a softmax. The arguments are those of `softmax`."""

from __future__ import annotations

from numpy.typing import ArrayLike

from ._calls.binder import bind
from ._description import Axis, Description, Operand, Option, Output, Shape, Walk
from ._families import BIAS, GRAD, TEMPERATURE, WHERE
from ._typing import Array, Axes, Result

_SCORES = (Operand("x"), Axis.ROWS, TEMPERATURE, BIAS, WHERE)
_softmax_entropy = bind(
    Description(
        "softmax_entropy",
        "softmax_entropy",
        (*_SCORES, Option.KEEPDIMS, Option.OUT),
        (Output("entropy", Shape.PER_ROW),),
        walk=Walk.ROWS,
    )
)
_softmax_entropy_backward = bind(
    Description(
        "softmax_entropy_backward",
        "softmax_entropy_backward",
        (GRAD._replace(shape=Shape.PER_ROW), *_SCORES, Option.OUT),
        walk=Walk.ROWS,
    )
)


def softmax_entropy(
    x: ArrayLike,
    axis: Axes = -1,
    *,
    temperature: ArrayLike = 1.0,
    bias: ArrayLike | None = None,
    where: ArrayLike | None = None,
    keepdims: bool = False,
    out: Array | None = None,
) -> Result:
    """-sum(p * log(p)) along `axis` for p = softmax(x), in nats. Masked entries add nothing.

    >>> print(softmax_entropy([3, 3, 9], where=[True, True, False]).round(4))
    0.6931
    """
    return _softmax_entropy(x, axis, temperature, bias, where, keepdims, out)


def softmax_entropy_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike,
    axis: Axes = -1,
    temperature: ArrayLike = 1.0,
    bias: ArrayLike | None = None,
    where: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """-grad * p * (log(p) + entropy) / temperature, with 0 at masked entries.

    `grad` is one number, or has the shape of the entropy, with or without the kept axes.

    >>> softmax_entropy_backward(1, x=[0, 1]).round(4)
    array([ 0.1966, -0.1966])
    """
    return _softmax_entropy_backward(grad, x, axis, temperature, bias, where, out)
