"""The gated units on tensors."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

import fastact

from ._custom import CustomOperator


def silu_backward(grad: Tensor, x: Tensor) -> Tensor:
    """ATen's own cannot be differentiated again."""
    sigmoid = x.sigmoid()
    return grad * sigmoid * (1 + x * (1 - sigmoid))


def gated_unit(
    name: str,
    activation: Callable[[Tensor], Tensor],
    activation_backward: Callable[[Tensor, Tensor], Tensor],
) -> Callable[..., Tensor]:
    unit, unit_backward = getattr(fastact, name), getattr(fastact, f"{name}_backward")
    forward = CustomOperator(
        f"{name}(Tensor gate, Tensor value) -> Tensor",
        formula=lambda gate, value: activation(gate) * value,
        allocate=lambda gate, value: torch.empty_like(gate),
        fill=lambda out, gate, value: unit(gate=gate, value=value, out=out),
    )
    backward = CustomOperator(
        f"{name}_backward(Tensor grad, Tensor gate, Tensor value) -> (Tensor, Tensor)",
        formula=lambda grad, gate, value: (
            activation_backward(grad * value, gate),
            grad * activation(gate),
        ),
        allocate=lambda grad, gate, value: (torch.empty_like(gate), torch.empty_like(value)),
        fill=lambda out, grad, gate, value: unit_backward(grad, gate=gate, value=value, out=out),
    )
    forward.set_gradient_from_inputs(backward)

    def call(*, gate: Tensor, value: Tensor) -> Tensor:
        alike = (
            isinstance(gate, Tensor)
            and isinstance(value, Tensor)
            and not gate.is_nested
            and gate.is_floating_point()
            and (gate.dtype, gate.shape) == (value.dtype, value.shape)
        )
        result: Tensor = (forward if alike else forward.formula)(gate, value)
        return result

    call.__name__ = call.__qualname__ = name
    call.__module__ = "fastact.torch"
    call.__doc__ = f"fastact.{name} of tensors, with autograd: one pass forward, and one backward."
    return call


aten = torch.ops.aten
swiglu = gated_unit("swiglu", F.silu, silu_backward)
geglu = gated_unit("geglu", F.gelu, aten.gelu_backward)
geglu_tanh = gated_unit(
    "geglu_tanh",
    partial(F.gelu, approximate="tanh"),
    partial(aten.gelu_backward, approximate="tanh"),
)
reglu = gated_unit("reglu", F.relu, partial(aten.threshold_backward, threshold=0))
