"""Calls on an xarray.Dataset: one for each of its variables."""

from typing import Any

import xarray as xr

from ..._description import Description
from ..calls import Arguments, one_or_tuple, results_of


def call(description: Description, arguments: Arguments) -> Any:
    if arguments.get("out") is not None:
        raise TypeError("out= does not go with a Dataset: call the function on each variable")
    datasets = {name: value for name, value in arguments.items() if isinstance(value, xr.Dataset)}
    lead = arguments[description.lead]
    for name, dataset in datasets.items():
        if description.lead not in datasets:
            raise TypeError(f"{name} is a Dataset, but {description.lead} is not: pick a variable")
        if set(dataset) != set(lead):
            raise ValueError(
                f"{name} has the variables {list(dataset)}, but {description.lead} has {list(lead)}"
            )
    if not lead:
        raise ValueError(f"{description.lead} is a Dataset without variables")

    results = []
    for variable in lead:
        own = {name: dataset[variable] for name, dataset in datasets.items()}
        try:
            results.append(results_of(description.function, {**arguments, **own}))
        except (TypeError, ValueError) as error:
            error.add_note(f"in the variable {variable!r} of the Dataset")
            raise
    return one_or_tuple([_gathered(lead, each) for each in zip(*results, strict=True)])


def _gathered(lead: Any, results: tuple[Any, ...]) -> Any:
    # Coordinates that no variable uses are no part of the call, and stay.
    used = {dim for variable in lead.values() for dim in variable.dims}
    unused = lead.coords.to_dataset().drop_dims(used, errors="ignore").coords
    variables = {
        name: each if isinstance(each, xr.DataArray) else ((), each)
        for name, each in zip(lead, results, strict=True)
    }
    return type(lead)(variables, unused, lead.attrs)
