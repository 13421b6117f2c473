"""The softmax family on rows that are split over chunks, without bringing any row together.

One pass sums each block up, a tree merges those sums along the row, and a second pass finishes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import fastact

from ..geometry import Axes
from . import log_sums
from .blocks import Function, finished, map_blocks, sum_blocks
from .lazy_call import LazyCall, Samples
from .shares import log_share, share, summaries


def _rescaled(finish: Function, call: LazyCall, samples: Samples) -> list[Any]:
    """The function of each block as if it were the whole row, corrected by the block's share."""
    (sample,) = samples
    call = call.computed_in(sample.dtype)
    # Computing a block's softmax twice takes less time than finding memory to keep it in.
    shares = summaries(call, in_logs=finish is _log_softmax)
    result = map_blocks(finish, call, call.arrays["x"].array.dtype, **shares)
    return [finished(result, call.geometry.axes, sample)]


def _softmax(own: Any, whole: Any, **arguments: Any) -> Any:
    y = fastact.softmax(**arguments)
    y *= share(own, whole).astype(y.dtype)
    y[y < np.finfo(y.dtype).smallest_normal] = 0  # softmax returns no subnormals
    return y


def _log_softmax(own: Any, whole: Any, **arguments: Any) -> Any:
    y = fastact.log_softmax(**arguments)
    y += log_share(own, whole).astype(y.dtype)
    return y


def _logsumexp_backward(own: Any, whole: Any, grad: Any, **arguments: Any) -> Any:
    factor = share(own, whole)
    grad = np.reshape(grad, factor.shape) if np.ndim(grad) else grad
    scaled = np.where(factor == 0, 0, grad * factor).astype(own["x"].dtype)
    gradient = fastact.logsumexp_backward(scaled, **arguments)
    np.copyto(gradient, np.nan, where=np.isnan(factor))  # as in a whole row, masked entries too
    return gradient


def _from_y(terms: Function, finish: Function, call: LazyCall, samples: Samples) -> list[Any]:
    """A backward pass that needs one sum over the row."""
    (sample,), rows = samples, call.geometry.rows
    call = call.computed_in(sample.dtype)
    total = sum_blocks(map_blocks(partial(terms, rows), call, float, rows), rows)
    result = map_blocks(finish, call, call.arrays["y"].array.dtype, total=total)
    return [finished(result, call.geometry.axes, sample)]


def _softmax_sum(rows: Axes, /, grad: Any, y: Any, **_: Any) -> Any:
    return np.where(y == 0, 0, y * grad).sum(rows, float, keepdims=True)


def _softmax_backward(total: Any, grad: Any, y: Any, temperature: Any, **_: Any) -> Any:
    return _tempered(y * (grad - total.astype(y.dtype)), temperature, y, masked=0)


def _log_softmax_sum(rows: Axes, /, grad: Any, y: Any, **_: Any) -> Any:
    return np.where(y == -np.inf, 0, grad).sum(rows, float, keepdims=True)


def _log_softmax_backward(total: Any, grad: Any, y: Any, temperature: Any, **_: Any) -> Any:
    return _tempered(grad - np.exp(y) * total.astype(y.dtype), temperature, y, masked=-np.inf)


def _tempered(gradient: Any, temperature: Any, y: Any, masked: float) -> Any:
    gradient = gradient.astype(y.dtype, copy=False)
    gradient /= np.asarray(temperature, y.dtype)
    gradient[y == masked] = 0
    return gradient


ACROSS_CHUNKS: dict[str, Callable[[LazyCall, Samples], list[Any]]] = {
    "softmax": partial(_rescaled, _softmax),
    "log_softmax": partial(_rescaled, _log_softmax),
    "logsumexp": log_sums.logsumexp,
    "softmax_backward": partial(_from_y, _softmax_sum, _softmax_backward),
    "log_softmax_backward": partial(_from_y, _log_softmax_sum, _log_softmax_backward),
    "logsumexp_backward": partial(_rescaled, _logsumexp_backward),
}
