"""Which library an object belongs to, without importing any."""

import sys


def _is_instance(value: object, module: str, *classes: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, c) for c in classes))


def is_dask(value: object) -> bool:
    return _is_instance(value, "dask.array", "Array")


def is_dataset(value: object) -> bool:
    return _is_instance(value, "xarray", "Dataset")


def is_xarray(value: object) -> bool:
    return _is_instance(value, "xarray", "DataArray", "Variable")


def is_pandas(value: object) -> bool:
    return _is_instance(value, "pandas", "DataFrame", "Series")


def is_labelled(value: object) -> bool:
    return is_xarray(value) or is_pandas(value)
