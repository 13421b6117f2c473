"""A loss that is summed or averaged over all chunks."""

import math
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..._description import Holds
from .blocks import finished, map_blocks, map_outputs, sum_blocks
from .lazy_call import LazyCall, Samples


def reduced(call: LazyCall, samples: Samples) -> list[Any]:
    """The blocks give unreduced losses, as a mean of their own would divide by the wrong weight."""
    mean, wide, axes = call.options["reduction"] == "mean", samples[0].dtype, call.geometry.axes
    call = call._replace(options={**call.options, "reduction": "none"}).computed_in(wide)
    losses, *gradients = map_outputs(call, [wide] * len(samples))
    total = sum_blocks(map_blocks(_sum, call.only(), float, axes, values=losses), axes)
    if mean:
        weight = _total_weight(call, losses)
        total = total.map_blocks(_divided, weight, total.dtype, meta=total._meta)
        for k, dtype in enumerate(each.dtype for each in samples[1:]):
            divide = partial(_divided, dtype=dtype)
            gradients[k] = map_blocks(
                divide, call.only(), dtype, values=gradients[k], weight=weight
            )
    gradients = [finished(g, axes, each) for g, each in zip(gradients, samples[1:], strict=True)]
    return [finished(total, (), samples[0]), *gradients]


def _total_weight(call: LazyCall, losses: Any) -> Any:
    """Where it can, this reads no logits, so that no block's gradient waits for the others."""
    axes = call.geometry.axes
    indexed = any(each.operand.holds is Holds.INDICES for each in call.arrays.values())
    weighing = call.only(
        "sample_weight", *(["target", "weight", "ignore_index"] if indexed else [])
    )
    if weighing.arrays:
        parts = map_blocks(partial(_weight_of_rows, len(axes)), weighing, float, axes)
    elif math.isnan(losses.size):
        parts = map_blocks(_count, call.only(), float, axes, values=losses)
    else:
        parts = da.full((1,) * len(axes), float(losses.size))
    return sum_blocks(parts, axes)


def _weight_of_rows(
    ndim: int,
    sample_weight: Any = None,
    target: Any = None,
    weight: Any = None,
    ignore_index: int = 0,
) -> Any:
    weights = 1.0 if sample_weight is None else _flat(sample_weight)
    if target is not None:
        target = _flat(target)
        if weight is not None:  # the loss itself refuses an index that is clipped here
            weights = weights * np.take(_flat(weight), target.astype(np.intp), mode="clip")
        weights = np.where(target == ignore_index, 0, weights)
    return np.full((1,) * ndim, np.sum(weights))


def _flat(values: Any) -> Any:
    return np.ravel(values).astype(np.float64)


def _sum(values: Any) -> Any:
    return np.sum(values, dtype=np.float64, keepdims=True)


def _count(values: Any) -> Any:
    return np.full((1,) * values.ndim, float(values.size))


def _divided(values: Any, weight: Any, dtype: Any) -> Any:
    """A mean over no weight is 0."""
    if weight.item() == 0:
        return np.zeros(values.shape, dtype)
    with np.errstate(all="ignore"):
        return (values / weight.item()).astype(dtype, copy=False)
