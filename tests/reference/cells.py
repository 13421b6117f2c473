"""Oracles for the recurrent cells: the textbook's formulas, on numbers that carry their errors."""

from typing import NamedTuple

import numpy as np

from . import bounds
from .activations import ACTIVATIONS
from .rows import wide


class Bounded(NamedTuple):
    """An exact value, and how far a computed one may be from it."""

    exact: np.ndarray
    allowed: np.ndarray
    dtype: np.dtype

    def result(self, exact, inherited, ulps=bounds.PRODUCT_ULP):
        own = ulps * bounds.ulp(exact, self.dtype) + bounds.NEGLIGIBLE[self.dtype]
        return Bounded(exact, inherited + own, self.dtype)

    def __neg__(self):
        return self._replace(exact=-self.exact)

    def __add__(self, other):
        return self.result(self.exact + other.exact, self.allowed + other.allowed)

    def __mul__(self, other):
        inherited = self.allowed * np.abs(other.exact) + other.allowed * np.abs(self.exact)
        return self.result(self.exact * other.exact, inherited + self.allowed * other.allowed)

    def through(self, name, kind="value"):
        function = getattr(ACTIVATIONS[name], kind)
        ulps, has_share = bounds.elementwise_ulp(name, kind)
        reach = self.allowed + has_share * bounds.INPUT_ULP * bounds.ulp(self.exact, self.dtype)
        exact = function(self.exact)
        moved = [np.abs(function(self.exact + sign * reach) - exact) for sign in (-1, 1)]
        return self.result(exact, np.maximum(*moved), ulps)


def given(array, blocks=1):
    exact = wide(array, array.dtype)
    return [Bounded(part, 0 * part, array.dtype) for part in np.split(exact, blocks, axis=-1)]


def side_by_side(*parts):
    exact, allowed, _ = zip(*parts, strict=True)
    return Bounded(np.concatenate(exact, -1), np.concatenate(allowed, -1), parts[0].dtype)


def lstm(grad_h, grad_c, gates, c):
    """h_next, c_next, grad_gates and grad_c_before."""
    (grad_h,), (grad_c,), (c,), (i, f, g, o) = *map(given, (grad_h, grad_c, c)), given(gates, 4)
    c_next = f.through("sigmoid") * c + i.through("sigmoid") * g.through("tanh")
    grad_c += grad_h * o.through("sigmoid") * c_next.through("tanh", "slope")
    grad_gates = side_by_side(
        grad_c * g.through("tanh") * i.through("sigmoid", "slope"),
        grad_c * c * f.through("sigmoid", "slope"),
        grad_c * i.through("sigmoid") * g.through("tanh", "slope"),
        grad_h * c_next.through("tanh") * o.through("sigmoid", "slope"),
    )
    h_next = o.through("sigmoid") * c_next.through("tanh")
    return h_next, c_next, grad_gates, grad_c * f.through("sigmoid")


def gru(grad, input_gates, hidden_gates, h):
    """h_next, grad_input_gates, grad_hidden_gates and grad_h."""
    (grad,), (h,), inputs, hidden = (
        given(grad),
        given(h),
        given(input_gates, 3),
        given(hidden_gates, 3),
    )
    r, z = inputs[0] + hidden[0], inputs[1] + hidden[1]
    n = inputs[2] + r.through("sigmoid") * hidden[2]
    change = h + -n.through("tanh")
    grad_n = grad * (-z).through("sigmoid") * n.through("tanh", "slope")
    grad_r = grad_n * hidden[2] * r.through("sigmoid", "slope")
    grad_z = grad * change * z.through("sigmoid", "slope")
    return (
        n.through("tanh") + z.through("sigmoid") * change,
        side_by_side(grad_r, grad_z, grad_n),
        side_by_side(grad_r, grad_z, grad_n * r.through("sigmoid")),
        grad * z.through("sigmoid"),
    )
