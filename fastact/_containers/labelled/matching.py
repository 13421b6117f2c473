"""The labels of a call's axes, which every labelled operand must agree with."""

from typing import Any

from ..._description import Operand, Output, Shape
from ..geometry import BROADCASTS, Geometry
from .libraries import Labels, library_of


class Matcher:
    """Learns the labels from the operands, in the order in which it is shown them."""

    def __init__(self, geometry: Geometry, grouped: bool) -> None:
        self._geometry, self._grouped = geometry, grouped
        # One more than the lead has: the last axis of a cell's gates is longer than its state's.
        self._labels = [Labels()] * (len(geometry.shape) + 1)
        self._sources = [""] * len(self._labels)

    def values(self, operand: Operand, array: Any) -> Any:
        """The array without labels, and with its axes where the plain function expects them."""
        library = library_of(array)
        labels, values = library.labels(array), library.values(array, operand)
        spanned = self._geometry.spanned_by(operand.shape)
        if not labels or (operand.scalar and array.shape == (1,) and not spanned):
            return values
        axes = self._place(operand, labels)
        own = self._slots(operand)
        for axis, each in zip(axes, labels, strict=True):
            if axis in spanned:
                self._agree(own[axis], each, operand.name)
        if axes != sorted(axes):
            values = values.transpose([axes.index(axis) for axis in sorted(axes)])
        if operand.shape in BROADCASTS:
            return values[tuple(slice(None) if a in axes else None for a in self._geometry.axes)]
        return values

    def labelled(self, output: Output, values: Any, model: Any) -> Any:
        """A result as an object of the model's kind, with the labels that it still has."""
        axes = self._geometry.positions(output.shape, values.ndim)
        if len(axes) != values.ndim:  # the gradient of one slope, of shape (1,)
            return values
        spanned, slots = self._geometry.spanned_by(output.shape), self._slots(output)
        labels = [self._labels[slots[axis]] for axis in axes]
        return library_of(model).make(model, values, labels, [axis not in spanned for axis in axes])

    def _slots(self, array: Operand | Output) -> list[int]:
        """For each of the lead's axes, where this array's labels for it are kept."""
        slots = list(self._geometry.axes)
        return [*slots[:-1], len(slots)] if array.blocks > 1 else slots

    def _place(self, operand: Operand, labels: list[Labels]) -> list[int]:
        """The lead's axis for each of the operand's: by name if both have one, else by position."""
        geometry, slots = self._geometry, self._slots(operand)
        spanned = geometry.spanned_by(operand.shape)
        names = {axis: self._labels[slots[axis]].dim for axis in spanned}
        shape = Shape.PER_ROW if operand.shape is Shape.ROW_BROADCAST else operand.shape
        positions = geometry.positions(shape, len(labels))
        if len(positions) < len(labels):
            raise ValueError(
                f"{operand.name} has {len(labels)} dimensions, but may have only {len(positions)}"
            )
        by_name = {name: axis for axis, name in names.items() if name is not None}
        named = [by_name.get(each.dim) for each in labels]
        # What is left of a row, such as a kept axis of length 1, may go by any name.
        nameless = [axis for axis in positions if names.get(axis) is None and axis not in named]
        if self._grouped and operand.shape is Shape.ROW_BROADCAST and len(labels) < len(slots):
            nameless += geometry.rows  # one number for each group
        axes = []
        for each, axis, position in zip(labels, named, positions, strict=True):
            if each.dim is None:
                axis = position
            elif axis is None:
                if not nameless:
                    raise ValueError(
                        f"{operand.name} has the dimension {each.dim!r}, but must run along "
                        f"{tuple(by_name)}: rename it, check axis=, or pass .to_numpy()"
                    )
                axis = nameless.pop(0)
            axes.append(axis)
        if operand.shape not in BROADCASTS and not set(axes) >= set(spanned):
            wanted = tuple(names[axis] or axis for axis in spanned)
            raise ValueError(f"{operand.name} must run along all of the axes {wanted}")
        return axes

    def _agree(self, slot: int, labels: Labels, name: str) -> None:
        dim, ticks = self._labels[slot]
        if ticks is None:
            ticks, self._sources[slot] = labels.ticks, name
        elif labels.ticks is not None and not labels.ticks.equals(ticks):
            advice = "align them, or pass .to_numpy() to pair them by position"
            if labels.dim is None and labels.ticks.equals(self._labels[1 - slot].ticks):
                advice = (  # by position, a square table would hide the mistake
                    "they are those of the other axis. Check axis=, transpose a DataFrame, or pass "
                    "a Series that broadcasts along the index as .to_numpy()[:, None]"
                )
            raise ValueError(
                f"the labels of {name}, {_listed(labels.ticks)}, differ from those of "
                f"{self._sources[slot]}, {_listed(ticks)}: {advice}"
            )
        self._labels[slot] = Labels(labels.dim if dim is None else dim, ticks)


def _listed(ticks: Any) -> str:
    return f"[{', '.join(map(repr, ticks[:4].tolist()))}{', ...' if len(ticks) > 4 else ''}]"
