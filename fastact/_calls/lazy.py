"""Forward functions on Dask arrays: lazy, and right however the array is chunked."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .containers import Arguments, Function


def map_blocks(function: Function, x: Any, sides: Arguments, options: Arguments) -> Any:
    """Apply an elementwise function, or a softmax once each of its rows lies in one chunk."""
    sides = _as_lazy(sides)
    dtype = _rehearse(function, x, sides, options).dtype
    along = None
    if "where" in sides:
        axes = _axes(options["axis"], x.ndim)
        if any(x.numblocks[axis] > 1 for axis in axes):
            # No larger than the chunks that the caller chose, if whole rows allow it.
            x = x.rechunk(
                {axis: -1 if axis in axes else "auto" for axis in range(x.ndim)},
                block_size_limit=max(1, int(np.prod(x.chunksize))) * x.itemsize,
            )
    else:
        along = -1 if options.get("axis") is None else options["axis"]
    return _blockwise(function, x, sides, options, along, meta=np.empty((0,) * x.ndim, dtype))


def reduce_blocks(function: Function, x: Any, sides: Arguments, options: Arguments) -> Any:
    """logsumexp as a tree: that of the chunks' own results is that of the whole."""
    sides = _as_lazy(sides)
    dtype = _rehearse(function, x, sides, options).dtype
    axes = _axes(options["axis"], x.ndim)
    wide = np.float32 if dtype.itemsize == 2 else dtype  # 16-bit results are rounded once
    parts = _blockwise(
        function,
        x.astype(wide),
        sides,
        {**options, "keepdims": True},
        None,
        meta=np.empty((0,) * x.ndim, wide),
        adjust_chunks=dict.fromkeys(axes, 1),
    )
    combine = partial(_combine, function)
    whole = da.reduction(parts, combine, combine, axes, options["keepdims"], dtype=wide)
    return whole.astype(dtype)


def _combine(function: Function, parts: Any, axis: Any, keepdims: bool) -> Any:
    return function(parts, axis, None, None, keepdims, None)


def _as_lazy(sides: Arguments) -> Arguments:
    for name, side in sides.items():
        if isinstance(side, np.ma.MaskedArray):
            raise TypeError(f"{name} is a masked array, whose mask would be lost")
    return {name: None if side is None else da.asarray(side) for name, side in sides.items()}


def _axes(axis: Any, ndim: int) -> tuple[int, ...]:
    if axis is None or ndim == 0:
        return tuple(range(ndim))
    return tuple(int(each) % ndim for each in np.atleast_1d(axis))


def _rehearse(function: Function, x: Any, sides: Arguments, options: Arguments) -> Any:
    """Call the function on tiny arrays, so that bad arguments are refused now and not later."""
    if options["out"] is not None:
        raise TypeError(
            'out= cannot hold a lazy Dask result: see "Dask" in docs/other-libraries.md'
        )

    def miniature(array: Any) -> Any:
        shape = [1 if size == 1 else 2 for size in array.shape]
        return np.zeros_like(array._meta, shape=shape)

    small = {name: side if side is None else miniature(side) for name, side in sides.items()}
    return function(miniature(x), **small, **options)


def _blockwise(
    function: Function, x: Any, sides: Arguments, options: Arguments, along: Any, **settings: Any
) -> Any:
    """Each side is cut like x: a vector `along` one axis, or else broadcast."""
    axes = tuple(range(x.ndim))
    given = {name: side for name, side in sides.items() if side is not None}
    operands = [x, axes]
    for name, side in given.items():
        own = axes[x.ndim - side.ndim :] if along is None else axes[along:][: side.ndim]
        if any(size not in (1, x.shape[axis]) for size, axis in zip(side.shape, own, strict=False)):
            raise ValueError(f"{name} has shape {side.shape}, which does not fit x of {x.shape}")
        chunks = [
            (1,) if size == 1 else x.chunks[axis]
            for size, axis in zip(side.shape, own, strict=False)
        ]
        operands += [side.rechunk(tuple(chunks)), own]
    call = partial(_on_block, function, tuple(given), {**dict.fromkeys(sides), **options})
    return da.blockwise(call, axes, *operands, token="fastact", **settings)


def _on_block(
    function: Function, names: tuple[str, ...], options: Arguments, x: Any, *sides: Any
) -> Any:
    return function(x, **{**options, **dict(zip(names, sides, strict=True))})
