"""The softmax family and the losses."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._calls import losses
from .._calls import softmax as family
from ._autograd import Operation, as_tensor, run_or_own
from ._routing import is_plain, serves


def normalise(name: str, input: Tensor, dim: int) -> Tensor:
    calls = getattr(family, name)
    own_backward = getattr(torch, f"_{name}_backward_data")
    operation = Operation(
        partial(getattr(F, name), dim=dim),
        lambda x: calls.forward(x, dim, 1.0, None, None, None),
        lambda grad, y: (calls.backward(grad, y, dim, 1.0, None),),
        True,
        lambda grad, y: own_backward(grad, y, dim, y.dtype),
    )
    return run_or_own(True, operation, input)


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: torch.dtype | None = None
) -> Tensor:
    """torch.nn.functional.softmax."""
    if type(dim) is int and serves("softmax", input) and dtype in (None, input.dtype):
        return normalise("softmax", input, dim)
    return F.softmax(input, dim, _stacklevel + 1, dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: torch.dtype | None = None
) -> Tensor:
    """torch.nn.functional.log_softmax."""
    if type(dim) is int and serves("log_softmax", input) and dtype in (None, input.dtype):
        return normalise("log_softmax", input, dim)
    return F.log_softmax(input, dim, _stacklevel + 1, dtype)


def logsumexp(
    input: Tensor, dim: int | tuple[int, ...] | list[int], keepdim: bool = False
) -> Tensor:
    """torch.logsumexp."""
    axis = tuple(dim) if isinstance(dim, list) else dim
    if not serves("logsumexp", input) or axis in ((), None):
        return torch.logsumexp(input, dim, keepdim)
    operation = Operation(
        partial(torch.logsumexp, dim=dim, keepdim=keepdim),
        lambda x: family.logsumexp(x, axis, None, None, keepdim, None),
        lambda grad, x: (family.logsumexp_backward(grad, x, axis, None, None, None),),
    )
    return run_or_own(True, operation, input)


def serves_loss(name: str, input: Tensor, *constants: Tensor | None) -> bool:
    """fastact has no gradient for targets and weights, and does not follow autocast."""
    return (
        serves(name, input)
        and all(t is None or (is_plain(t) and not t.requires_grad) for t in constants)
        and not torch.is_autocast_enabled("cpu")
    )


def loss(
    own: Callable[..., Tensor], call: Callable[..., Any], spread: int | None, *inputs: Any
) -> Tensor:
    """`call` takes the arrays, with_grad and upstream. `spread` is the axis that a loss covers."""

    def backward(grad: Any, *arrays: Any) -> tuple[Any, ...]:
        upstream = as_tensor(grad, inputs[0].dtype)
        if grad.ndim == 0:
            gradient = call(*arrays, with_grad=True, upstream=upstream.item())[1]
        else:
            gradient = call(*arrays, with_grad=True)[1]
            as_tensor(gradient, upstream.dtype).mul_(
                upstream if spread is None else upstream.unsqueeze(spread)
            )
        return gradient, *[None] * (len(arrays) - 1)

    return run_or_own(True, Operation(own, partial(call, with_grad=False), backward), *inputs)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """torch.nn.functional.cross_entropy: the classes lie along axis 1."""

    def own(input: Tensor, target: Tensor, weight: Tensor | None) -> Tensor:
        return F.cross_entropy(
            input, target, weight, size_average, ignore_index, reduce, reduction, label_smoothing
        )

    if (size_average, reduce) != (None, None) or not serves_loss(
        "cross_entropy", input, target, weight
    ):
        return own(input, target, weight)
    if target.dtype not in (torch.int64, input.dtype):
        return own(input, target, weight)
    axis = min(1, input.dim() - 1)

    def call(logits: Any, target: Any, weight: Any, **gradient: Any) -> Any:
        return losses.cross_entropy(
            logits,
            target,
            axis,
            weight,
            ignore_index,
            label_smoothing,
            reduction,
            out=None,
            **gradient,
        )

    # NumPy cannot convert the record that stands in for bfloat16, and class weights are few.
    widened = weight.float() if weight is not None and weight.dtype is torch.bfloat16 else weight
    return loss(lambda x, t, _: own(x, t, weight), call, axis, input, target, widened)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """torch.nn.functional.binary_cross_entropy_with_logits."""

    def own(
        input: Tensor, target: Tensor, weight: Tensor | None, pos_weight: Tensor | None
    ) -> Tensor:
        return F.binary_cross_entropy_with_logits(
            input, target, weight, size_average, reduce, reduction, pos_weight
        )

    inputs = input, target, weight, pos_weight
    served = (size_average, reduce) == (None, None) and serves_loss("binary_cross_entropy", *inputs)
    if not served or target.dtype is not input.dtype:
        return own(*inputs)
    return loss(
        own, partial(losses.binary_cross_entropy, reduction=reduction, out=None), None, *inputs
    )
