"""What differs between xarray and pandas: how to take an object apart, and how to make one."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ..._description import Holds, Operand
from ..kinds import is_dask, is_xarray


class Labels(NamedTuple):
    """Those of one axis."""

    dim: Hashable | None = None  # its name in xarray
    ticks: Any = None  # a pandas.Index


class Xarray:
    @staticmethod
    def axis_names(array: Any) -> tuple[Hashable, ...]:
        return tuple(array.dims)

    @staticmethod
    def labels(array: Any) -> list[Labels]:
        coords = array.coords.variables if hasattr(array, "coords") else {}  # a Variable has none
        return [Labels(d, coords[d].to_index() if d in coords else None) for d in array.dims]

    @staticmethod
    def values(array: Any, operand: Operand) -> Any:
        return array.data

    @staticmethod
    def make(model: Any, values: Any, labels: list[Labels], reduced: list[bool]) -> Any:
        """The model's `encoding` stays behind: how it was packed on disk suits no result."""
        dims = [each.dim for each in labels]
        if not hasattr(model, "coords"):
            return type(model.to_base_variable())(dims, values, model.attrs)
        if tuple(dims) == model.dims and not any(reduced) and not is_dask(values):
            result = model.copy(deep=False, data=values)  # ten times as fast as what follows
            result.encoding = {}
            return result
        kept = {dim for dim, gone in zip(dims, reduced, strict=True) if not gone}
        coords = model.coords.to_dataset().drop_dims(set(model.dims) - kept, errors="ignore").coords
        return type(model)(values, coords, dims, name=model.name, attrs=model.attrs)


class Pandas:
    @staticmethod
    def axis_names(table: Any) -> tuple[Hashable, ...]:
        return ("index", "columns")[: table.ndim]

    @staticmethod
    def labels(table: Any) -> list[Labels]:
        return [Labels(ticks=each) for each in table.axes]

    @staticmethod
    def values(table: Any, operand: Operand) -> Any:
        dtypes = set(table.dtypes.array) if table.ndim == 2 else {table.dtype}
        if len(dtypes) == 1 and all(isinstance(d, np.dtype) and d.kind != "O" for d in dtypes):
            return table.to_numpy()
        for dtype in dtypes:
            if _stored_as(dtype).kind not in "biuf":
                part = (
                    f"its column {(table.dtypes == dtype).idxmax()!r}" if table.ndim == 2 else "it"
                )
                raise TypeError(f"{operand.name} must hold numbers, but {part} has dtype {dtype}")
        common = np.result_type(bool, *map(_stored_as, dtypes))
        if common.kind != "f":
            if not table.isna().to_numpy().any():
                return table.to_numpy(common)
            if operand.holds in (Holds.MASK, Holds.INDICES):
                raise ValueError(f"{operand.name} has missing values: fill them with .fillna()")
            if common.kind == "b" and operand.holds is Holds.ADDENDS:
                return table.to_numpy(common, na_value=False)  # to be refused, as any mask is
            common = np.dtype(float)
        return table.astype(common).to_numpy()

    @staticmethod
    def make(model: Any, values: Any, labels: list[Labels], reduced: list[bool]) -> Any:
        if is_dask(values):  # pandas would compute it
            return values
        kind = type(model) if values.ndim == model.ndim else model._constructor_sliced
        ticks = [None if gone else each.ticks for each, gone in zip(labels, reduced, strict=True)]
        axes = dict(zip(("index", "columns"), ticks, strict=False))
        return kind(values, **axes, copy=False).__finalize__(model)


def _stored_as(dtype: Any) -> np.dtype[Any]:
    """NumPy's dtype for the values of a nullable, Arrow, sparse or categorical column."""
    if hasattr(dtype, "categories"):
        return _stored_as(dtype.categories.dtype)
    stored = dtype.subtype if hasattr(dtype, "fill_value") else getattr(dtype, "numpy_dtype", dtype)
    return stored if isinstance(stored, np.dtype) else np.dtype(object)


def library_of(value: Any) -> type[Xarray] | type[Pandas]:
    return Xarray if is_xarray(value) else Pandas
