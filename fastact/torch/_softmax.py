"""The softmax family on tensors: with a temperature, a bias and a mask in the same pass."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import fastact

from ._custom import CustomOperator, contiguous_like, script_as, working_dtype
from ._operators import axes_of


def normaliser(
    name: str, masked: float, gradient: Callable[[Tensor, Tensor, int], Tensor]
) -> CustomOperator:
    """`masked` is the result at an entry that is left out."""
    function, function_backward = getattr(fastact, name), getattr(fastact, f"{name}_backward")

    def formula(
        x: Tensor, dim: int, temperature: float, bias: Tensor | None, where: Tensor | None
    ) -> Tensor:
        scores = x.to(working_dtype(x)) / temperature
        scores = scores if bias is None else scores + bias
        scores = scores if where is None else scores.where(where, -math.inf)
        left_out = scores.isneginf()
        empty = left_out.all(dim, keepdim=True)
        result: Tensor = getattr(torch, name)(scores.masked_fill(empty, 0), dim)
        return result.masked_fill(left_out, masked).to(x.dtype)

    forward = CustomOperator(
        f"{name}(Tensor x, int dim, float temperature, Tensor? bias, Tensor? where) -> Tensor",
        formula=formula,
        allocate=contiguous_like,
        fill=lambda out, x, dim, temperature, bias, where: function(
            x, dim, temperature=temperature, bias=bias, where=where, out=out
        ),
    )
    backward = CustomOperator(
        f"{name}_backward(Tensor grad, Tensor y, int dim, float temperature) -> Tensor",
        formula=lambda grad, y, dim, temperature: (
            gradient(grad.masked_fill(y == masked, 0), y, dim) / temperature
        ),
        allocate=contiguous_like,
        fill=lambda out, grad, y, dim, temperature: function_backward(
            grad, y=y, axis=dim, temperature=temperature, out=out
        ),
    )

    def save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        _, ctx.dim, ctx.temperature, _, _ = inputs
        ctx.save_for_backward(output)

    def gradients(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (y,), (of_x, _, _, of_bias, _) = ctx.saved_tensors, ctx.needs_input_grad
        grad_x = backward.in_backward(grad, y, ctx.dim, ctx.temperature) if of_x else None
        # Autograd sums this one over the axes along which the bias was broadcast.
        grad_bias = backward.in_backward(grad, y, ctx.dim, 1.0) if of_bias else None
        return grad_x, None, None, grad_bias, None

    forward.set_gradient(save, gradients)
    return forward


fused_softmax = normaliser(
    "softmax", 0.0, lambda grad, y, dim: y * (grad - (grad * y).sum(dim, keepdim=True))
)
fused_log_softmax = normaliser(
    "log_softmax", -math.inf, lambda grad, y, dim: grad - y.exp() * grad.sum(dim, keepdim=True)
)


def normalise(
    operator: CustomOperator,
    x: Tensor,
    dim: int | None,
    temperature: float | Tensor,
    bias: Tensor | None,
    where: Tensor | None,
) -> Tensor:
    if dim is None:
        raise TypeError("dim is required with temperature=, bias= or where=")
    if not -x.ndim <= dim < x.ndim:
        raise IndexError(f"dim {dim} is out of range for a tensor of {x.ndim} dimensions")
    if not x.is_floating_point():
        raise TypeError(f"input must be of floating point, not {x.dtype}")
    if bias is not None and not bias.is_floating_point():
        raise TypeError(f"bias must be of floating point, not {bias.dtype}: pass a mask as where=")
    if where is not None and where.dtype != torch.bool:
        raise TypeError(
            f"where must be boolean, not {where.dtype}: use .bool(), or add it as bias="
        )
    for name, operand in ("bias", bias), ("where", where):
        if operand is not None and not broadcasts(operand.shape, x.shape):
            raise ValueError(f"{name} of {operand.shape} does not broadcast to input of {x.shape}")
    if isinstance(temperature, Tensor):  # it may be learnt
        x, temperature = (x / temperature).to(x.dtype), 1.0
    if not 0 < temperature < math.inf:
        raise ValueError(f"temperature must be finite and above 0, not {temperature}")
    if bias is not None and bias.dtype != x.dtype:
        bias = bias.to(working_dtype(x))
    result: Tensor = operator(x, dim, float(temperature), bias, where)
    return result


def broadcasts(shape: Sequence[int], to: Sequence[int]) -> bool:
    pairs = zip(reversed(shape), reversed(to), strict=False)
    return len(shape) <= len(to) and all(n == 1 or n == length for n, length in pairs)


@script_as(F.softmax)
def softmax(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: torch.dtype | None = None,
    *,
    temperature: float | Tensor | None = None,
    bias: Tensor | None = None,
    where: Tensor | None = None,
) -> Tensor:
    """torch.nn.functional.softmax of `input / temperature + bias`, over the entries in `where`.

    The other entries give 0, and so does a row that has none left.
    """
    if temperature is None and bias is None and where is None:
        return F.softmax(input, dim, _stacklevel + 1, dtype)
    x = input if dtype is None else input.to(dtype)
    return normalise(fused_softmax, x, dim, 1 if temperature is None else temperature, bias, where)


@script_as(F.log_softmax)
def log_softmax(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: int = 3,
    dtype: torch.dtype | None = None,
    *,
    temperature: float | Tensor | None = None,
    bias: Tensor | None = None,
    where: Tensor | None = None,
) -> Tensor:
    """The logarithm of `softmax`, with the same arguments."""
    if temperature is None and bias is None and where is None:
        return F.log_softmax(input, dim, _stacklevel + 1, dtype)
    x = input if dtype is None else input.to(dtype)
    temperature = 1 if temperature is None else temperature
    return normalise(fused_log_softmax, x, dim, temperature, bias, where)


# Both take the reduced axes as kept, with length 1.
fused_logsumexp = CustomOperator(
    "logsumexp(Tensor x, int[] dims) -> Tensor",
    formula=lambda x, dims: torch.logsumexp(x, dims, keepdim=True),
    allocate=lambda x, dims: x.new_empty([1 if k in dims else n for k, n in enumerate(x.shape)]),
    fill=lambda out, x, dims: fastact.logsumexp(x, tuple(dims), keepdims=True, out=out),
)
fused_logsumexp_backward = CustomOperator(
    "logsumexp_backward(Tensor x, int[] dims, Tensor grad) -> Tensor",
    formula=lambda x, dims, grad: grad * (x - torch.logsumexp(x, dims, keepdim=True)).exp(),
    allocate=lambda x, dims, grad: torch.empty_like(x),
    fill=lambda out, x, dims, grad: fastact.logsumexp_backward(
        grad, x=x, axis=tuple(dims), out=out
    ),
)


def save_logsumexp(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, ctx.dims = inputs
    ctx.save_for_backward(x)


fused_logsumexp.set_gradient(
    save_logsumexp,
    lambda ctx, grad: (
        fused_logsumexp_backward.in_backward(*ctx.saved_tensors, ctx.dims, grad),
        None,
    ),
)


def logsumexp(input: Tensor, dim: int | Sequence[int], keepdim: bool = False) -> Tensor:
    """torch.logsumexp, with a backward pass that makes no temporaries."""
    is_float = isinstance(input, Tensor) and input.is_floating_point()
    dims = list(dim) if isinstance(dim, Sequence) else [dim]
    if not is_float or (axes := axes_of(dims, input.ndim)) is None:
        return torch.logsumexp(input, dims, keepdim)
    result: Tensor = fused_logsumexp(input, list(axes))
    return result if keepdim else result.squeeze(axes)
