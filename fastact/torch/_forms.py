"""An operator's forms: with a new result, in place, and with `out=`. Each has its own kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._kernel import Kernel

Compute = Callable[..., Tensor | None]


def original(form: str) -> Callable[..., Any]:
    """The CPU kernel that PyTorch has now for a form such as "gelu.out"."""
    kernel = torch.library.get_kernel(f"aten::{form}", "CPU")
    return partial(kernel.call_boxed, torch.DispatchKeySet(torch.DispatchKey.CPU))


def in_place(compute: Compute) -> Compute:
    def overwrite(x: Tensor, *arguments: Any, **options: Any) -> Tensor | None:
        return x if compute(x, *arguments, out=x, **options) is x else None

    return overwrite


def with_out(compute: Compute, pytorchs: Callable[..., Any]) -> Compute:
    def write(*arguments: Any, **options: Any) -> Any:
        keyword, out = options.popitem()  # it comes last, under several names
        result = compute(*arguments, out=out, **options)
        if result is None or result is out:
            return result
        # An `out` that needs resizing or a cast, or that overlaps: PyTorch prepares or refuses it.
        pytorchs(*arguments, **options, **{keyword: out})
        return out.copy_(result)

    return write


def kernels_of(name: str, compute: Compute) -> dict[str, Kernel]:
    kernels = {name: Kernel(compute, original(name))}
    if hasattr(torch.ops.aten, f"{name}_"):
        kernels[f"{name}_"] = Kernel(in_place(compute), original(f"{name}_"))
    for overload in {"out", "grad_input"}.intersection(getattr(torch.ops.aten, name).overloads()):
        pytorchs = original(f"{name}.{overload}")
        kernels[f"{name}.{overload}"] = Kernel(with_out(compute, pytorchs), pytorchs)
    return kernels
