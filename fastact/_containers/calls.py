"""Calls of a public function, with its arguments in a dict and its results in a tuple."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import fastact

from .._description import Description

Arguments: TypeAlias = dict[str, Any]


def as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def one_or_tuple(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


def results_of(function: str, arguments: Arguments) -> tuple[Any, ...]:
    return as_tuple(getattr(fastact, function)(**arguments))


def given_arrays(description: Description, arguments: Arguments) -> list[Any]:
    names = [*(each.name for each in description.operands), "offsets", "groups"]
    arrays = [*map(arguments.get, names), *as_tuple(arguments.get("out"))]
    return [each for each in arrays if each is not None]
