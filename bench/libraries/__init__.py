"""One module per library. Its `forms(case, arguments, threads)` yields ways to do the case, as
functions without arguments; the fastest counts. It yields none if the library cannot do the case.
A `tries(case)` that is false saves making the arguments.
"""

import inspect

import numpy as np


def accepts(function, names):
    """Whether the function exists, and takes all these keywords."""
    if function is None:
        return False
    parameters = inspect.signature(function).parameters
    kinds = [parameter.kind for parameter in parameters.values()]
    return inspect.Parameter.VAR_KEYWORD in kinds or set(names) <= set(parameters)


def parameters_of(arguments):
    """An activation's own, such as `alpha`."""
    operands = ("grad", "x", "y", "bias", "out")
    return {name: value for name, value in arguments.items() if name not in operands}


def with_mask_as_bias(case, arguments):
    """The peers' fastest form of a mask. They get it for free, since a program can keep it."""
    if "where" not in arguments or "logits" in arguments:
        return dict(arguments)
    low = -1e4 if "entropy" in case.function else -np.inf  # which multiplies it by 0
    bias = np.where(arguments["where"], arguments.get("bias", 0), low).astype(case.dtype)
    return {name: value for name, value in arguments.items() if name != "where"} | {"bias": bias}


def with_coolness(a):
    """The temperature's reciprocal, as an array: a product is faster than a quotient."""
    if "temperature" in a and "x" in a:
        a["coolness"] = np.atleast_1d(1 / a.pop("temperature")).astype(a["x"].dtype)
    return a


def to_convert(case, arguments):
    """The operands that a peer must first convert to the result's dtype."""
    indices = ["offsets", "groups", "where"]
    if "target" in arguments and arguments["target"].shape != case.shape:
        indices.append("target")
    return [
        name
        for name, value in arguments.items()
        if isinstance(value, np.ndarray) and value.dtype != case.dtype and name not in indices
    ]
