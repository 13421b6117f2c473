"""RMS normalisation in one pass, which PyTorch spells out in six operators on a CPU.

It has no CPU kernel to replace: giving it one would change the tensors that autograd saves.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import fastact

from .._typing import Array
from ._custom import CustomOperator, contiguous_like, script_as, working_dtype


def last_axes(count: int) -> tuple[int, ...]:
    return tuple(range(-count, 0))


def gradients_by_formula(
    grad: Tensor, x: Tensor, weight: Tensor | None, count: int, eps: float
) -> tuple[Tensor, Tensor]:
    axes, wide, grad = last_axes(count), x.to(working_dtype(x)), grad.to(working_dtype(x))
    scale = (wide.square().mean(axes, keepdim=True) + eps).rsqrt()
    unit, weighted = wide * scale, grad if weight is None else grad * weight
    grad_x = scale * (weighted - unit * (weighted * unit).mean(axes, keepdim=True))
    return grad_x.to(x.dtype), (grad * unit).sum_to_size(x.shape[-count:])


def fill_gradients(
    out: tuple[Array, Array], grad: Array, x: Array, weight: Array | None, count: int, eps: float
) -> None:
    _, out[1][...] = fastact.rms_norm_backward(
        grad, x=x, weight=weight, axis=last_axes(count), eps=eps, out=out[0]
    )


# Both normalise the last `count` axes.
forward = CustomOperator(
    "rms_norm(Tensor x, Tensor? weight, int count, float eps) -> Tensor",
    formula=lambda x, weight, count, eps: F.rms_norm(x, x.shape[-count:], weight, eps),
    allocate=contiguous_like,
    fill=lambda out, x, weight, count, eps: fastact.rms_norm(
        x, weight, axis=last_axes(count), eps=eps, out=out
    ),
)
backward = CustomOperator(
    "rms_norm_backward(Tensor grad, Tensor x, Tensor? weight, int count, float eps)"
    " -> (Tensor, Tensor)",
    formula=gradients_by_formula,
    allocate=lambda grad, x, weight, count, eps: (
        contiguous_like(x),
        x.new_empty(x.shape[-count:], dtype=working_dtype(x)),
    ),
    fill=fill_gradients,
)


def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weight, ctx.count, ctx.eps = inputs
    ctx.save_for_backward(x, weight)


def gradients(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, weight = ctx.saved_tensors
    grad_x, grad_weight = backward.in_backward(grad, x, weight, ctx.count, ctx.eps)
    return grad_x, None if weight is None else grad_weight, None, None


forward.set_gradient(save, gradients)


@script_as(F.rms_norm)
def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """torch.nn.functional.rms_norm, in one pass forward and one backward."""
    shape = tuple(normalized_shape)
    if not (
        isinstance(input, Tensor)
        and input.is_floating_point()
        and not input.is_nested
        and len(shape) > 0
        and input.shape[-len(shape) :] == shape
        and (weight is None or weight.shape == shape)
        and (weight is None or weight.dtype in (input.dtype, working_dtype(input)))
        and (eps is None or 0 <= eps < math.inf)
    ):
        return F.rms_norm(input, list(shape), weight, eps)
    eps = torch.finfo(working_dtype(input)).eps if eps is None else float(eps)
    result: Tensor = forward(input, weight, len(shape), eps)
    return result
