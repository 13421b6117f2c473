"""One autograd function for all operations, on NumPy views of the tensors."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

# NumPy has no bfloat16. The engine takes this record for it, so ml_dtypes is not needed.
BFLOAT16 = np.dtype([("fastact.bfloat16", np.uint16)])


def as_array(tensor: Tensor | None) -> Any:
    if tensor is None:
        return None
    if tensor.dtype is torch.bfloat16:
        return tensor.detach().view(torch.int16).numpy().view(BFLOAT16)
    return tensor.numpy(force=True)  # detaches; copies only tensors that are never served


def as_tensor(result: Any, dtype: torch.dtype) -> Tensor:
    """Only 16-bit losses and weight gradients, which arrive as float32, are converted."""
    array = np.asarray(result)
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    tensor = torch.from_numpy(array)
    return tensor if tensor.dtype is dtype else tensor.to(dtype)


class Operation(NamedTuple):
    own: Callable[..., Tensor]  # PyTorch's form, from the input tensors
    forward: Callable[..., Any]  # from the input arrays; in place, it also gets out=
    backward: Callable[..., tuple[Any, ...]]  # from grad and the saved arrays
    from_output: bool = False  # the output is saved, and not the inputs
    own_backward: Callable[[Tensor, Tensor], Tensor] | None = None  # from grad and the output
    in_place: bool = False


def compute(operation: Operation, inputs: tuple[Any, ...]) -> Tensor:
    arrays = [*map(as_array, inputs)]
    if not operation.in_place:
        return as_tensor(operation.forward(*arrays), inputs[0].dtype)
    operation.forward(*arrays, out=arrays[0])
    overwritten: Tensor = inputs[0]
    torch.autograd.graph.increment_version(overwritten)
    return overwritten


class Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operation: Operation, *inputs: Any) -> Tensor:
        result = compute(operation, inputs)
        if operation.in_place:
            ctx.mark_dirty(result)
        ctx.operation, ctx.dtype = operation, result.dtype
        ctx.save_for_backward(*((result,) if operation.from_output else inputs))
        return result

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad,), operation, saved = grads, ctx.operation, ctx.saved_tensors
        if torch.is_grad_enabled() or not torch._C._has_storage(grad):  # the latter under vmap
            return None, *own_gradients(operation, grad, saved, ctx.needs_input_grad[1:])
        gradients = operation.backward(as_array(grad), *map(as_array, saved))
        return None, *(g if g is None else as_tensor(g, ctx.dtype) for g in gradients)


def own_gradients(
    operation: Operation, grad: Tensor, saved: tuple[Tensor, ...], needed: tuple[bool, ...]
) -> list[Tensor | None]:
    """Gradients from PyTorch's own operations, which can be differentiated again."""
    if operation.own_backward:
        return [operation.own_backward(grad, *saved)]
    if operation.from_output:
        raise RuntimeError(
            "fastact.torch has no second or batched derivative of this in-place activation: "
            "pass inplace=False"
        )
    create_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # Aliases, so that a tensor passed twice is not counted twice.
        inputs = [t.view_as(t) if need else t for t, need in zip(saved, needed, strict=True)]
        wanted = [t for t, need in zip(inputs, needed, strict=True) if need]
        found = iter(
            torch.autograd.grad(operation.own(*inputs), wanted, grad, create_graph=create_graph)
        )
    return [next(found) if need else None for need in needed]


def run(operation: Operation, *inputs: Any) -> Tensor | None:
    """None if fastact refuses the arguments: PyTorch then takes them, or gives its own error."""
    try:
        if torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in inputs):
            result: Tensor = Differentiable.apply(operation, *inputs)  # type: ignore[no-untyped-call]
            return result
        return compute(operation, inputs)
    except (TypeError, ValueError):
        return None


def run_or_own(served: bool, operation: Operation, *inputs: Any) -> Tensor:
    result = run(operation, *inputs) if served else None
    return operation.own(*inputs) if result is None else result
