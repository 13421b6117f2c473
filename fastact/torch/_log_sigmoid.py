"""The kernels of log-sigmoid, whose forward pass hands its backward pass a buffer.

PyTorch fills that with exp(-|x|). fastact has no use for it, and hands over one NaN, expanded to
the same shape. Where PyTorch's backward pass runs after all, the buffer is computed for it first.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

import fastact

from ._forms import original, with_out
from ._kernel import Kernel
from ._results import Layout, SameShape

value = SameShape(lambda out, x: fastact.log_sigmoid(x, out=out), Layout.CONTIGUOUS)
slope = SameShape(
    lambda out, grad, x: fastact.log_sigmoid_backward(grad, x=x, out=out), Layout.PRESERVED
)


@lru_cache(maxsize=64)
def placeholder(shape: torch.Size, dtype: torch.dtype) -> Tensor:
    with torch.inference_mode(False):  # a later call may have to save it
        return torch.full((), math.nan, dtype=dtype, device="cpu").expand(shape)


def forward(x: Tensor) -> tuple[Tensor, Tensor] | None:
    y = value(x)
    return None if y is None else (y, placeholder(x.shape, x.dtype))


def backward(grad: Tensor, x: Tensor, buffer: Tensor, out: Tensor | None = None) -> Tensor | None:
    return slope(grad, x, out=out)


def with_true_buffer(pytorchs: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def call(grad: Tensor, x: Tensor, buffer: Tensor, **out: Tensor) -> Tensor:
        if buffer.numel() and math.isnan(buffer[(0,) * buffer.ndim]):
            buffer = x.abs().neg_().exp_()
        return pytorchs(grad, x, buffer, **out)

    return call


def forward_with_out(pytorchs: Callable[..., Any]) -> Callable[..., Any]:
    def write(x: Tensor, *, output: Tensor, buffer: Tensor) -> tuple[Tensor, Tensor] | None:
        y = value(x, out=output)
        if y is None:
            return None
        if y is output:
            return output, buffer.resize_(x.shape).fill_(math.nan)
        pytorchs(x, output=output, buffer=buffer)
        return output.copy_(y), buffer

    return write


def kernels() -> dict[str, Kernel]:
    forward_out = original("log_sigmoid_forward.output")
    backward_new = with_true_buffer(original("log_sigmoid_backward"))
    backward_out = with_true_buffer(original("log_sigmoid_backward.grad_input"))
    return {
        "log_sigmoid_forward": Kernel(forward, original("log_sigmoid_forward")),
        "log_sigmoid_forward.output": Kernel(forward_with_out(forward_out), forward_out),
        "log_sigmoid_backward": Kernel(backward, backward_new),
        "log_sigmoid_backward.grad_input": Kernel(with_out(backward, backward_out), backward_out),
    }


def kernels_after_disable() -> dict[str, Kernel]:
    """Graphs that were recorded on fastact may still be run backward."""
    if placeholder.cache_info().currsize == 0:
        return {}
    form = "log_sigmoid_backward"
    return {form: Kernel(with_true_buffer(original(form)), original(form))}
