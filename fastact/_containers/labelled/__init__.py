"""Calls on DataArrays, DataFrames and Series: match their labels, and put them on the results."""

from typing import Any

from ..._description import Description, Holds, Operand, Output, Shape
from ..calls import Arguments, as_tuple, one_or_tuple, results_of
from ..geometry import geometry_of, shape_of
from ..kinds import is_labelled, is_pandas, is_xarray
from .libraries import library_of
from .matching import Matcher

_GROUPS = Operand("groups", Shape.PER_COLUMN, Holds.INDICES)


def call(description: Description, arguments: Arguments) -> Any:
    arguments = _with_state_last(description, arguments)
    lead = arguments[description.lead]
    operands = [
        _form_of(each, arguments[each.name], lead)
        for each in (*description.operands, _GROUPS)
        if is_labelled(arguments.get(each.name))
    ]
    # The first to label an axis is the one that the others must agree with.
    operands.sort(key=lambda each: (each.name != description.lead, -arguments[each.name].ndim))
    models = [
        (each.blocks, arguments[each.name])
        for each in operands
        if each.holds is Holds.DATA and each.shape is Shape.FULL
        if arguments[each.name].ndim == len(shape_of(lead))
    ]

    plain = dict(arguments)
    if models and "axis" in plain:
        plain["axis"] = _axis_numbers(models[0][1], plain["axis"])
    grouped = any(plain.get(name) is not None for name in ("offsets", "groups"))
    matcher = Matcher(geometry_of(description, plain), grouped)
    for each in operands:
        plain[each.name] = matcher.values(each, arguments[each.name])
    if is_labelled(offsets := plain.get("offsets")):
        plain["offsets"] = library_of(offsets).values(offsets, Operand("offsets"))
    outs = _outs(description, arguments.get("out"))
    if any(map(is_labelled, outs.values())):
        plain["out"] = one_or_tuple([_plain_out(matcher, *each) for each in outs.items()])

    results = []
    for output, values in zip(
        description.outputs, results_of(description.function, plain), strict=False
    ):
        model = next((model for blocks, model in models if blocks == output.blocks), None)
        if outs.get(output) is not None:
            values = outs[output]
        elif model is not None and (values.ndim or _keeps_shape(output, arguments)):
            values = matcher.labelled(output, values, model)
        results.append(values)
    return one_or_tuple(results)


def _keeps_shape(output: Output, arguments: Arguments) -> bool:
    return output.shape is Shape.FULL and arguments.get("reduction", "none") == "none"


def _form_of(operand: Operand, value: Any, lead: Any) -> Operand:
    if operand.otherwise is None:
        return operand
    # Sorted, since the dimensions may be in any order, and as text, since NaN has no order.
    own, wanted = (sorted(map(str, shape_of(each))) for each in (value, lead))
    return operand if own == wanted else operand.otherwise


def _axis_numbers(model: Any, axis: Any) -> Any:
    if isinstance(axis, tuple):
        return tuple(_axis_numbers(model, each) for each in axis)
    if not isinstance(axis, str):
        return axis
    names = library_of(model).axis_names(model)
    if axis not in names:
        raise ValueError(f"axis {axis!r} is not one of {names}")
    return names.index(axis)


def _with_state_last(description: Description, arguments: Arguments) -> Arguments:
    """A cell works along the dimension in which its state and gates differ, wherever that is."""
    gates = next((arguments[each.name] for each in description.operands if each.blocks > 1), None)
    arrays = [arguments[each.name] for each in description.operands]
    arrays += as_tuple(arguments.get("out"))
    if gates is None or not all(is_xarray(each) or not shape_of(each) for each in arrays):
        return arguments
    state = arguments[description.lead]
    if not is_xarray(state) or not is_xarray(gates):
        return arguments
    differing = [dim for dim, size in state.sizes.items() if gates.sizes.get(dim) != size]
    return {**arguments, description.lead: state.transpose(..., *differing)}


def _outs(description: Description, out: Any) -> dict[Output, Any]:
    if out is None:
        return {}
    placeable = [each for each in description.outputs if each.placeable]
    if len(as_tuple(out)) > len(placeable):
        raise TypeError(f"out has {len(out)} arrays, but there are only {len(placeable)} to fill")
    return dict(zip(placeable, as_tuple(out), strict=False))


def _plain_out(matcher: Matcher, output: Output, out: Any) -> Any:
    if is_pandas(out):
        raise TypeError(
            f"out is a {type(out).__name__}, which pandas does not let others write to: "
            "assign the result instead"
        )
    if not is_labelled(out):
        return out
    return matcher.values(Operand("out", output.shape, blocks=output.blocks), out)
