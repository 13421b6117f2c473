"""fastact's functions under the names, arguments and defaults of `scipy.special`.

`from fastact.special import softmax` can replace the import from SciPy: here, as there, `axis`
defaults to all axes. `fastact.softmax` defaults to the last.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from . import _activations, _softmax
from ._typing import Array, Axes, Result

__all__ = ["expit", "log_expit", "log_softmax", "logsumexp", "softmax", "softplus"]

_UNLABELLED = (np.ndarray, np.generic, list, tuple, int, float)


def expit(x: ArrayLike, out: Array | None = None) -> Result:
    """1 / (1 + exp(-x)), which is `fastact.sigmoid`.

    >>> expit([0, 800])
    array([0.5, 1. ])
    """
    return _activations.sigmoid(x, out=out)


def log_expit(x: ArrayLike, out: Array | None = None) -> Result:
    """log(expit(x)), which is `fastact.log_sigmoid`.

    >>> log_expit([-800])
    array([-800.])
    """
    return _activations.log_sigmoid(x, out=out)


def softplus(x: ArrayLike, *, out: Array | None = None) -> Result:
    """log(1 + exp(x))

    >>> softplus([800])
    array([800.])
    """
    return _activations.softplus(x, out=out)


def softmax(x: ArrayLike, axis: Axes = None) -> Result:
    """exp(x) / sum(exp(x)) along `axis`, by default over all of x.

    >>> softmax([[0, 0], [0, 0]]).tolist()
    [[0.25, 0.25], [0.25, 0.25]]
    """
    return _softmax.softmax(x, axis)


def log_softmax(x: ArrayLike, axis: Axes = None) -> Result:
    """log(softmax(x)) along `axis`, by default over all of x.

    >>> log_softmax([[0], [-800]]).tolist()
    [[0.0], [-800.0]]
    """
    return _softmax.log_softmax(x, axis)


def _fitted_to(a: ArrayLike, b: ArrayLike) -> Array:
    """`a`, in the shape and the dtype that the two have together."""
    dtype = np.result_type(*(v if isinstance(v, int | float) else np.asarray(v) for v in (a, b)))
    a = np.asanyarray(a, dtype)
    return np.broadcast_to(a, np.broadcast_shapes(a.shape, np.shape(b)), subok=True)


def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Result:
    """log(sum(b * exp(a))) along `axis`, by default over all of a.

    As in SciPy, `a` and `b` broadcast to each other, and both have a say in the result's dtype.

    >>> print(logsumexp(0, b=[1, 2]).round(4))
    1.0986
    """
    if b is not None and isinstance(a, _UNLABELLED) and isinstance(b, _UNLABELLED):
        a = _fitted_to(a, b)
    return _softmax.logsumexp(a, axis, b=b, keepdims=keepdims, return_sign=return_sign)
