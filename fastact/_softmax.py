"""softmax, log_softmax and logsumexp, and their backward passes.

The scores are `x / temperature + bias`. `where` is a mask, and True or 1 keeps an entry; any other
counts as -inf, whatever it holds. `bias` and `where` broadcast to x without being expanded, and
`temperature` is one number or one per row. `axis` is an int, a tuple of ints, or None for all.

`offsets` or `groups` cuts one axis into groups of uneven sizes, each of which is then a row.
`offsets` is a CSR `indptr`; `groups` has a group number for each position, in any order. What
has one number per row then has one per group, along that axis.
"""

from __future__ import annotations

import math

from numpy.typing import ArrayLike

from ._calls.binder import bind
from ._description import (
    NONNEGATIVE,
    Axis,
    Description,
    Flush,
    Holds,
    Operand,
    Option,
    Output,
    Shape,
    Walk,
)
from ._families import BIAS, GRAD, TEMPERATURE, WHERE, Function
from ._typing import Array, Axes, Result

_X = Operand("x", padding=-math.inf)
_B = Operand("b", Shape.BROADCAST, Holds.NUMBERS, optional=True, padding=0)
_UNEVEN = (Option.OFFSETS, Option.GROUPS)


def _forward(name: str, *, scratch: bool) -> Function:
    temperature = TEMPERATURE._replace(domain=NONNEGATIVE)
    arguments = (_X, Axis.ROWS, temperature, BIAS, WHERE, *_UNEVEN, Option.OUT)
    return bind(
        Description(
            name, name, arguments, walk=Walk.ROWS, flush=Flush.ALL, scratch=scratch, pipelined=True
        )
    )


def _backward(name: str, *, masked_y: float) -> Function:
    y = Operand("y", padding=masked_y)
    arguments = (GRAD, y, Axis.ROWS, TEMPERATURE, *_UNEVEN, Option.OUT)
    return bind(Description(name, name, arguments, lead="y", walk=Walk.ROWS, pipelined=True))


_softmax = _forward("softmax", scratch=True)
_softmax_backward = _backward("softmax_backward", masked_y=0)
_log_softmax = _forward("log_softmax", scratch=False)
_log_softmax_backward = _backward("log_softmax_backward", masked_y=-math.inf)
_logsumexp = bind(
    Description(
        "logsumexp",
        "logsumexp",
        (_X, Axis.ROWS, _B, BIAS, WHERE, *_UNEVEN, Option.RETURN_SIGN, Option.KEEPDIMS, Option.OUT),
        (Output("logsumexp", Shape.PER_ROW), Output("sign", Shape.PER_ROW, placeable=False)),
        walk=Walk.ROWS,
    )
)
_logsumexp_backward = bind(
    Description(
        "logsumexp_backward",
        "logsumexp_backward",
        (GRAD._replace(shape=Shape.PER_ROW), _X, Axis.ROWS, _B, BIAS, WHERE, *_UNEVEN, Option.OUT),
        walk=Walk.ROWS,
        scratch=True,
    )
)


def softmax(
    x: ArrayLike,
    axis: Axes = -1,
    *,
    temperature: ArrayLike = 1.0,
    bias: ArrayLike | None = None,
    where: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """exp(scores) / sum(exp(scores)) along `axis`.

    A row that is all masked or -inf gives zeros. Entries of +inf share the probability equally.
    See `log_softmax` for the logarithm, and `cross_entropy` for the loss.

    >>> softmax([1, 2, 9], where=[True, True, False]).round(4)
    array([0.2689, 0.7311, 0.    ])
    >>> softmax([5, 0, 0], offsets=[0, 1, 3])
    array([1. , 0.5, 0.5])
    """
    return _softmax(x, axis, temperature, bias, where, offsets, groups, out)


def softmax_backward(
    grad: ArrayLike,
    *,
    y: ArrayLike,
    axis: Axes = -1,
    temperature: ArrayLike = 1.0,
    offsets: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """y * (grad - sum(y * grad)) / temperature, for the output y of `softmax`.

    Where y is 0, grad is ignored and the result is 0.

    >>> softmax_backward([1, 0], y=[0.25, 0.75])
    array([ 0.1875, -0.1875])
    """
    return _softmax_backward(grad, y, axis, temperature, offsets, groups, out)


def log_softmax(
    x: ArrayLike,
    axis: Axes = -1,
    *,
    temperature: ArrayLike = 1.0,
    bias: ArrayLike | None = None,
    where: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """scores - logsumexp(scores) along `axis`: the logarithm of `softmax`.

    A confident row keeps its small values:

    >>> print(f"{log_softmax([0, -40])[0]:.4g}")
    -4.248e-18
    """
    return _log_softmax(x, axis, temperature, bias, where, offsets, groups, out)


def log_softmax_backward(
    grad: ArrayLike,
    *,
    y: ArrayLike,
    axis: Axes = -1,
    temperature: ArrayLike = 1.0,
    offsets: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """(grad - exp(y) * sum(grad)) / temperature, for the output y of `log_softmax`.

    Where y is -inf, grad is ignored and the result is 0.

    >>> log_softmax_backward([1, 0], y=log_softmax([0, 0]))
    array([ 0.5, -0.5])
    """
    return _log_softmax_backward(grad, y, axis, temperature, offsets, groups, out)


def logsumexp(
    x: ArrayLike,
    axis: Axes = None,
    *,
    b: ArrayLike | None = None,
    return_sign: bool = False,
    bias: ArrayLike | None = None,
    where: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    keepdims: bool = False,
    out: Array | None = None,
) -> Result:
    """log(sum(b * exp(x + bias))) along `axis`, by default over all of x. An empty row gives -inf.

    The weights `b` broadcast to x, and one of 0 masks its entry. A negative sum gives NaN, unless
    `return_sign` asks for the pair (log(abs(sum)), sign(sum)); `out` then takes the first.

    >>> logsumexp([[0, 0], [1000, 1000]], axis=1).round(2).tolist()
    [0.69, 1000.69]
    """
    return _logsumexp(x, axis, b, bias, where, offsets, groups, return_sign, keepdims, out)


def logsumexp_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    where: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad * softmax(x + bias), with 0 at masked entries. `b` weighs the exponentials.

    `grad` has the shape of the result of `logsumexp`, with or without the kept axes.

    >>> logsumexp_backward([1, 2], x=[[0, 0], [5, 5]], axis=1)
    array([[0.5, 0.5],
           [1. , 1. ]])
    """
    return _logsumexp_backward(grad, x, axis, b, bias, where, offsets, groups, out)
