"""Layer norm and RMS norm."""

from __future__ import annotations

from functools import partial

from numpy.typing import ArrayLike

from ._calls.binder import bind
from ._description import (
    NONNEGATIVE,
    Axis,
    Description,
    Holds,
    Operand,
    Option,
    Output,
    Parameter,
    Shape,
    Walk,
)
from ._families import GRAD, Function
from ._typing import Array, Axes, Number, Pair, Result, Triple


def _norm(name: str, *learned: str) -> tuple[Function, Function]:
    """f(x, *learned, axis, eps, out) and f_backward(grad, x, weight, axis, eps, out)."""
    backward = f"{name}_backward"
    x = Operand("x")
    columns = [Operand(each, Shape.PER_COLUMN, Holds.NUMBERS, optional=True) for each in learned]
    sums = [
        Output(f"grad_{each}", Shape.PER_COLUMN, placeable=False, wide=True) for each in learned
    ]
    rest = (Axis.ROWS, Parameter("eps", NONNEGATIVE), Option.OUT)
    gradients = (Output(), *sums)
    form = partial(Description, walk=Walk.ROWS, pipelined=True)  # for many rows in a panel
    return (
        bind(form(name, name, (x, *columns, *rest))),
        bind(form(backward, backward, (GRAD, x, columns[0], *rest), gradients)),
    )


_layer_norm, _layer_norm_backward = _norm("layer_norm", "weight", "bias")
_rms_norm, _rms_norm_backward = _norm("rms_norm", "weight")


def layer_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: Axes = -1,
    eps: Number = 1e-5,
    out: Array | None = None,
) -> Result:
    """(x - mean) / sqrt(variance + eps) * weight + bias, with both statistics along `axis`.

    `weight` and `bias` have the shape of those axes. The variance divides by n, not by n - 1.

    >>> layer_norm([[1, 3], [10, 50]], weight=[2, 2], bias=[0, 1], eps=0)
    array([[-2.,  3.],
           [-2.,  3.]])
    """
    return _layer_norm(x, weight, bias, axis, eps, out)


def layer_norm_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike,
    weight: ArrayLike | None = None,
    axis: Axes = -1,
    eps: Number = 1e-5,
    out: Array | None = None,
) -> Triple:
    """(grad_x, grad_weight, grad_bias) of `layer_norm`; `out` receives grad_x.

    >>> layer_norm_backward([1, 0, 0, 0], x=[1, 1, 3, 3], eps=0)
    (array([ 0.5, -0.5,  0. ,  0. ]), array([-1.,  0.,  0.,  0.]), array([1., 0., 0., 0.]))
    """
    return _layer_norm_backward(grad, x, weight, axis, eps, out)


def rms_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    axis: Axes = -1,
    eps: Number = 1e-6,
    out: Array | None = None,
) -> Result:
    """x / sqrt(mean(x²) + eps) * weight, with the mean along `axis`, whose shape `weight` has.

    >>> rms_norm([1, -7], eps=0)
    array([ 0.2, -1.4])
    """
    return _rms_norm(x, weight, axis, eps, out)


def rms_norm_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike,
    weight: ArrayLike | None = None,
    axis: Axes = -1,
    eps: Number = 1e-6,
    out: Array | None = None,
) -> Pair:
    """(grad_x, grad_weight) of `rms_norm`; `out` receives grad_x.

    >>> rms_norm_backward([1, 0], x=[2, 2], eps=0)
    (array([ 0.25, -0.25]), array([1., 0.]))
    """
    return _rms_norm_backward(grad, x, weight, axis, eps, out)
