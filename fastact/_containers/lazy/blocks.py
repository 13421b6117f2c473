"""The two kinds of step in a lazy call: a function of each block, and a tree that merges them.

Within a graph, an array has all of the lead's axes, some of them with one item for each block.
"""

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np

from ..._description import Output
from ..calls import one_or_tuple, results_of
from ..geometry import Axes
from .lazy_call import Chunks, LazyCall, Samples

Function: TypeAlias = Callable[..., Any]
# Which arrays of unknown size must be equally long, each with the position of that axis.
Pairings: TypeAlias = list[dict[str, int]]


def map_blocks(
    function: Function,
    call: LazyCall,
    dtype: Any,
    collapsed: Axes = (),
    **earlier: Any,
) -> Any:
    """`function` of each block's arguments, and of the blocks of `earlier` steps, by keyword.

    Its results have length 1 along the `collapsed` axes.
    """
    axes = call.geometry.axes
    arrays = {name: each[:2] for name, each in call.arrays.items()}
    arrays |= {name: (each, axes) for name, each in earlier.items()}
    step = partial(_on_block, partial(function, **call.options), tuple(arrays), _pairings(call))
    chunks = _collapsed(call.chunks, collapsed)
    return _blockwise(step, call.description.function, list(arrays.values()), chunks, dtype)


def merge_blocks(merge: Function, parts: Any, axes: Axes) -> Any:
    """Merge along `axes` down to length 1. `merge(parts, axes)` keeps the dtype and those axes."""
    if all(parts.numblocks[axis] == 1 for axis in axes):
        return parts
    step = partial(_on_parts, merge)
    settings = {"keepdims": True, "dtype": parts.dtype, "meta": parts._meta, "name": "merge"}
    return da.reduction(parts, _unmerged, step, axes, combine=step, split_every=16, **settings)


def sum_blocks(parts: Any, axes: Axes) -> Any:
    return merge_blocks(partial(np.sum, keepdims=True), parts.astype(np.float64), axes)


def finished(array: Any, kept: Axes, sample: Any) -> Any:
    """A result in the sample's dtype and ndim. Only along the `kept` axes is it longer than 1."""
    if array.dtype != sample.dtype:
        array = array.map_blocks(_rounded, sample.dtype, meta=array._meta.astype(sample.dtype))
    if array.ndim == sample.ndim:
        return array
    index = [slice(None) if axis in kept else 0 for axis in range(array.ndim)]
    return array[(*index, *[None] * (sample.ndim - len(kept)))]


def map_outputs(call: LazyCall, dtypes: list[Any]) -> list[Any]:
    """The function's results for each block on its own."""
    outputs = call.description.outputs[: len(dtypes)]
    collapsed = [_collapsed_in(call, each) for each in outputs]
    function = partial(_with_all_axes, call.description.function, len(call.chunks), collapsed)
    if len(outputs) == 1:
        return [map_blocks(function, call, dtypes[0], collapsed[0])]
    tuples = [(map_blocks(function, call, object), call.geometry.axes)]
    results = []
    for k, output in enumerate(outputs):
        chunks = _collapsed(call.chunks, collapsed[k])
        if output.blocks > 1:
            chunks = (*chunks[:-1], (chunks[-1][0] * output.blocks,))
        results.append(_blockwise(operator.itemgetter(k), output.name, tuples, chunks, dtypes[k]))
    return results


def map_function(call: LazyCall, samples: Samples) -> list[Any]:
    """The results of a function that needs no other block, but to sum a parameter's gradient."""
    results = []
    parts = map_outputs(call, [each.dtype for each in samples])
    for output, array, sample in zip(call.description.outputs, parts, samples, strict=False):
        collapsed = _collapsed_in(call, output)
        if any(array.numblocks[axis] > 1 for axis in collapsed):
            array = sum_blocks(array, collapsed)
        results.append(finished(array, call.geometry.spanned_by(output.shape), sample))
    return results


def _collapsed_in(call: LazyCall, output: Output) -> Axes:
    spanned = call.geometry.spanned_by(output.shape)
    return tuple(axis for axis in call.geometry.axes if axis not in spanned)


def _collapsed(chunks: Chunks, axes: Axes) -> Chunks:
    return tuple((1,) * len(sizes) if axis in axes else sizes for axis, sizes in enumerate(chunks))


def _pairings(call: LazyCall) -> Pairings:
    along = [
        {
            name: axes.index(axis)
            for name, (array, axes, operand) in call.arrays.items()
            if axis in axes and array.shape[axes.index(axis)] != 1
            if operand.blocks == 1 or axis != axes[-1]
        }
        for axis in call.geometry.axes
        if math.isnan(call.geometry.shape[axis])
    ]
    return [each for each in along if len(each) > 1]


def _blockwise(
    function: Function, name: str, arrays: list[tuple[Any, Axes]], chunks: Chunks, dtype: Any
) -> Any:
    axes = range(len(chunks))
    covered = {axis for _, own in arrays for axis in own}
    return da.blockwise(
        function,
        tuple(axes),
        *(item for pair in arrays for item in pair),
        token=name,
        adjust_chunks={axis: chunks[axis] for axis in axes if axis in covered},
        new_axes={axis: 1 for axis in axes if axis not in covered},
        align_arrays=False,
        concatenate=True if covered - set(axes) else None,
        meta=np.empty((0,) * len(chunks), dtype),
    )


# What follows runs in the workers.


def _on_block(function: Function, names: tuple[str, ...], pairings: Pairings, *blocks: Any) -> Any:
    arrays = dict(zip(names, blocks, strict=True))
    for pairing in pairings:
        _require_one_length({name: arrays[name].shape[axis] for name, axis in pairing.items()})
    with np.errstate(all="ignore"):
        return function(**arrays)


def _require_one_length(lengths: Mapping[str, int]) -> None:
    if len(set(lengths.values())) > 1:
        raise ValueError(
            f"chunks of unknown size have turned out to differ in length, {lengths}: filter the "
            "arrays alike, or call .compute_chunk_sizes()"
        )


def _with_all_axes(function: str, ndim: int, collapsed: list[Axes], /, **arguments: Any) -> Any:
    results = []
    for result, axes in zip(results_of(function, arguments), collapsed, strict=True):
        if len(axes) == ndim:
            result = np.reshape(result, (1,) * ndim)
        results.append(result if result.ndim == ndim else np.expand_dims(result, axes))
    return one_or_tuple(results)


def _on_parts(
    merge: Function, parts: Any, axis: Axes, keepdims: bool, computing_meta: bool = False
) -> Any:
    with np.errstate(all="ignore"):
        return parts if computing_meta else merge(parts, axis)


def _unmerged(part: Any, axis: Axes, keepdims: bool) -> Any:
    return part


def _rounded(block: Any, dtype: Any) -> Any:
    with np.errstate(all="ignore"):
        return block.astype(dtype)
