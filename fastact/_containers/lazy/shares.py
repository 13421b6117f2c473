"""Each block's share of the probability of a row that is split over several.

A block is summed up by its top entry and the rest: the sum of exp(score - the top score) over the
other entries. The summaries of a row merge into one. Top entries are compared by `softmax` itself,
so that infinities, masks and a temperature of 0 mean just what they do in a whole row.
"""

import math
from functools import partial
from typing import Any

import numpy as np

import fastact

from ..geometry import Axes
from .blocks import Function, map_blocks, merge_blocks
from .lazy_call import LazyCall

_EMPTY = -1  # the rest of a block that has not even a top entry


def summaries(call: LazyCall, in_logs: bool) -> dict[str, Any]:
    """The arguments of `share` and `log_share`. Only `log_softmax` reveals a tiny rest."""
    rows, dtype = call.geometry.rows, call.arrays["x"].array.dtype
    scores = call.only("x", "bias", "where", "temperature")
    fields = [("x", dtype), ("temperature", float), ("rest", float)]
    # Even a bias of 0 would make the kernel divide by the temperature before it subtracts.
    biased = "bias" in scores.arrays or scores.options["bias"] is not None
    layout = np.dtype([*fields, ("bias", dtype)] if biased else fields)
    own = map_blocks(partial(_summary, rows, layout, in_logs), scores, layout, rows)
    return {"own": own, "whole": merge_blocks(_merged, own, rows)}


def share(own: Any, whole: Any) -> Any:
    """The factor that makes a block's own softmax right for the whole row."""
    tops = _of_tops(fastact.softmax, np.stack([own, whole], axis=-1), (-1,))
    factor = tops[..., 0] / tops[..., 1] * (1 + own["rest"]) / (1 + whole["rest"])
    return np.where(whole["rest"] == _EMPTY, 0, factor)


def log_share(own: Any, whole: Any) -> Any:
    tops = _of_tops(fastact.log_softmax, np.stack([own, whole], axis=-1), (-1,))
    term = tops[..., 0] - tops[..., 1] + (np.log1p(own["rest"]) - np.log1p(whole["rest"]))
    return np.where(whole["rest"] == _EMPTY, -np.inf, term)


def _summary(
    rows: Axes,
    layout: Any,
    in_logs: bool,
    /,
    x: Any,
    bias: Any,
    where: Any,
    temperature: Any = 1.0,
) -> Any:
    function = fastact.log_softmax if in_logs else fastact.softmax
    y = function(x, rows, temperature=temperature, bias=bias, where=where)
    summary = np.zeros([1 if axis in rows else size for axis, size in enumerate(x.shape)], layout)
    summary["x"], summary["temperature"], summary["rest"] = -np.inf, temperature, _EMPTY
    if x.size:
        top = _top(y, rows)
        highest = y[top].astype(float)
        counts = highest != (-np.inf if in_logs else 0)
        np.copyto(summary["rest"], np.expm1(-highest) if in_logs else 1 / highest - 1, where=counts)
        np.copyto(summary["x"], x[top], where=counts)
        if bias is not None:
            np.copyto(summary["bias"], np.broadcast_to(bias, x.shape)[top], "unsafe", counts)
    return summary


def _merged(parts: Any, rows: Axes) -> Any:
    tops = _of_tops(fastact.softmax, parts, rows)
    top = _top(tops, rows)
    merged = parts[top]
    terms = np.where(tops == 0, 0, tops / tops[top]) * (1 + parts["rest"])
    terms[top] = merged["rest"]
    merged["rest"] = terms.sum(rows, keepdims=True)
    return merged


def _of_tops(function: Function, parts: Any, rows: Axes) -> Any:
    temperature = parts["temperature"].max(rows, keepdims=True)  # they are all the same
    bias = parts["bias"] if "bias" in parts.dtype.names else None
    return function(parts["x"], rows, temperature=temperature, bias=bias).astype(float)


def _top(values: Any, rows: Axes) -> tuple[Any, ...]:
    """An index that picks the largest value of each row, and keeps the rows' axes."""
    row = [size if axis in rows else 1 for axis, size in enumerate(values.shape)]
    if rows == (values.ndim - 1,):
        best = values.argmax(-1, keepdims=True)
    else:  # where argmax takes ten times as long
        positions = np.arange(math.prod(row), dtype=np.min_scalar_type(math.prod(row)))
        is_top = values == values.max(rows, keepdims=True)
        best = (is_top * positions.reshape(row)).max(rows, keepdims=True)
    within, others = np.unravel_index(best.ravel(), row), np.indices(best.shape, sparse=True)
    return tuple(
        within[axis].reshape(best.shape) if axis in rows else others[axis]
        for axis in range(values.ndim)
    )
