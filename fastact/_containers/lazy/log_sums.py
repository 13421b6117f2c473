"""logsumexp of rows that are split over chunks: that of the blocks' own results."""

from typing import Any

import numpy as np

import fastact

from ..geometry import Axes
from .blocks import finished, map_blocks, merge_blocks
from .lazy_call import LazyCall, Samples

# A sum is sign * exp(shift + log). Where sums cancel, the rounding of a large logarithm would be
# magnified, so the large part is kept apart as the shift.
_SUM = np.dtype([("shift", float), ("log", float), ("sign", float)])


def logsumexp(call: LazyCall, samples: Samples) -> list[Any]:
    geometry = call.geometry
    call = call.computed_in(samples[0].dtype).only("x", "axis", "b", "bias", "where")
    whole = merge_blocks(_merged, map_blocks(_sum, call, _SUM, geometry.rows), geometry.rows)
    log = whole.map_blocks(_log, len(samples) == 2, meta=whole._meta["log"])
    results = [log, whole.map_blocks(_sign, meta=log._meta)]
    return [finished(r, geometry.others, s) for r, s in zip(results, samples, strict=False)]


def _sum(x: Any, axis: Any, b: Any, bias: Any, where: Any) -> Any:
    if b is None:
        sums = fastact.logsumexp(x, axis, bias=bias, where=where, keepdims=True, return_sign=True)
        return _packed(0, *sums)
    scores = x if bias is None else x + np.asarray(bias, x.dtype)
    return _weighted(scores.astype(float), 0, axis, np.asarray(b, x.dtype), where)


def _merged(sums: Any, rows: Axes) -> Any:
    return _weighted(sums["shift"], sums["log"], rows, sums["sign"], None)


def _weighted(scores: Any, logs: Any, axis: Any, b: Any, where: Any) -> Any:
    """The sum of b * exp(scores + logs)."""
    counts = np.isfinite(scores) & (b != 0) & (True if where is None else np.not_equal(where, 0))
    shift = np.where(counts, scores, -np.inf).max(axis, keepdims=True, initial=-np.inf)
    shift[shift == -np.inf] = 0
    shifted = scores - shift + logs
    log, sign = fastact.logsumexp(shifted, axis, b=b, where=where, keepdims=True, return_sign=True)
    return _packed(shift, log, sign)


def _packed(shift: Any, log: Any, sign: Any) -> Any:
    sums = np.empty(log.shape, _SUM)
    sums["shift"], sums["log"], sums["sign"] = shift, log, sign
    return sums


def _log(total: Any, with_sign: bool) -> Any:
    log = total["shift"] + total["log"]
    return log if with_sign else np.where(total["sign"] < 0, np.nan, log)


def _sign(total: Any) -> Any:
    return total["sign"]
