"""Cut all the arrays of a call alike."""

import math
from typing import Any

import dask
import dask.array as da
from dask.utils import parse_bytes

from ..geometry import Axes
from ..kinds import is_dask
from .lazy_call import Chunks, LazyCall, Placed, Sizes

# Summing up a piece of a row takes as long as the softmax of some hundred items.
SHORTEST_PIECE = 1024


def cut(call: LazyCall, whole: Axes, coarse: Axes) -> LazyCall:
    """Follow the caller's chunks, but join all along `whole`, and tiny ones along `coarse`."""
    arrays = {name: _without_empty_chunks(each) for name, each in call.arrays.items()}
    call = call._replace(arrays=arrays)
    given = tuple(_chunks_along(call, axis) for axis in call.geometry.axes)
    chunks = list(given)
    for axis in whole:
        chunks[axis] = (call.geometry.shape[axis],)
    for axis in reversed(coarse):
        if not _is_unknown(chunks[axis]):
            across = _largest([chunks[other] for other in coarse if other != axis])
            chunks[axis] = _at_least(SHORTEST_PIECE / max(across, 1), chunks[axis])
    if tuple(chunks) != given:
        itemsize = arrays[call.description.lead].array.dtype.itemsize
        chunks = _within_chunk_size(chunks, whole + coarse, itemsize)
    call = call._replace(chunks=tuple(chunks))
    return call._replace(
        arrays={name: _rechunked(each, call.chunks) for name, each in arrays.items()}
    )


def _is_unknown(sizes: Sizes) -> bool:
    return math.isnan(sum(sizes))


def _without_empty_chunks(placed: Placed) -> Placed:
    """Dask takes an axis of length 1 for one to broadcast, even if it has several chunks."""
    array = placed.array
    for position, sizes in enumerate(array.chunks if is_dask(array) else ()):
        if 0 in sizes and len(sizes) > 1:
            filled = [k for k, size in enumerate(sizes) if size != 0] or [0]
            array = array.blocks[(slice(None),) * position + (filled,)]
    return placed._replace(array=array)


def _chunks_along(call: LazyCall, axis: int) -> Sizes:
    """Those of the first lazy array that runs along the axis."""
    length = call.geometry.shape[axis]
    found = {
        name: array.chunks[position] if is_dask(array) else (array.shape[position],)
        for name, (array, axes, _) in call.arrays.items()
        for position, own in enumerate(axes)
        if own == axis and (array.shape[position] != 1 or length == 1)
    }
    unknown = [name for name, sizes in found.items() if _is_unknown(sizes)]
    for name, sizes in found.items() if unknown else ():
        count = len(found[unknown[0]])
        if len(sizes) != count or (count > 1 and name not in unknown):
            raise ValueError(
                f"{unknown[0]} has chunks of unknown size along axis {axis}, so {name} cannot be "
                "cut like it: filter both alike, or call .compute_chunk_sizes()"
            )
    lazy = [sizes for name, sizes in found.items() if is_dask(call.arrays[name].array)]
    return lazy[0] if lazy else (length,)


def _largest(chunks: list[Sizes]) -> int:
    """The items in the largest block, as far as is known."""
    return math.prod(int(max(sizes)) for sizes in chunks if not _is_unknown(sizes))


def _at_least(least: float, sizes: Sizes) -> Sizes:
    joined = [sizes[0]]
    for size in sizes[1:]:
        if joined[-1] < least:
            joined[-1] += size
        else:
            joined.append(size)
    return tuple(joined)


def _within_chunk_size(chunks: list[Sizes], fixed: Axes, itemsize: int) -> list[Sizes]:
    """Cut the other axes finer, where joining has taken the blocks above Dask's chunk size."""
    chunks, limit = list(chunks), parse_bytes(dask.config.get("array.chunk-size")) // itemsize
    for axis, sizes in enumerate(chunks):
        if _largest(chunks) > limit and axis not in fixed and not _is_unknown(sizes):
            step = max(1, max(sizes) * limit // _largest(chunks))
            chunks[axis] = tuple(
                min(step, size - k) for size in sizes for k in range(0, size, step)
            )
    return chunks


def _rechunked(placed: Placed, chunks: Chunks) -> Placed:
    array, axes, _ = placed
    wanted = [
        (size,) if size == 1 or len(chunks[axis]) == 1 else chunks[axis]
        for axis, size in zip(axes, array.shape, strict=True)
    ]
    if not is_dask(array):
        return placed._replace(array=da.from_array(array, tuple(wanted)))
    for position, sizes in enumerate(array.chunks):
        if _is_unknown(sizes) and len(sizes) > len(wanted[position]):
            array = _concatenated(array, position)
    known = {k: sizes for k, sizes in enumerate(wanted) if not _is_unknown(sizes)}
    return placed._replace(array=array.rechunk(known))


def _concatenated(array: Any, axis: int) -> Any:
    """One chunk along an axis of unknown length, which `rechunk` refuses."""
    own = list(range(array.ndim))
    joined = [array.ndim if each == axis else each for each in own]
    settings = {"new_axes": {array.ndim: math.nan}, "concatenate": True, "meta": array._meta}
    return da.blockwise(_unchanged, joined, array, own, align_arrays=False, **settings)


def _unchanged(block: Any) -> Any:
    return block
