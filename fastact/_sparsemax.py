"""sparsemax, and its backward pass. `axis` and `where` are those of `softmax`."""

from __future__ import annotations

from numpy.typing import ArrayLike

from ._calls.binder import bind
from ._description import Axis, Description, Operand, Option, Walk
from ._families import GRAD, WHERE
from ._typing import Array, Axes, Result

_sparsemax = bind(
    Description(
        "sparsemax", "sparsemax", (Operand("x"), Axis.ROWS, WHERE, Option.OUT), walk=Walk.ROWS
    )
)
_sparsemax_backward = bind(
    Description(
        "sparsemax_backward",
        "sparsemax_backward",
        (GRAD, Operand("y"), Axis.ROWS, Option.OUT),
        lead="y",
        walk=Walk.ROWS,
    )
)


def sparsemax(
    x: ArrayLike, axis: Axes = -1, *, where: ArrayLike | None = None, out: Array | None = None
) -> Result:
    """The probabilities nearest to x: max(x - t, 0), with the t for which they sum to 1.

    Entries far enough below the largest get exactly 0.

    >>> sparsemax([1, 1.5, -2])
    array([0.25, 0.75, 0.  ])
    """
    return _sparsemax(x, axis, where, out)


def sparsemax_backward(
    grad: ArrayLike, *, y: ArrayLike, axis: Axes = -1, out: Array | None = None
) -> Result:
    """grad less its mean over the entries where the output y of `sparsemax` is not 0.

    At the others, grad is ignored and the result is 0.

    >>> sparsemax_backward([1, 0, 7], y=[0.25, 0.75, 0])
    array([ 0.5, -0.5,  0. ])
    """
    return _sparsemax_backward(grad, y, axis, out)
