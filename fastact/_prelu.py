"""prelu, whose slopes are an array with a gradient of its own."""

from __future__ import annotations

from numpy.typing import ArrayLike

from ._calls.binder import bind
from ._description import Axis, Description, Holds, Operand, Option, Output, Shape, Walk
from ._families import GRAD
from ._typing import Array, Pair, Result

# A row is all the items that share one slope.
_ARGUMENTS = (
    Operand("x"),
    Operand("weight", Shape.PER_ROW, Holds.NUMBERS, scalar=True),
    Axis.CHANNELS,
    Option.OUT,
)
_prelu = bind(Description("prelu", "prelu", _ARGUMENTS))
_prelu_backward = bind(
    Description(
        "prelu_backward",
        "prelu_backward",
        (GRAD, *_ARGUMENTS),
        (Output(), Output("grad_weight", Shape.PER_ROW, placeable=False, wide=True)),
        walk=Walk.ROWS,
    )
)


def prelu(
    x: ArrayLike, weight: ArrayLike, *, axis: int | None = None, out: Array | None = None
) -> Result:
    """x above 0, and weight * x elsewhere: one slope, or one for each index along `axis`.

    For a slope per index, `axis` defaults to the last up to two dimensions. Above that it is
    required, because PyTorch would mean axis 1 and JAX the last.

    >>> prelu([[-2, -2], [3, 3]], [0.5, 0.25])
    array([[-1. , -0.5],
           [ 3. ,  3. ]])
    """
    return _prelu(x, weight, axis, out)


def prelu_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike,
    weight: ArrayLike,
    axis: int | None = None,
    out: Array | None = None,
) -> Pair:
    """(grad_x, grad_weight) of `prelu`; `out` receives grad_x. At 0 the slope is the weight.

    >>> prelu_backward([1, 1], x=[-2, 3], weight=[0.5, 0.25])
    (array([0.5, 1. ]), array([-2.,  0.]))
    """
    return _prelu_backward(grad, x, weight, axis, out)
