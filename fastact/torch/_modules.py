"""Modules for the activations that PyTorch has no operator for. Pickled models name this file."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

import fastact

from ._custom import CustomOperator, script_as

QUICK_GELU_BETA = 1.702


def activation(
    name: str,
    formula: Callable[[Tensor], Tensor],
    slope: Callable[[Tensor], Tensor],
    function: str,
    **parameters: float,
) -> Callable[[Tensor], Tensor]:
    """`function` names it in fastact."""
    kernel, kernel_backward = getattr(fastact, function), getattr(fastact, f"{function}_backward")
    forward = CustomOperator(
        f"{name}(Tensor x) -> Tensor",
        formula=formula,
        allocate=lambda x: torch.empty_like(x),
        fill=lambda out, x: kernel(x, out=out, **parameters),
    )
    backward = CustomOperator(
        f"{name}_backward(Tensor grad, Tensor x) -> Tensor",
        formula=lambda grad, x: grad * slope(x),
        allocate=lambda grad, x: torch.empty_like(x),
        fill=lambda out, grad, x: kernel_backward(grad, x=x, out=out, **parameters),
    )
    forward.set_gradient_from_inputs(backward)

    @script_as(formula)
    def call(x: Tensor) -> Tensor:
        result: Tensor = forward(x) if isinstance(x, Tensor) else formula(x)
        return result

    return call


def quick_gelu_formula(x: Tensor, beta: float = QUICK_GELU_BETA) -> Tensor:
    return x * torch.sigmoid(beta * x)


def quick_gelu_slope(x: Tensor) -> Tensor:
    sigmoid = torch.sigmoid(QUICK_GELU_BETA * x)
    return sigmoid * (1 + QUICK_GELU_BETA * x * (1 - sigmoid))


def relu_squared_formula(x: Tensor) -> Tensor:
    return x.relu().square()


quick_gelu = activation(
    "quick_gelu", quick_gelu_formula, quick_gelu_slope, "silu", beta=QUICK_GELU_BETA
)
relu_squared = activation(
    "relu_squared", relu_squared_formula, lambda x: 2 * x.relu(), "relu_squared"
)


class QuickGELU(nn.Module):
    """x * sigmoid(1.702 x), as in CLIP."""

    def forward(self, input: Tensor) -> Tensor:
        return quick_gelu(input)


class ReLUSquared(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        return relu_squared(input)
