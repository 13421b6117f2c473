"""Makes a custom operator, `torch.ops.fastact.*`, of a fused call that PyTorch lacks.

Each has a formula in PyTorch's own operations beside its kernel. That serves other devices,
`torch.func`, and derivatives beyond the first.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ._kernel import Kernel
from ._tensors import as_array, is_pytorch_supported, serves

Function = TypeVar("Function", bound=Callable[..., Any])

library = torch.library.Library("fastact", "DEF")


def contiguous_like(tensor: Tensor, *others: Any) -> Tensor:
    return torch.empty_like(tensor, memory_format=torch.contiguous_format)


def working_dtype(tensor: Tensor) -> torch.dtype:
    return torch.float64 if tensor.dtype == torch.float64 else torch.float32


def script_as(pytorchs: Callable[..., Any]) -> Callable[[Function], Function]:
    """Makes TorchScript compile PyTorch's function in the place of the decorated one."""

    def decorate(function: Function) -> Function:
        vars(function)["__prepare_scriptable__"] = lambda: pytorchs
        return function

    return decorate


def is_plain(tensor: Tensor) -> bool:
    """Subclasses and dual numbers have no rule for a custom operator. Export fakes its tensors."""
    return (
        (type(tensor) in (Tensor, torch.nn.Parameter) or torch.compiler.is_exporting())
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and not tensor.is_nested
        and forward_ad.unpack_dual(tensor).tangent is None
    )


def needs_standard_operators() -> bool:
    """Traces and ONNX models are run where there is no fastact."""
    return torch.jit.is_tracing() or (  # type: ignore[attr-defined, no-untyped-call]
        torch.compiler.is_exporting() and torch.onnx.is_in_onnx_export()
    )


class CustomOperator:
    """A custom operator. `allocate` makes its results, and `fill(out, *arguments)` gets arrays."""

    def __init__(
        self,
        schema: str,
        formula: Callable[..., Any],
        allocate: Callable[..., Any],
        fill: Callable[..., Any],
    ) -> None:
        name = library.define(schema, tags=torch.Tag.pt2_compliant_tag)
        self.operator = getattr(torch.ops.fastact, name).default
        self.formula, self.allocate, self.fill = formula, allocate, fill
        kernel = Kernel(self.compute, self.by_formula)
        for key, function in {
            "CPU": kernel if is_pytorch_supported() else self.by_formula,
            "CompositeExplicitAutograd": self.by_formula,
            "FuncTorchDynamicLayerFrontMode": formula,
        }.items():
            library.impl(name, function, key)
        torch.library.register_fake(self.operator, allocate, lib=library)

    def compute(self, *arguments: Any) -> Any:
        if not serves(arguments[0]):
            return None
        results = self.allocate(*arguments)
        out = tuple(map(as_array, results)) if type(results) is tuple else as_array(results)
        self.fill(out, *[as_array(a) if isinstance(a, Tensor) else a for a in arguments])
        return results

    def by_formula(self, *arguments: Any) -> Any:
        """With the strides that `allocate` has promised the compiler."""
        results, values = self.allocate(*arguments), self.formula(*arguments)
        if type(results) is tuple:
            return tuple(map(Tensor.copy_, results, values))
        return results.copy_(values)

    def set_gradient(self, save: Callable[..., None], backward: Callable[..., Any]) -> None:
        torch.library.register_autograd(self.operator, backward, setup_context=save, lib=library)

    def set_gradient_from_inputs(self, backward: "CustomOperator") -> None:
        """For an operator that takes only tensors, which `backward` takes after the gradient."""
        self.set_gradient(
            lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
            lambda ctx, grad: backward.in_backward(grad, *ctx.saved_tensors),
        )

    def __call__(self, *arguments: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, Tensor) and not is_plain(argument):
                return self.formula(*arguments)
        return (self.formula if needs_standard_operators() else self.operator)(*arguments)

    def in_backward(self, *arguments: Any) -> Any:
        """With create_graph=True, gradients are enabled, and the result must be differentiable."""
        return (self.formula if torch.is_grad_enabled() else self)(*arguments)
