"""A call whose arrays are known by the lead's axes that they run along."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._description import Description, Holds, Operand
from ..calls import Arguments
from ..geometry import Axes, Geometry

Sizes: TypeAlias = tuple[Any, ...]  # of the chunks along one axis; NaN where unknown
Chunks: TypeAlias = tuple[Sizes, ...]
Samples: TypeAlias = tuple[Any, ...]  # small results, with the dtype and ndim of the true ones


class Placed(NamedTuple):
    array: Any
    axes: Axes  # the lead's axis for each of its own
    operand: Operand


class LazyCall(NamedTuple):
    description: Description
    geometry: Geometry
    arrays: dict[str, Placed]  # the lead comes first
    options: Arguments  # all other arguments, which every block gets as they are
    chunks: Chunks = ()  # the lead's, once all arrays have been cut alike

    def only(self, *names: str) -> "LazyCall":
        """For a step that needs just these arguments, and so waits for no others."""
        arrays = {name: each for name, each in self.arrays.items() if name in names}
        options = {name: each for name, each in self.options.items() if name in names}
        return self._replace(arrays=arrays, options=options)

    def computed_in(self, dtype: Any) -> "LazyCall":
        """The call with its data in the precision of a result, or in float32 for a 16-bit one.

        A result that takes several steps is then rounded only once, at the end.
        """
        wide = np.float64 if dtype.itemsize == 8 else np.float32
        arrays = {
            name: each._replace(array=each.array.astype(wide))
            for name, each in self.arrays.items()
            if each.operand.holds is Holds.DATA
        }
        return self._replace(arrays={**self.arrays, **arrays})
