"""Cases for any function of fastact, from its description."""

import inspect
from dataclasses import replace

import numpy as np

import fastact as fa
from arrays import ROW_RESULTS, Array, Groups
from cases import Case
from fastact._description import DESCRIPTIONS, Axis, Holds, Shape, name_of

FUNCTIONS = list(dict.fromkeys(description.function for description in DESCRIPTIONS))
# Where PyTorch's backward pass starts from the output, so does everyone's.
FROM_Y = [f"{name}_backward" for name in ("relu", "elu", "celu", "selu", "sigmoid", "tanh")]
SHARED_LAYOUTS = ("transposed", "channels last")  # any other is the lead's alone
VALUES = {Holds.NUMBERS: "fractions", Holds.MASK: "mask", Holds.INDICES: "indices"}


def forms(function):
    """Its descriptions, each with the names of the arguments that select it."""
    own = [description for description in DESCRIPTIONS if description.function == function]
    variants = [description.variant[1] for description in own if description.variant]
    form, names = next(description for description in own if description not in variants), []
    while True:
        yield form, names
        if not form.variant:
            return
        name, form = form.variant
        names = [*names, name]


def form_for(function, given):
    return [form for form, names in forms(function) if set(names) <= set(given)][-1]


def required(description):
    parameters = inspect.signature(getattr(fa, description.function)).parameters.values()
    return {description.lead, *(each.name for each in parameters if each.default is each.empty)}


def row_axes(description, ndim, axis):
    """Counted from the end."""
    axes = {k % ndim for k in (range(ndim) if axis is None else np.atleast_1d(axis).tolist())}
    if Axis.CHANNELS in description.arguments:
        axes = set(range(ndim)) - axes
    return tuple(sorted(k - ndim for k in axes))


def shape_of(array, shape, axes, groups=None):
    """For an Operand or an Output of a description."""
    lengths = list(zip(range(-len(shape), 0), shape, strict=True))
    match array.shape:
        case Shape.PER_ROW if groups:
            return tuple(groups.count if k in axes else n for k, n in lengths)
        case Shape.PER_ROW:
            return tuple(n for k, n in lengths if k not in axes)
        case Shape.ROW_BROADCAST:
            return tuple(1 if k in axes else n for k, n in lengths)
        case Shape.PER_COLUMN:
            return tuple(n for k, n in lengths if k in axes)
    return (*shape[:-1], shape[-1] * array.blocks)


def _recipe(operand, function, shape, axes, dtype, groups, soft):
    kinds = [operand, *filter(None, [operand.otherwise])]
    if len(kinds) > 1:  # a target: class indices, or if `soft`, probabilities
        operand = next(each for each in kinds if (each.holds is Holds.INDICES) != soft)
    values = VALUES.get(operand.holds, "normal")
    if operand.name == "y":
        values = function.removesuffix("_backward")
    elif len(kinds) > 1 and soft:
        values = "softmax"
    dtype = {"mask": "bool", "indices": "int64"}.get(values, dtype)
    recipe = Array(shape_of(operand, shape, axes, groups), dtype, values)
    if values in ("mask", *ROW_RESULTS):
        return replace(recipe, axes=axes)
    return replace(recipe, classes=shape[axes[-1]]) if values == "indices" else recipe


def _note(name, value):
    if isinstance(value, dict):
        words = ("x".join(map(str, v)) if isinstance(v, tuple) else v for v in value.values())
        return " ".join([name, *words])
    if isinstance(value, Groups):
        return f"{name} {value.sizes}"
    return name if value is True else f"{name} {value}"


def call(function, shape, dtype="float32", *, output="out", layout="contiguous", **given):
    """A case with the required arguments, and those given.

    An operand is given as True, or as the fields in which its `Array` differs from the usual one.
    A target is class indices, unless its values are given.
    `values` alone is short for that field of the lead.
    """
    values = given.pop("values", None)
    notes = [text for text in (output, layout, values) if text not in ("out", "contiguous", None)]
    notes += [_note(name, value) for name, value in given.items()]
    if function in FROM_Y and "x" not in given:
        given.setdefault("y", True)
    description = form_for(function, given)
    needed = required(description)
    axes = row_axes(description, len(shape), given.get("axis", -1))
    groups = given.get("offsets") or given.get("groups")
    shared = layout if layout in SHARED_LAYOUTS else "contiguous"

    arguments = dict(given)
    for name in map(name_of, description.arguments):
        if name == "axis" or (name in needed and name not in given):
            arguments.setdefault(name, {"axis": -1, "seed": 1}.get(name, 0.5))
    for seed, operand in enumerate(description.operands):
        wish = given.get(operand.name, operand.name in needed)
        if wish is False or isinstance(wish, float):
            continue
        fields = wish if isinstance(wish, dict) else {}
        recipe = _recipe(operand, function, shape, axes, dtype, groups, "values" in fields)
        if operand.name == description.lead:
            recipe = replace(recipe, layout=layout, values=values or recipe.values)
        elif operand.shape is Shape.FULL and len(recipe.shape) == len(shape):
            recipe = replace(recipe, layout=shared)
        arguments[operand.name] = replace(recipe, seed=seed, **fields)
    outs = tuple(
        Array(shape_of(out, shape, axes), dtype, "ones", shared, seed)
        for seed, out in enumerate(description.outputs)
        if out.shape is Shape.FULL and out.placeable
    )
    return Case(function, shape, dtype, arguments, description.lead, outs, output, tuple(notes))


def sized(function, shape):
    """The shape of a call whose largest operand has about the given shape."""
    blocks = max(operand.blocks for operand in form_for(function, ()).operands)
    return (*shape[:-1], max(1, shape[-1] // blocks))


def usual(function, shape, dtype="float32", **given):
    """The call that programs usually make."""
    if "_norm" in function:
        given |= {"weight": True} | ({"bias": True} if function == "layer_norm" else {})
    if "dropout" in function:
        given |= {"p": 0.1}
    return call(function, sized(function, shape), dtype, **given)
