"""Recipes for arrays. They are cheap to send, and every process makes the same array from one."""

import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod

import ml_dtypes  # noqa: F401 (makes "bfloat16" a NumPy dtype)
import numpy as np

import twins

PERIOD = 300_007  # values repeat after so many: drawing them all would take longer than the timing
BLOCKS = []
ROW_RESULTS = ("softmax", "log_softmax", "sparsemax")
SCALES = {"normal": 1, "sigma 30": 30, "near 1e-20": 1e-20, "subnormal": 1e-40}


@dataclass(frozen=True)
class Array:
    shape: tuple
    dtype: str
    values: str = "normal"  # or another kind in `_values`
    layout: str = "contiguous"  # or another in `_empty`
    seed: int = 0
    axes: tuple = ()  # the rows' axes, for the kinds of values that need them
    classes: int = 0  # for indices

    @property
    def nbytes(self):
        return prod(self.shape) * np.dtype(self.dtype).itemsize

    def make(self):
        if self.layout == "broadcast":
            return np.broadcast_to(np.ones((), self.dtype), self.shape)
        array = _empty(self.shape, np.dtype(self.dtype), self.layout)
        values = _values(self)
        if values.shape == self.shape:
            array[...] = values
        elif array.flags.c_contiguous:  # without a temporary
            for start in range(0, array.size, PERIOD):
                array.reshape(-1)[start : start + PERIOD] = values[: array.size - start]
        else:
            array[...] = np.resize(values, self.shape)
        return array


@dataclass(frozen=True)
class Groups:
    """`length` positions in groups of uneven sizes, none of them empty."""

    length: int
    sizes: str = "sizes 2 to 12"  # or "power law"
    shuffled: bool = False  # as `groups=`, instead of `offsets=`

    @property
    def count(self):
        return len(_offsets(self.length, self.sizes)) - 1

    def make(self):
        offsets = _offsets(self.length, self.sizes)
        if not self.shuffled:
            return offsets
        groups = np.repeat(np.arange(self.count), np.diff(offsets))
        return np.random.default_rng(0).permutation(groups)


@lru_cache(maxsize=8)
def _offsets(length, sizes):
    rng, most = np.random.default_rng(0), length // 2 + 1
    if sizes == "power law":
        drawn = 1 + np.minimum(rng.pareto(1.1, most) * 2, length // 4).astype(int)
    else:
        drawn = rng.integers(2, 13, most)
    ends = np.cumsum(drawn)
    return np.concatenate([[0], ends[ends < length], [length]])


@lru_cache(maxsize=16)
def _normal(seed):
    return np.random.default_rng(seed).standard_normal(PERIOD, np.float32)


def _values(array):
    """All of them, or a period."""
    kind, shape = array.values, array.shape
    x = _normal(array.seed)[: prod(shape)]
    if kind == "indices":
        return np.random.default_rng(array.seed).integers(array.classes, size=shape)
    if kind == "causal":
        return np.tri(*shape, dtype=bool)
    if kind == "mask":  # that leaves no row empty
        mask = np.resize(x < 1, shape)
        mask[(..., *(0 if k in array.axes else slice(None) for k in range(-len(shape), 0)))] = True
        return mask
    if kind in ROW_RESULTS:
        x = replace(array, dtype="float32", values="normal", layout="contiguous").make()
        axis = array.axes if len(array.axes) > 1 else array.axes[0]
        return getattr(twins.rows, kind)(x, axis, out=x)
    if kind == "ones":
        x = np.ones_like(x)
    elif kind == "fractions":
        x = 0.5 + 0.4 * np.tanh(x)
    elif kind == "half -inf":
        x = np.where(np.roll(x, 1) < 0, -np.inf, x)
    elif kind == "GPT-2 inputs":
        x = np.clip(x**3, -27, 40)
    elif kind in SCALES:
        x = x * np.float32(SCALES[kind])
    else:  # an activation's results
        x = twins.activations.forward(kind)(x, np.empty_like(x))
    if array.dtype in ("bool", "uint8"):
        x = np.maximum(x, 0) * 2
    return x.astype(array.dtype)


def _memory(size):
    """Large blocks are used again once no array views them: fresh pages are slow to get."""
    if size < 1 << 24:
        return np.empty(size, np.uint8)
    unused = [k for k in range(len(BLOCKS)) if sys.getrefcount(BLOCKS[k]) == 2]
    for k in unused:
        if size <= BLOCKS[k].size < 1.1 * size:
            return BLOCKS[k]
    BLOCKS[:] = [block for k, block in enumerate(BLOCKS) if k not in unused]
    BLOCKS.append(np.empty(size, np.uint8))
    return BLOCKS[-1]


def _aligned(shape, dtype, offset=0):
    """On a cache line, as most peers' own arrays are, so that the allocator's luck has no say."""
    size = prod(shape) * dtype.itemsize
    memory = _memory(size + 64 + offset)
    start = -memory.ctypes.data % 64 + offset
    return memory[start : start + size].view(dtype).reshape(shape)


def _empty(shape, dtype, layout):
    match layout:
        case "contiguous":
            return _aligned(shape, dtype)
        case "unaligned":
            return _aligned(shape, dtype, 1)
        case "byte-swapped":
            return _aligned(shape, dtype.newbyteorder())
        case "reversed":
            return _aligned(shape, dtype)[..., ::-1]
        case "strided":
            return _aligned((*shape[:-1], 2 * shape[-1]), dtype)[..., ::2]
        case "transposed" | "mixed order":
            return _aligned(shape[::-1], dtype).T
        case "channels last":
            return np.moveaxis(_aligned((shape[0], *shape[2:], shape[1]), dtype), -1, 1)
        case "sliced":
            return _aligned((shape[0], shape[1] + 1, *shape[2:]), dtype)[:, :-1]
        case "cropped":
            return _aligned([length + 1 for length in shape], dtype)[tuple(map(slice, shape))]
    raise ValueError(f"no such layout: {layout}")
