"""Dropout, whose mask is drawn again from its seed and never stored."""

from __future__ import annotations

from typing import SupportsIndex

from numpy.typing import ArrayLike

from ._calls.binder import bind
from ._description import FRACTION, Description, Operand, Option, Parameter, Walk
from ._families import Function
from ._typing import Array, Number, Result


def _masking(function: str, operand: str) -> Function:
    arguments = (Operand(operand), Parameter("p", FRACTION, exact=True), Option.SEED, Option.OUT)
    return bind(Description(function, "dropout", arguments, lead=operand, walk=Walk.INDEXED_ITEMS))


_dropout = _masking("dropout", "x")
_dropout_backward = _masking("dropout_backward", "grad")


def dropout(
    x: ArrayLike, p: Number = 0.5, *, seed: SupportsIndex, out: Array | None = None
) -> Result:
    """Zero each item with probability `p`, and multiply the others by 1 / (1 - p).

    The mask depends on `seed`, `p` and an item's index in C order alone. Give each layer a new
    seed in each step: a counter will do.

    >>> dropout([1, 2, 3, 4], seed=0)
    array([2., 0., 0., 8.])
    """
    return _dropout(x, p, seed, out)


def dropout_backward(
    grad: ArrayLike, p: Number = 0.5, *, seed: SupportsIndex, out: Array | None = None
) -> Result:
    """The gradient of the `dropout` that had the same `p` and `seed`.

    >>> dropout_backward([1, 1, 1, 1], seed=0)
    array([2., 0., 0., 2.])
    """
    return _dropout_backward(grad, p, seed, out)
