"""NumPy, through the twins."""

from functools import partial

import numpy as np

from timing import as_written
from twins import activations, layers, losses, rows
from twins.activations import GATED_UNITS
from twins.buffers import spare

from . import accepts, parameters_of, to_convert, with_mask_as_bias


def activation(name, a):
    """The twin as a function of fastact's keywords, if it can take these."""
    forward, slope = activations.forward(name), activations.slope(name)
    parameters, from_y = parameters_of(a), name in activations.FROM_Y
    if not accepts(slope if "grad" in a else forward, parameters) or ("y" in a and not from_y):
        return None
    if "grad" not in a and "bias" not in a:
        return forward

    def run(out, grad=None, x=None, y=None, bias=None, **parameters):
        if bias is not None:
            x = np.add(x, bias, out=out if grad is None else spare(out, 3))
        if grad is None:
            return forward(x, out, **parameters)
        if y is None and from_y and name != "relu":
            y = forward(x, spare(out, 3))
        return np.multiply(grad, slope(x if y is None else y, **parameters), out=out)

    return run


def twin(case, a):
    name = case.forward_name
    if name in GATED_UNITS:
        function = activations.gated_backward if case.backward else activations.gated
        return partial(function, GATED_UNITS[name])
    if name in activations.SLOPES or name in activations.REFERENCES:
        return activation(name, a)
    found = (getattr(module, case.function, None) for module in (rows, losses, layers))
    return next((function for function in found if accepts(function, a)), None)


def forms(case, arguments, threads):
    a = with_mask_as_bias(case, arguments)
    for name, uneven in [("offsets", rows.Offsets), ("groups", rows.Groups)]:
        if name in a:
            a["axis"] = uneven(a.pop(name))
    if case.function == "dropout_backward":  # kept from the forward pass
        a["mask"] = layers.dropout_mask(a["grad"], a.get("p", 0.5)).copy()
    if not (function := twin(case, a)):
        return
    foreign = [name for name in to_convert(case, a) if name != "mask"]
    models = [out.make() for out in case.outs] if case.output == "new" else []

    def prepared():
        fresh = {name: a[name].astype(case.dtype) for name in foreign}
        if models:
            outs = tuple(map(np.empty_like, models))
            fresh["out"] = outs if len(outs) > 1 else outs[0]
        return function(**a | fresh)

    yield prepared if foreign or models else as_written(function, **a)

    # Without the twin's Python call, and against an array, which is faster than against a scalar.
    if "bias" in a or (foreign and models):
        return
    if case.function == "tanh" and not foreign:
        yield as_written(np.tanh, a["x"], a.get("out"))
    if case.function == "relu":
        for zeros in (np.zeros(case.shape[-1], case.dtype), np.zeros_like(a["x"], case.dtype)):
            yield as_written(np.maximum, a["x"], zeros, out=a.get("out"))
