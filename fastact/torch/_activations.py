"""The activations and gated units, from fastact's own tables."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

import fastact

from .._calls.activation import ACTIVATIONS
from .._calls.gated import GATED_UNITS
from ._autograd import Operation, run, run_or_own
from ._routing import may_overwrite, serves

OWN: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(F, name) for name in ACTIVATIONS if hasattr(F, name)},
    "log_sigmoid": F.logsigmoid,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
}
# These save their output, as PyTorch's do, so that the same tensors may be overwritten afterwards.
OWN_BACKWARD: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "relu": lambda grad, y: torch.ops.aten.threshold_backward(grad, y, 0),
    "sigmoid": torch.ops.aten.sigmoid_backward,
    "tanh": torch.ops.aten.tanh_backward,
}


def activate(name: str, input: Tensor, parameters: tuple[Any, ...], inplace: bool) -> Tensor | None:
    activation = ACTIVATIONS[name]
    from_output = name in OWN_BACKWARD or inplace
    if inplace and not may_overwrite(input):
        return None
    if inplace and input.requires_grad and torch.is_grad_enabled():
        invertible = activation.from_y is True or (activation.from_y and parameters[0] > 0)
        if not invertible:  # the backward pass needs a copy of the input, as PyTorch's does
            result = activate(name, input.clone(), parameters, False)
            return None if result is None else input.copy_(result)

    def backward(grad: Any, saved: Any) -> tuple[Any]:
        x, y = (None, saved) if from_output else (saved, None)
        return (activation.backward(grad, x, y, None, None, *parameters),)

    operation = Operation(
        lambda x: OWN[name](x, *parameters),
        lambda x, out=None: activation.forward(x, None, out, *parameters),
        backward,
        from_output,
        OWN_BACKWARD.get(name),
        inplace,
    )
    return run(operation, input)


def stand_in(name: str) -> Callable[..., Tensor]:
    own = OWN[name]
    declared = inspect.signature(getattr(fastact, name)).parameters
    defaults = {key: declared[key].default for key in ACTIVATIONS[name].parameters}
    takes_inplace = inspect.isfunction(own) and "inplace" in inspect.signature(own).parameters
    keys = [*defaults, *["inplace"] * takes_inplace]

    def call(input: Tensor, *arguments: Any, **options: Any) -> Tensor:
        if (
            serves(name, input)
            and len(arguments) <= len(keys)
            and options.keys() <= {*keys[len(arguments) :]}
        ):
            given = {**defaults, **dict(zip(keys, arguments, strict=False)), **options}
            inplace = given.pop("inplace", False)
            result = activate(name, input, tuple(given.values()), inplace)
            if result is not None:
                return result
        return own(input, *arguments, **options)

    call.__name__ = call.__qualname__ = own.__name__.replace("log_", "log")
    call.__module__ = "fastact.torch"
    call.__doc__ = f"torch.nn.functional.{call.__name__}, by fastact.{name}."
    if inspect.isfunction(own):
        call.__signature__ = inspect.signature(own)  # type: ignore[attr-defined]
    return call


_generated = [stand_in(name) for name in OWN if name not in ("gelu", "gelu_tanh", "softplus")]
STAND_INS = {function.__name__: function for function in _generated}


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """torch.nn.functional.gelu, by fastact.gelu or fastact.gelu_tanh."""
    name = {"none": "gelu", "tanh": "gelu_tanh"}.get(approximate)
    result = activate(name, input, (), False) if name and serves(name, input) else None
    return F.gelu(input, approximate=approximate) if result is None else result


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """torch.nn.functional.softplus. A threshold of 20 or more only guards against overflow."""
    served = threshold >= 20 and serves("softplus", input)
    result = activate("softplus", input, (beta,), False) if served else None
    return F.softplus(input, beta, threshold) if result is None else result


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """torch.nn.functional.prelu: one slope, or one for each index along axis 1."""
    if not serves("prelu", input, weight) or torch.is_autocast_enabled("cpu") or input.dim() < 2:
        return F.prelu(input, weight)
    operation = Operation(
        F.prelu,
        partial(fastact.prelu, axis=1),
        lambda grad, x, slopes: fastact.prelu_backward(grad, x=x, weight=slopes, axis=1),
    )
    return run_or_own(True, operation, input, weight)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """torch.nn.functional.glu: the first half along `dim` is the value, the second the gate."""
    if not serves("glu", input) or not -input.dim() <= dim < input.dim() or input.shape[dim] % 2:
        return F.glu(input, dim)

    def gate_and_value(array: Any) -> tuple[Any, Any]:
        before, half = (slice(None),) * (dim % array.ndim), array.shape[dim] // 2
        return array[(*before, slice(half, None))], array[(*before, slice(half))]

    def backward(grad: Any, both: Any) -> tuple[Any]:
        result = np.empty_like(both)
        GATED_UNITS["glu"].backward(grad, *gate_and_value(both), gate_and_value(result))
        return (result,)

    operation = Operation(
        partial(F.glu, dim=dim),
        lambda both: GATED_UNITS["glu"].forward(*gate_and_value(both), None),
        backward,
    )
    return run_or_own(True, operation, input)


def gated_unit(name: str) -> Callable[..., Tensor]:
    unit = GATED_UNITS[name]
    activation = OWN[unit.activation]
    operation = Operation(
        lambda gate, value: activation(gate) * value,
        lambda gate, value: unit.forward(gate, value, None),
        lambda grad, gate, value: unit.backward(grad, gate, value, None),
    )

    def call(*, gate: Tensor, value: Tensor) -> Tensor:
        return run_or_own(serves(name, gate, value), operation, gate, value)

    call.__name__ = call.__qualname__ = name
    call.__module__ = "fastact.torch"
    call.__doc__ = f"{unit.activation}(gate) * value, by fastact.{name}."
    return call


swiglu, geglu, geglu_tanh, reglu = map(gated_unit, ("swiglu", "geglu", "geglu_tanh", "reglu"))
