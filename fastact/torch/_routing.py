"""Which calls fastact takes from PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.autograd import forward_ad

FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)

# The elements from which fastact's kernels win back the 15 µs that autograd costs from Python.
# Where memory is the limit, only huge results do: NumPy gets their pages faster.
USUAL_SIZE = 250_000
WORTH_FROM = {
    name: size
    for size, names in {
        16_000: "gelu gelu_tanh geglu geglu_tanh logsumexp mish softsign",
        50_000: "binary_cross_entropy celu elu log_sigmoid prelu selu softplus",
        2_000_000: "glu reglu sigmoid",
        10_000_000: "hardsigmoid hardswish hardtanh leaky_relu relu relu6",
    }.items()
    for name in names.split()
}

_always = False


@contextmanager
def always_fastact() -> Iterator[None]:
    """In this block, in all threads, small tensors go to fastact too: for tests, or accuracy."""
    global _always
    before, _always = _always, True
    try:
        yield
    finally:
        _always = before


def is_plain(tensor: Any) -> bool:
    """Whether NumPy can view it."""
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.is_neg())
    )


def serves(name: str, tensor: Any, *alike: Any) -> bool:
    """Compilers, tracers and other modes of differentiation must see PyTorch's own operations."""
    return (
        not torch.compiler.is_compiling()
        and isinstance(tensor, torch.Tensor)
        and not torch._C._is_tracing()
        and (tensor.numel() >= WORTH_FROM.get(name, USUAL_SIZE) or _always)
        and tensor.dtype in FLOATS
        and is_plain(tensor)
        and all(is_plain(other) and other.dtype is tensor.dtype for other in alike)
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._len_torch_dispatch_stack()
        and forward_ad._current_level < 0
    )


def may_overwrite(tensor: torch.Tensor) -> bool:
    """If not, PyTorch decides: it must refuse a leaf, and some views, before they are written."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return not (tensor.is_leaf or tensor._is_view())
    return torch.is_inference_mode_enabled() or not tensor.is_inference()
