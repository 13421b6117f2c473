from typing import Any, SupportsFloat, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Axes: TypeAlias = int | tuple[int, ...] | None
Number: TypeAlias = SupportsFloat
# An array; a NumPy scalar if it is 0-d; or the Dask, xarray or pandas type of the input.
Result: TypeAlias = Any
Pair: TypeAlias = Any  # a tuple of two Results
Triple: TypeAlias = Any  # of three
