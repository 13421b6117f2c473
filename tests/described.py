"""Valid calls of every function, made from its description."""

import inspect

import numpy as np
import pytest

import fastact as fa
from fastact._description import (
    DESCRIPTIONS,
    Axis,
    Holds,
    Operand,
    Option,
    Parameter,
    Shape,
    name_of,
)
from helpers import as_tuple


def label(description):
    return description.function + ("_y" if description.kernel.endswith("_y") else "")


every_description = pytest.mark.parametrize("description", DESCRIPTIONS, ids=label)
every_operand = pytest.mark.parametrize(
    ("description", "operand"),
    [
        pytest.param(description, form, id=f"{label(description)}-{form.stream or form.name}")
        for description in DESCRIPTIONS
        for operand in description.operands
        for form in filter(None, [operand, operand.otherwise])
    ],
)


def row_axes(description, ndim, axis):
    named = {each % ndim for each in np.atleast_1d(axis)}
    return set(range(ndim)) - named if Axis.CHANNELS in description.arguments else named


def shape_of(role, shape, rows):
    """Of an operand or an output, without the axes that it may leave out."""
    own = {
        Shape.FULL: shape,
        Shape.BROADCAST: shape[1:] or shape,
        Shape.PER_ROW: [n for k, n in enumerate(shape) if k not in rows],
        Shape.ROW_BROADCAST: [1 if k in rows else n for k, n in enumerate(shape)],
        Shape.PER_COLUMN: [n for k, n in enumerate(shape) if k in rows],
    }[role.shape]
    return (*own[:-1], own[-1] * role.blocks) if own else ()


def values_for(operand, shape, rows, dtype, rng):
    """Sixteenths, which every float dtype holds exactly."""
    own = shape_of(operand, shape, rows)
    if operand.holds is Holds.MASK:
        return np.asarray(rng.random(own) < 0.8)
    if operand.holds is Holds.INDICES:
        return np.asarray(rng.integers(max(1, shape[min(rows)]), size=own))
    positive = operand.domain or operand.holds is Holds.NUMBERS or operand.name == "y"
    low, high = (1, 16) if positive else (-64, 65)
    return np.asarray(rng.integers(low, high, own) / 16).astype(dtype)


def arguments_for(description, shape, dtype=np.float32, axis=-1, given=None, seed=0):
    """Keywords for a call. The operands are `given`, an Operand, and all that are required.

    With `given=...`, the optional ones are there too. Losses are not reduced.
    """
    rng = np.random.default_rng(seed)
    rows = row_axes(description, len(shape), axis)
    signature = inspect.signature(getattr(fa, description.function)).parameters
    keywords = {}
    for argument in description.arguments:
        name = name_of(argument)
        required = signature[name].default is inspect.Parameter.empty
        if isinstance(argument, Operand):
            if given not in (None, ...) and given.name == name:
                keywords[name] = values_for(given, shape, rows, dtype, rng)
            elif given is ... or not (argument.optional or argument.neutral is not None):
                keywords[name] = values_for(argument, shape, rows, dtype, rng)
        elif isinstance(argument, Axis):
            keywords[name] = axis
        elif isinstance(argument, Parameter) and required:
            keywords[name] = 0.5
        elif argument is Option.SEED:
            keywords[name] = 7
        elif argument is Option.REDUCTION:
            keywords[name] = "none"
    return keywords


def run(description, keywords, **changes):
    """The results, always as a tuple."""
    return as_tuple(getattr(fa, description.function)(**keywords | changes))


def as_out(arrays):
    return arrays[0] if len(arrays) == 1 else tuple(arrays)
