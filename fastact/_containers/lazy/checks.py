"""Refuse a bad lazy call when it is made, and not when it is computed."""

import math
from typing import Any

import numpy as np
from dask.base import is_dask_collection

from ..._description import Description, Holds, Operand, Walk
from ..calls import Arguments, results_of
from ..geometry import BROADCASTS, Geometry, geometry_of, shape_of
from ..kinds import is_dask
from .lazy_call import LazyCall, Placed, Samples

_NOT_LAZY = {
    "out": "a lazy result has no values to write yet: store it with dask.array.store",
    "offsets": "groups do not follow the chunks: compute the arrays first",
    "groups": "groups do not follow the chunks: compute the arrays first",
}


def checked(description: Description, arguments: Arguments) -> tuple[LazyCall, Samples]:
    """Shapes are checked here, and all else by the function itself, on tiny arrays."""
    for name, reason in _NOT_LAZY.items():
        if arguments.get(name) is not None:
            raise TypeError(f"{name}= does not go with Dask arrays, as {reason}")
    if description.walk is Walk.INDEXED_ITEMS:
        raise TypeError(
            f"{description.function} does not take Dask arrays, as every chunk would get the same "
            "mask: compute the array first"
        )

    geometry = geometry_of(description, arguments)
    operands = sorted(description.operands, key=lambda each: each.name != description.lead)
    arrays = {
        each.name: _placed(each, arguments[each.name], description, geometry)
        for each in operands
        if not _suits_every_block(each, arguments[each.name])
    }
    lists = [name for name in arrays if type(arguments[name]) in (list, tuple, int, float)]
    small = {name: _miniature(each) for name, each in arrays.items()}
    small |= {name: small[name].tolist() for name in lists}
    samples = results_of(description.function, {**arguments, **small})

    for name in lists:
        if arrays[name].operand.holds is Holds.DATA:  # lists and numbers have no say in the dtype
            dtype = min((each.dtype for each in samples), key=lambda each: each.itemsize)
            with np.errstate(all="ignore"):
                arrays[name] = arrays[name]._replace(array=arrays[name].array.astype(dtype))
    options = {name: value for name, value in arguments.items() if name not in arrays}
    return LazyCall(description, geometry, arrays, options), samples


def _suits_every_block(operand: Operand, value: Any) -> bool:
    one_for_all = operand.scalar or operand.shape in BROADCASTS
    return value is None or (one_for_all and not is_dask(value) and not shape_of(value))


def _placed(operand: Operand, value: Any, description: Description, geometry: Geometry) -> Placed:
    array = value if is_dask(value) else _in_memory(operand.name, value)
    if operand.scalar and array.shape == (1,) and not geometry.spanned_by(operand.shape):
        return Placed(array, (len(geometry.shape),), operand)  # along none of the lead's axes
    for form in filter(None, (operand, operand.otherwise)):
        if _fits(form, array.shape, geometry):
            return Placed(array, geometry.positions(form.shape, array.ndim), form)
    raise ValueError(
        f"{operand.name} has shape {array.shape}, which does not fit {description.lead} of shape "
        f"{geometry.shape}"
        + (f" with rows along the axes {geometry.rows}" if geometry.rows else "")
    )


def _in_memory(name: str, value: Any) -> Any:
    kind = type(value).__name__
    if is_dask_collection(value):
        raise TypeError(f"{name} is a lazy {kind}: pass a Dask array, or compute it first")
    array = np.asanyarray(value)
    if array.shape != shape_of(value):
        raise TypeError(f"{name} is a {kind}, not a dense array of numbers")
    return array


def _fits(operand: Operand, shape: tuple[Any, ...], geometry: Geometry) -> bool:
    axes = geometry.positions(operand.shape, len(shape))
    spanned = geometry.spanned_by(operand.shape)
    broadcasts = operand.shape in BROADCASTS
    if len(axes) < len(shape):
        return False
    if not (broadcasts or set(axes) >= set(spanned) or (operand.scalar and not shape)):
        return False
    for axis, size in zip(axes, shape, strict=True):
        wanted = geometry.shape[axis] if axis in spanned else 1
        if axis == geometry.axes[-1]:
            wanted *= operand.blocks
        unknown = math.isnan(size + wanted) and 1 not in (size, wanted)
        if not (size == wanted or unknown or (broadcasts and size == 1)):
            return False
    return True


def _miniature(placed: Placed) -> Any:
    """An array of the same type, with values that every function takes."""
    array, _, operand = placed
    shape = [1 if size == 1 else 2 for size in array.shape]
    if operand.blocks > 1 and array.shape[-1] == operand.blocks:
        shape[-1] = 1
    if shape:
        shape[-1] *= operand.blocks
    make = np.zeros_like if operand.holds is Holds.INDICES else np.ones_like
    return make(array._meta if is_dask(array) else array, shape=shape)
