"""Gated units: f(gate) * value in one pass.

The arguments are keyword-only because libraries disagree on which half is the gate. The two halves
of one array, `gate=h[:, :n], value=h[:, n:]`, run at full speed. A backward pass returns
`(grad_gate, grad_value)`, and its `out` is a pair of arrays that do not overlap each other.
"""

from __future__ import annotations

from numpy.typing import ArrayLike

from ._families import gated_unit
from ._typing import Array, Pair, Result

_glu, _glu_backward = gated_unit("glu")


def glu(*, gate: ArrayLike, value: ArrayLike, out: Array | None = None) -> Result:
    """sigmoid(gate) * value.

    >>> glu(gate=[-1, 2], value=[3, 3]).round(4)
    array([0.8068, 2.6424])
    """
    return _glu(gate, value, out)


def glu_backward(
    grad: ArrayLike, *, gate: ArrayLike, value: ArrayLike, out: tuple[Array, Array] | None = None
) -> Pair:
    """(grad * value * sigmoid'(gate), grad * sigmoid(gate)).

    >>> [each.round(4) for each in glu_backward([1, 1], gate=[-1, 2], value=[3, 3])]
    [array([0.5898, 0.315 ]), array([0.2689, 0.8808])]
    """
    return _glu_backward(grad, gate, value, out)


_swiglu, _swiglu_backward = gated_unit("swiglu")


def swiglu(*, gate: ArrayLike, value: ArrayLike, out: Array | None = None) -> Result:
    """silu(gate) * value.

    >>> swiglu(gate=[-1, 2], value=[3, 3]).round(4)
    array([-0.8068,  5.2848])
    """
    return _swiglu(gate, value, out)


def swiglu_backward(
    grad: ArrayLike, *, gate: ArrayLike, value: ArrayLike, out: tuple[Array, Array] | None = None
) -> Pair:
    """(grad * value * silu'(gate), grad * silu(gate)).

    >>> [each.round(4) for each in swiglu_backward([1, 1], gate=[-1, 2], value=[3, 3])]
    [array([0.217 , 3.2724]), array([-0.2689,  1.7616])]
    """
    return _swiglu_backward(grad, gate, value, out)


_geglu, _geglu_backward = gated_unit("geglu")


def geglu(*, gate: ArrayLike, value: ArrayLike, out: Array | None = None) -> Result:
    """gelu(gate) * value.

    >>> geglu(gate=[-1, 2], value=[3, 3]).round(4)
    array([-0.476 ,  5.8635])
    """
    return _geglu(gate, value, out)


def geglu_backward(
    grad: ArrayLike, *, gate: ArrayLike, value: ArrayLike, out: tuple[Array, Array] | None = None
) -> Pair:
    """(grad * value * gelu'(gate), grad * gelu(gate)).

    >>> [each.round(4) for each in geglu_backward([1, 1], gate=[-1, 2], value=[3, 3])]
    [array([-0.2499,  3.2557]), array([-0.1587,  1.9545])]
    """
    return _geglu_backward(grad, gate, value, out)


_geglu_tanh, _geglu_tanh_backward = gated_unit("geglu_tanh")


def geglu_tanh(*, gate: ArrayLike, value: ArrayLike, out: Array | None = None) -> Result:
    """gelu_tanh(gate) * value.

    >>> geglu_tanh(gate=[-1, 2], value=[3, 3]).round(4)
    array([-0.4764,  5.8638])
    """
    return _geglu_tanh(gate, value, out)


def geglu_tanh_backward(
    grad: ArrayLike, *, gate: ArrayLike, value: ArrayLike, out: tuple[Array, Array] | None = None
) -> Pair:
    """(grad * value * gelu_tanh'(gate), grad * gelu_tanh(gate)).

    >>> [each.round(4) for each in geglu_tanh_backward([1, 1], gate=[-1, 2], value=[3, 3])]
    [array([-0.2489,  3.2583]), array([-0.1588,  1.9546])]
    """
    return _geglu_tanh_backward(grad, gate, value, out)


_reglu, _reglu_backward = gated_unit("reglu")


def reglu(*, gate: ArrayLike, value: ArrayLike, out: Array | None = None) -> Result:
    """relu(gate) * value.

    >>> reglu(gate=[-1, 2], value=[3, 3]).round(4)
    array([0., 6.])
    """
    return _reglu(gate, value, out)


def reglu_backward(
    grad: ArrayLike, *, gate: ArrayLike, value: ArrayLike, out: tuple[Array, Array] | None = None
) -> Pair:
    """(grad * value * relu'(gate), grad * relu(gate)).

    >>> [each.round(4) for each in reglu_backward([1, 1], gate=[-1, 2], value=[3, 3])]
    [array([0., 3.]), array([0., 2.])]
    """
    return _reglu_backward(grad, gate, value, out)
