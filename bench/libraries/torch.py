"""PyTorch's own kernels, without autograd, both with and without a preallocated output."""

from types import SimpleNamespace

import numpy as np
import torch

from cases import GATED_UNITS
from reference.twins import FROM_Y, SELU_ALPHA, SELU_SCALE
from timing import as_written

aten, nn = torch.ops.aten, torch._C._nn


def as_tensor(array):
    if not isinstance(array, np.ndarray):
        return tuple(map(as_tensor, array)) if isinstance(array, tuple) else array
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def as_tensors(arrays):
    return SimpleNamespace(**{name: as_tensor(array) for name, array in vars(arrays).items()})


def given(function, *more, **options):
    """function(*operands, *more, **options), as the forms call it."""
    return function, more, options


FORWARD = {
    "relu": given(torch.clamp_min, 0),
    "relu6": given(nn.hardtanh, 0, 6),
    "leaky_relu": given(nn.leaky_relu, 0.01),
    "elu": given(nn.elu),
    "celu": given(nn.elu),
    "selu": given(nn.elu, SELU_ALPHA, SELU_SCALE),
    "sigmoid": given(torch.sigmoid),
    "log_sigmoid": given(nn.log_sigmoid),
    "tanh": given(torch.tanh),
    "softsign": given(lambda x, **out: torch.div(x, x.abs().add_(1), **out)),
    "hardsigmoid": given(nn.hardsigmoid),
    "softplus": given(nn.softplus),
    "hardtanh": given(nn.hardtanh),
    "gelu": given(nn.gelu),
    "gelu_tanh": given(nn.gelu, approximate="tanh"),
    "silu": given(nn.silu),
    "mish": given(nn.mish),
    "hardswish": given(nn.hardswish),
}
BACKWARD = {
    "relu": given(aten.threshold_backward, 0),
    "relu6": given(aten.hardtanh_backward, 0, 6),
    "leaky_relu": given(aten.leaky_relu_backward, 0.01, False),
    "sigmoid": given(aten.sigmoid_backward),
    "tanh": given(aten.tanh_backward),
    "hardsigmoid": given(aten.hardsigmoid_backward),
    "softplus": given(aten.softplus_backward, 1, 20),
    "hardtanh": given(aten.hardtanh_backward, -1, 1),
    "gelu": given(aten.gelu_backward),
    "gelu_tanh": given(aten.gelu_backward, approximate="tanh"),
    "silu": given(aten.silu_backward),
    "mish": given(aten.mish_backward),
    "hardswish": given(aten.hardswish_backward),
}


def forward(name, x, **out):
    function, more, options = FORWARD[name]
    return as_written(function, x, *more, **options, **out)


def backward(name, grad, x, out=None):
    if name == "softsign":
        return lambda: torch.div(grad, x.abs().add_(1).square_(), out=out)
    if name in ("elu", "celu", "selu"):
        scales = (SELU_ALPHA, SELU_SCALE) if name == "selu" else (1, 1)
        function, arguments, options = aten.elu_backward, (grad, *scales, 1, True, x), {}
    elif name == "log_sigmoid":
        saved = aten.log_sigmoid_forward(x)[1]
        function, arguments, options = aten.log_sigmoid_backward, (grad, x, saved), {}
    else:
        function, more, options = BACKWARD[name]
        arguments = (grad, x, *more)
    if out is None or not hasattr(function, "grad_input"):
        return as_written(function.default._op, *arguments, **options)
    return as_written(function.grad_input._op, *arguments, **options, grad_input=out)


def activation(case, t, out):
    if case.backward:
        return backward(case.function, t.grad, t.x, out)
    if case.bias:
        finish = forward(case.function, t.out, out=t.out)
        return lambda: (torch.add(t.x, t.bias, out=t.out), finish())[1]
    return forward(case.function, t.x, **({} if out is None else {"out": out}))


def gated(case, t, out):
    name = GATED_UNITS[case.function]
    if case.function == "glu" and out is None:
        return (
            as_written(aten.glu_backward, t.grad, t.base, -1)
            if case.backward
            else as_written(nn.glu, t.base)
        )
    opening = forward(name, t.x, out=t.out)
    if not case.backward:
        return lambda: opening().mul_(t.value)
    slope = backward(name, t.outs[0], t.out if name in FROM_Y else t.x, t.outs[0])

    def both():
        torch.mul(opening(), t.grad, out=t.outs[1])
        torch.mul(t.grad, t.value, out=t.outs[0])
        return slope(), t.outs[1]

    return both


def rows(case, t, out):
    options = {} if out is None else {"out": out}
    if case.name == "logsumexp":
        return lambda: torch.logsumexp(t.x if t.bias is None else t.x + t.bias, case.axis)
    if case.name == "logsumexp_backward":
        return lambda: torch.softmax(t.x, case.axis, **options).mul_(t.grad.unsqueeze(case.axis))
    if case.backward:
        function = getattr(torch, f"_{case.function}_backward_data")
        if case.function == "softmax" and options:
            options = {"grad_input": out}
        return as_written(function, t.grad, t.x, case.axis, t.x.dtype, **options)
    function = getattr(torch, case.function)
    if case.causal:
        mask = torch.where(t.where, 0, -torch.inf)
        prepare = as_written(torch.add, mask, t.x, alpha=1 / case.temperature, out=t.out)
    elif case.temperature != 1:
        prepare = as_written(torch.mul, t.x, 1 / case.temperature, out=t.out)
    else:
        return as_written(function, t.x, case.axis, **options)
    return lambda: function(prepare(), case.axis, **options)


def cross_entropy(case, t, out):
    labels = t.target.reshape(-1)
    column, step = labels[:, None], torch.full((len(labels), 1), -1.0, dtype=t.x.dtype)

    def run():
        log_p = torch.log_softmax(t.x, -1, **({} if out is None else {"out": out})).flatten(0, -2)
        loss = nn.nll_loss(log_p, labels, None, 1)  # the mean
        if not case.backward:
            return loss
        return loss, log_p.exp_().scatter_add_(1, column, step).mul_(1 / len(labels))

    return run


def binary_cross_entropy(case, t, out):
    loss = as_written(torch.binary_cross_entropy_with_logits, t.x, t.target, None, None, 1)
    if not case.backward:
        return loss
    return lambda: (loss(), torch.sigmoid(t.x, out=out).sub_(t.target).mul_(1 / t.x.numel()))


def prelu(case, t, out):
    if not case.backward:
        return as_written(torch.prelu, t.x, t.weight)

    def run():
        grad_x, terms = aten._prelu_kernel_backward(t.grad, t.x, t.weight[None])
        return grad_x, terms.sum(0)

    return run


def forms(case, a, threads):
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    t = as_tensors(a)
    family = {
        "cross_entropy": cross_entropy,
        "binary_cross_entropy": binary_cross_entropy,
        "prelu": prelu,
    }
    family |= dict.fromkeys(FORWARD, activation) | dict.fromkeys(GATED_UNITS, gated)
    # A new result would follow the input's order, and so skip the work of a mixed order.
    may_allocate = case.output != "in place" and case.layout != "mixed order"
    for out in [t.out] * (case.output != "new") + [None] * may_allocate:
        yield family.get(case.function, rows)(case, t, out)
    if case.name == "relu" and not case.bias and case.layout != "mixed order":
        yield as_written(torch.relu_ if case.output == "in place" else torch.relu, t.x)
