"""Recurrent cells: all of a step but its matrix products."""

from __future__ import annotations

from numpy.typing import ArrayLike

from ._calls.binder import bind
from ._description import Description, Operand, Option, Output
from ._families import GRAD, Function
from ._typing import Array, Pair, Result, Triple


def _cell(name: str, operands: tuple[Operand, ...], *outputs: Output) -> Function:
    """The last operand is the state."""
    return bind(Description(name, name, (*operands, Option.OUT), outputs, lead=operands[-1].name))


_LSTM = (Operand("gates", blocks=4), Operand("c"))
_lstm_cell = _cell("lstm_cell", _LSTM, Output("h_next"), Output("c_next"))
_lstm_cell_backward = _cell(
    "lstm_cell_backward",
    (GRAD._replace(name="grad_h"), GRAD._replace(name="grad_c"), *_LSTM),
    Output("grad_gates", blocks=4),
    Output("grad_c_before"),
)

_GRU = (Operand("input_gates", blocks=3), Operand("hidden_gates", blocks=3), Operand("h"))
_gru_cell = _cell("gru_cell", _GRU, Output())
_gru_cell_backward = _cell(
    "gru_cell_backward",
    (GRAD, *_GRU),
    Output("grad_input_gates", blocks=3),
    Output("grad_hidden_gates", blocks=3),
    Output("grad_h"),
)


def lstm_cell(gates: ArrayLike, c: ArrayLike, *, out: tuple[Array, Array] | None = None) -> Pair:
    """(h_next, c_next) of an LSTM whose gates i, f, g and o lie side by side on the last axis.

    c_next = sigmoid(f) * c + sigmoid(i) * tanh(g), and h_next = sigmoid(o) * tanh(c_next).

    >>> lstm_cell([0, 0, 0, 0], [80])
    (array([0.5]), array([40.]))
    """
    return _lstm_cell(gates, c, out)


def lstm_cell_backward(
    grad_h: ArrayLike,
    grad_c: ArrayLike,
    *,
    gates: ArrayLike,
    c: ArrayLike,
    out: tuple[Array, Array] | None = None,
) -> Pair:
    """(grad_gates, grad_c_before) of `lstm_cell`, from the gradients of h_next and c_next.

    `gates` and `c` are the forward inputs. At the last step, `grad_c` may be the number 0.

    >>> lstm_cell_backward([1], 0, gates=[0, 0, 0, 0], c=[0])
    (array([0.  , 0.  , 0.25, 0.  ]), array([0.25]))
    """
    return _lstm_cell_backward(grad_h, grad_c, gates, c, out)


def gru_cell(
    input_gates: ArrayLike, hidden_gates: ArrayLike, h: ArrayLike, *, out: Array | None = None
) -> Result:
    """The next h of a GRU whose gates r, z and n lie side by side on the last axis.

    r and z are the sigmoids of their two parts' sums, n = tanh(input_n + r * hidden_n), and the
    result is (1 - z) * n + z * h.

    >>> gru_cell([0, 0, 1], [0, 0, -2], [3])
    array([1.5])
    """
    return _gru_cell(input_gates, hidden_gates, h, out)


def gru_cell_backward(
    grad: ArrayLike,
    *,
    input_gates: ArrayLike,
    hidden_gates: ArrayLike,
    h: ArrayLike,
    out: tuple[Array, Array, Array] | None = None,
) -> Triple:
    """(grad_input_gates, grad_hidden_gates, grad_h) of `gru_cell`.

    `grad_h` is the direct path only: add what reaches h through `hidden_gates`.

    >>> gru_cell_backward([1], input_gates=[0, 0, -1], hidden_gates=[0, 0, 2], h=[3])
    (array([0.25, 0.75, 0.5 ]), array([0.25, 0.75, 0.25]), array([0.5]))
    """
    return _gru_cell_backward(grad, input_gates, hidden_gates, h, out)
