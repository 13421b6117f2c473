"""Calls on xarray, pandas and Dask objects, for every function that has a `Description`.

Each layer takes one kind of container off the arguments and calls the public function again:
a Dataset becomes DataArrays, labelled arrays become their values, and Dask arrays their blocks.
None of these libraries is imported unless the caller already has.
"""

from typing import Any

from .._description import Description
from . import labelled
from .calls import Arguments, given_arrays
from .kinds import is_dask, is_dataset, is_labelled


def is_container(value: object) -> bool:
    return is_labelled(value) or is_dask(value) or is_dataset(value)


def call(description: Description, arguments: Arguments) -> Any:
    for each in description.operands:
        if arguments[each.name] is None and not each.optional:
            raise TypeError(each.missing or f"{each.name} must be an array, not None")
    arrays = given_arrays(description, arguments)
    if any(map(is_dataset, arrays)):
        from .labelled import datasets

        return datasets.call(description, arguments)
    if any(map(is_labelled, arrays)):
        return labelled.call(description, arguments)
    from . import lazy

    return lazy.call(description, arguments)
