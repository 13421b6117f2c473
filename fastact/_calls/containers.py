"""xarray, pandas and Dask objects as the input of a forward function.

A call arrives as a function, x, its `sides` (the arrays that go with x: bias, where, weight) and
its other `options`. None of these libraries is imported unless the caller already has.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Arguments = dict[str, Any]
Function = Callable[..., Any]


def _is_instance(value: object, module: str, *classes: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, c) for c in classes))


def _is_dask(value: object) -> bool:
    return _is_instance(value, "dask.array", "Array")


def _is_xarray(value: object) -> bool:
    return _is_instance(value, "xarray", "DataArray", "Variable")


def _is_pandas(value: object) -> bool:
    return _is_instance(value, "pandas", "DataFrame", "Series")


def is_container(value: object) -> bool:
    return _is_dask(value) or _is_xarray(value) or _is_pandas(value)


def map_container(function: Function, x: Any, sides: Arguments, options: Arguments) -> Any:
    """Call a function that keeps the shape; the result keeps x's labels, or stays lazy."""
    if _is_dask(x):
        from . import lazy

        return lazy.map_blocks(function, x, sides, options)
    values = _call_unlabelled(function, x, sides, options)
    if options["out"] is not None:
        return values
    if _is_xarray(x):
        result = x.copy(deep=False, data=values)
        result.encoding = {}  # how x was packed on disk does not suit the result
        return result
    labels = {"columns": x.columns} if x.ndim == 2 else {"name": x.name}
    return type(x)(values, index=x.index, copy=False, **labels)


def reduce_container(function: Function, x: Any, sides: Arguments, options: Arguments) -> Any:
    """Call logsumexp; the result has no labels, and is lazy if x is."""
    if _is_dask(x):
        from . import lazy

        return lazy.reduce_blocks(function, x, sides, options)
    return _call_unlabelled(function, x, sides, options)


def _call_unlabelled(function: Function, x: Any, sides: Arguments, options: Arguments) -> Any:
    axis = options.get("axis", -1)
    if _is_xarray(x):
        axis = _axis_number(x, axis)
    if "axis" in options:
        options = {**options, "axis": axis}
    # Only the softmax family's sides broadcast; the others are vectors along one axis.
    along = None if "where" in sides else -1 if axis is None else axis
    plain = {name: _aligned(name, side, x, along) for name, side in sides.items()}
    return function(x.data if _is_xarray(x) else x.to_numpy(), **plain, **options)


def _axis_number(x: Any, axis: Any) -> Any:
    if isinstance(axis, tuple):
        return tuple(_axis_number(x, each) for each in axis)
    return x.get_axis_num(axis) if isinstance(axis, str) else axis


def _aligned(name: str, side: Any, x: Any, along: int | None) -> Any:
    """A labelled side's values in x's order of axes. Labels that disagree are an error."""
    if _is_xarray(x) and _is_xarray(side):
        dims = x.dims if along is None or side.ndim == 0 else (x.dims[along],)
        own, others = getattr(side, "indexes", {}), getattr(x, "indexes", {})
        if set(side.dims) <= set(dims) and all(
            own[d].equals(others[d]) for d in own if d in others
        ):
            return getattr(side, "variable", side).set_dims(dims).data if side.ndim else side.data
    elif _is_pandas(x) and _is_pandas(side):
        axes = x.axes[-side.ndim :] if along is None else [x.axes[along]]
        if len(axes) == side.ndim and all(map(lambda a, b: a.equals(b), axes, side.axes)):
            return np.asarray(side)
    else:
        return side
    raise ValueError(
        f"the labels of {name} do not match those of x: align them, or pass plain values"
    )
