"""PyTorch's operators in terms of fastact's functions, with the arguments that ATen gives them.

Each returns None to leave a call to PyTorch: options that fastact lacks, and bad arguments, which
so get PyTorch's errors. The choice never depends on a tensor's size or values.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor

import fastact

from .._typing import Array
from ._results import Layout, SameShape, result_of_shape
from ._tensors import as_array, serves

by_rows = partial(SameShape, layout=Layout.CONTIGUOUS)

SELU = (1.6732632423543772, 1.0507009873554805, 1)  # alpha, scale and input_scale


def is_moderate(parameter: float) -> bool:
    """Whether it is real and above 0, also as a float32."""
    return type(parameter) is not complex and 1e-30 < parameter < 1e30


@SameShape
def gelu(out: Array, x: Array, approximate: str = "none") -> Any:
    if approximate == "none":
        return fastact.gelu(x, out=out)
    return fastact.gelu_tanh(x, out=out) if approximate == "tanh" else None


@SameShape
def gelu_backward(out: Array, grad: Array, x: Array, approximate: str = "none") -> Any:
    if approximate == "none":
        return fastact.gelu_backward(grad, x=x, out=out)
    return fastact.gelu_tanh_backward(grad, x=x, out=out) if approximate == "tanh" else None


def is_celu(alpha: float, scale: float, input_scale: float) -> bool:
    """The backward pass of torch.celu takes the reciprocal of alpha as a float32."""
    return scale == 1 and abs(alpha * input_scale - 1) < 1e-7


@SameShape
def elu(out: Array, x: Array, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Any:
    """torch.celu and torch.selu call this operator too."""
    if not is_moderate(alpha):
        return None
    if scale == input_scale == 1:
        return fastact.elu(x, float(alpha), out=out)
    if (alpha, scale, input_scale) == SELU:
        return fastact.selu(x, out=out)
    return fastact.celu(x, float(alpha), out=out) if is_celu(alpha, scale, input_scale) else None


@SameShape
def elu_backward(
    out: Array,
    grad: Array,
    alpha: float,
    scale: float,
    input_scale: float,
    is_result: bool,
    saved: Array,
) -> Any:
    x, y = (None, saved) if is_result else (saved, None)
    if not is_moderate(alpha):
        return None
    if scale == input_scale == 1:
        return fastact.elu_backward(grad, x=x, y=y, alpha=float(alpha), out=out)
    if (alpha, scale, input_scale) == SELU:
        return fastact.selu_backward(grad, x=x, y=y, out=out)
    if is_celu(alpha, scale, input_scale):
        return fastact.celu_backward(grad, x=x, y=y, alpha=float(alpha), out=out)
    return None


def is_softplus(beta: float, threshold: float) -> bool:
    """A threshold of 20 or more only guards against overflow, which fastact does not need."""
    return is_moderate(beta) and type(threshold) is not complex and threshold >= 20


@SameShape
def softplus(out: Array, x: Array, beta: float = 1, threshold: float = 20) -> Any:
    return fastact.softplus(x, float(beta), out=out) if is_softplus(beta, threshold) else None


@SameShape
def softplus_backward(out: Array, grad: Array, x: Array, beta: float, threshold: float) -> Any:
    if not is_softplus(beta, threshold):
        return None
    return fastact.softplus_backward(grad, x=x, beta=float(beta), out=out)


def normaliser(function: Callable[..., Any]) -> SameShape:
    def normalise(out: Array, x: Array, dim: int, half_to_float: bool) -> Any:
        if half_to_float or not -x.ndim <= dim < x.ndim:
            return None
        return function(x, dim, out=out)

    return by_rows(normalise)


@by_rows
def safe_softmax(out: Array, x: Array, dim: int, dtype: Any = None) -> Any:
    """Unfused attention's softmax, in which a row of -inf gives zeros, as it does in fastact."""
    return fastact.softmax(x, dim, out=out) if dtype is None and -x.ndim <= dim < x.ndim else None


def axes_of(dims: list[int], ndim: int) -> tuple[int, ...] | None:
    """None unless they are one or more different axes."""
    axes = {dim % ndim for dim in dims if -ndim <= dim < ndim}
    return tuple(axes) if len(axes) == len(dims) > 0 else None


def logsumexp(
    x: Tensor, dims: list[int], keepdim: bool = False, *, out: Tensor | None = None
) -> Tensor | None:
    if not serves(x) or (axes := axes_of(dims, x.ndim)) is None:
        return None
    shape = [1 if k in axes else n for k, n in enumerate(x.shape) if keepdim or k not in axes]
    result = result_of_shape(shape, x, out, Layout.CONTIGUOUS)
    fastact.logsumexp(as_array(x), axes, keepdims=keepdim, out=as_array(result))
    return result


# By ATen's names. A call returns `out` if it could write there, and otherwise a new tensor.
COMPUTE: dict[str, Callable[..., Tensor | None]] = {
    "gelu": gelu,
    "gelu_backward": gelu_backward,
    "silu": SameShape(lambda out, x: fastact.silu(x, out=out)),
    "silu_backward": SameShape(lambda out, grad, x: fastact.silu_backward(grad, x=x, out=out)),
    "mish": SameShape(lambda out, x: fastact.mish(x, out=out)),
    "mish_backward": SameShape(lambda out, grad, x: fastact.mish_backward(grad, x=x, out=out)),
    "elu": elu,
    "elu_backward": elu_backward,
    "softplus": softplus,
    "softplus_backward": softplus_backward,
    "sigmoid": SameShape(lambda out, x: fastact.sigmoid(x, out=out)),
    "tanh": SameShape(lambda out, x: fastact.tanh(x, out=out)),
    "_softmax": normaliser(fastact.softmax),
    "_safe_softmax": safe_softmax,
    "_log_softmax": normaliser(fastact.log_softmax),
    "logsumexp": logsumexp,
}
