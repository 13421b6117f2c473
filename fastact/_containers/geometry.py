"""Along which of the lead's axes each operand and result runs."""

import operator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._description import Axis, Description, Shape
from .calls import Arguments, as_tuple

Axes: TypeAlias = tuple[int, ...]
BROADCASTS = (Shape.BROADCAST, Shape.ROW_BROADCAST)


class Geometry(NamedTuple):
    shape: tuple[Any, ...]  # the lead's, with NaN for a size that Dask does not know
    rows: Axes  # the rows' axes, in order

    @property
    def axes(self) -> Axes:
        return tuple(range(len(self.shape)))

    @property
    def others(self) -> Axes:
        return tuple(axis for axis in self.axes if axis not in self.rows)

    def spanned_by(self, shape: Shape) -> Axes:
        """The axes along which such an array can vary."""
        if shape in (Shape.PER_ROW, Shape.ROW_BROADCAST):
            return self.others
        return self.rows if shape is Shape.PER_COLUMN else self.axes

    def positions(self, shape: Shape, ndim: int) -> Axes:
        """Where NumPy's rules put the axes of such an array. Too few if it has too many."""
        if shape is Shape.PER_COLUMN or (shape is Shape.PER_ROW and ndim < len(self.shape)):
            axes = self.spanned_by(shape)
        else:
            axes = self.axes
        return axes[max(0, len(axes) - ndim) :]


def shape_of(value: Any) -> tuple[Any, ...]:
    """Unlike np.shape, this never converts an object that knows its shape."""
    return tuple(value.shape if hasattr(value, "shape") else np.shape(value))


def geometry_of(description: Description, arguments: Arguments) -> Geometry:
    shape = shape_of(arguments[description.lead])
    kind = next((each for each in description.arguments if isinstance(each, Axis)), None)
    axis, every = arguments.get("axis"), tuple(range(len(shape)))
    if kind is None or not shape:
        return Geometry(shape, ())
    if kind is Axis.ROWS:
        return Geometry(shape, every if axis is None else _numbers(as_tuple(axis), len(shape)))

    one_row = kind is Axis.CHANNELS and shape_of(arguments["weight"]) in [(), (1,)]
    if axis is None and len(shape) > 2:
        if one_row:
            return Geometry(shape, every)
        raise ValueError(f"axis is required, as {description.lead} has {len(shape)} dimensions")
    (chosen,) = _numbers((-1 if axis is None else axis,), len(shape))
    if kind is Axis.CLASSES:
        return Geometry(shape, (chosen,))
    if one_row and (shape[chosen] != 1 or not shape_of(arguments["weight"])):
        return Geometry(shape, every)
    return Geometry(shape, tuple(each for each in every if each != chosen))


def _numbers(axes: tuple[Any, ...], ndim: int) -> Axes:
    for axis in axes:
        if not hasattr(axis, "__index__"):
            raise TypeError(f"axis must be an integer, not {type(axis).__name__}")
        if not -ndim <= axis < ndim:
            raise ValueError(f"axis {axis} is out of range for {ndim} dimensions")
    return tuple(sorted({operator.index(axis) % ndim for axis in axes}))
