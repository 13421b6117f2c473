import numpy as np

from cases import GATED_UNITS, LOSSES
from reference import twins
from timing import as_written


def forms(case, a, threads):
    if case.function in GATED_UNITS:
        activation = GATED_UNITS[case.function]
        if case.backward:
            yield as_written(twins.gated_backward, activation, a.grad, a.x, a.value, a.outs)
        else:
            yield as_written(twins.gated, activation, a.x, a.value, a.out)
    elif case.function in LOSSES:
        yield as_written(
            getattr(twins, case.function), a.x, a.target, a.out if case.backward else None
        )
    elif case.name == "logsumexp":
        yield as_written(twins.logsumexp, a.x, case.axis, a.bias)
    elif case.output == "new":
        axis = (case.axis,) if "softmax" in case.function else ()
        yield lambda: getattr(twins, case.name)(a.x, *axis, np.empty_like(a.x))
    elif case.name == "softmax":
        bias = a.bias if a.where is None else np.where(a.where, 0, -np.inf).astype(case.dtype)
        yield as_written(twins.softmax, a.x, case.axis, a.out, case.temperature, bias)
    elif case.function not in twins.SLOPES:
        grad = [a.grad] if case.backward else []
        side = a.weight if case.function == "prelu" else case.axis
        yield as_written(getattr(twins, case.name), *grad, a.x, side, a.out)
    elif case.backward:
        yield as_written(twins.backward, case.function, a.grad, a.x, a.out)
    elif case.bias:
        yield lambda: getattr(twins, case.name)(np.add(a.x, a.bias, out=a.out), a.out)
    else:
        yield as_written(getattr(twins, case.name), a.x, a.out)

    # Without the twin's Python call, and against an array, which is faster than against a scalar.
    out = None if case.output == "new" else a.out
    if case.name == "tanh":
        yield as_written(np.tanh, a.x, out)
    if case.name == "relu" and not case.bias:
        yield as_written(np.maximum, a.x, np.zeros(case.shape[-1], case.dtype), out=out)
        yield as_written(np.maximum, a.x, np.zeros_like(a.out), out=out)
