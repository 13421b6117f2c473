"""The activations and gated units in PyTorch's operators."""

import torch

from twins.activations import FROM_Y, SELU_ALPHA, SELU_SCALE

aten, nn = torch.ops.aten, torch._C._nn


def _silu(x, beta=1, out=None):
    return nn.silu(x, out=out) if beta == 1 else torch.mul(x, beta, out=out).sigmoid_().mul_(x)


FORWARD = {
    "relu": lambda x, out=None: torch.clamp_min(x, 0, out=out),
    "relu6": lambda x, out=None: nn.hardtanh(x, 0, 6, out=out),
    "leaky_relu": lambda x, negative_slope=0.01, out=None: nn.leaky_relu(
        x, negative_slope, out=out
    ),
    "elu": lambda x, alpha=1, out=None: nn.elu(x, alpha, out=out),
    "celu": lambda x, alpha=1, out=None: nn.elu(x, alpha, 1, 1 / alpha, out=out),
    "selu": lambda x, out=None: nn.elu(x, SELU_ALPHA, SELU_SCALE, out=out),
    "sigmoid": lambda x, out=None: torch.sigmoid(x, out=out),
    "log_sigmoid": lambda x, out=None: nn.log_sigmoid(x, out=out),
    "tanh": lambda x, out=None: torch.tanh(x, out=out),
    "softsign": lambda x, out=None: torch.div(x, x.abs().add_(1), out=out),
    "hardsigmoid": lambda x, out=None: nn.hardsigmoid(x, out=out),
    "softplus": lambda x, beta=1, out=None: nn.softplus(x, beta, out=out),
    "hardtanh": lambda x, min_val=-1, max_val=1, out=None: nn.hardtanh(
        x, min_val, max_val, out=out
    ),
    "gelu": lambda x, out=None: nn.gelu(x, out=out),
    "gelu_tanh": lambda x, out=None: nn.gelu(x, approximate="tanh", out=out),
    "silu": _silu,
    "mish": lambda x, out=None: nn.mish(x, out=out),
    "hardswish": lambda x, out=None: nn.hardswish(x, out=out),
    "relu_squared": lambda x, out=None: torch.clamp_min(x, 0, out=out).square_(),
    "softshrink": lambda x, lambd=0.5, out=None: nn.softshrink(x, lambd, out=out),
    "hardshrink": lambda x, lambd=0.5, out=None: torch.hardshrink(x, lambd, out=out),
    "tanhshrink": lambda x, out=None: torch.sub(x, torch.tanh(x, out=out), out=out),
    "threshold": lambda x, threshold, value, out=None: torch.threshold(
        x, threshold, value, out=out
    ),
    "squareplus": lambda x, b=4, out=None: (
        torch.mul(x, x, out=out).add_(b).sqrt_().add_(x).mul_(0.5)
    ),
}


def _run(operator, out, *arguments, **options):
    if out is None:
        return operator.default(*arguments, **options)
    return operator.grad_input(*arguments, **options, grad_input=out)


def _elu_backward(grad, y, out, alpha, scale=1, stretch=1):
    return _run(aten.elu_backward, out, grad, alpha, scale, 1 / stretch, True, y)


def _squareplus_backward(grad, x, out, b=4):
    return torch.mul(x, x, out=out).add_(b).rsqrt_().mul_(x).add_(1).mul_(grad).mul_(0.5)


# From y for the functions in FROM_Y, otherwise from x.
BACKWARD = {
    "relu": lambda g, y, out: _run(aten.threshold_backward, out, g, y, 0),
    "relu6": lambda g, x, out: _run(aten.hardtanh_backward, out, g, x, 0, 6),
    "leaky_relu": lambda g, x, out, negative_slope=0.01: _run(
        aten.leaky_relu_backward, out, g, x, negative_slope, False
    ),
    "elu": lambda g, y, out, alpha=1: _elu_backward(g, y, out, alpha),
    "celu": lambda g, y, out, alpha=1: _elu_backward(g, y, out, alpha, 1, alpha),
    "selu": lambda g, y, out: _elu_backward(g, y, out, SELU_ALPHA, SELU_SCALE),
    "sigmoid": lambda g, y, out: _run(aten.sigmoid_backward, out, g, y),
    "log_sigmoid": lambda g, x, out, saved: _run(aten.log_sigmoid_backward, out, g, x, saved),
    "tanh": lambda g, y, out: _run(aten.tanh_backward, out, g, y),
    "softsign": lambda g, x, out: torch.div(g, x.abs().add_(1).square_(), out=out),
    "hardsigmoid": lambda g, x, out: _run(aten.hardsigmoid_backward, out, g, x),
    "softplus": lambda g, x, out, beta=1: _run(aten.softplus_backward, out, g, x, beta, 20),
    "hardtanh": lambda g, x, out, min_val=-1, max_val=1: _run(
        aten.hardtanh_backward, out, g, x, min_val, max_val
    ),
    "gelu": lambda g, x, out: _run(aten.gelu_backward, out, g, x),
    "gelu_tanh": lambda g, x, out: _run(aten.gelu_backward, out, g, x, approximate="tanh"),
    "silu": lambda g, x, out, beta=1: _run(
        aten.silu_backward, out, g, x if beta == 1 else x * beta
    ),
    "mish": lambda g, x, out: aten.mish_backward.default(g, x),
    "hardswish": lambda g, x, out: aten.hardswish_backward.default(g, x),
    "relu_squared": lambda g, x, out: torch.clamp_min(x, 0, out=out).mul_(g).mul_(2),
    "softshrink": lambda g, x, out, lambd=0.5: _run(aten.softshrink_backward, out, g, x, lambd),
    "hardshrink": lambda g, x, out, lambd=0.5: _run(aten.hardshrink_backward, out, g, x, lambd),
    "tanhshrink": lambda g, x, out: torch.tanh(x, out=out).square_().mul_(g),
    "threshold": lambda g, x, out, threshold, value: _run(
        aten.threshold_backward, out, g, x, threshold
    ),
    "squareplus": _squareplus_backward,
}

# What PyTorch's forward operator leaves for the backward one.
SAVED = {
    "log_sigmoid_backward": lambda x, bias=0, **_: aten.log_sigmoid_forward(x + bias)[1],
}


def adapted(name, given):
    """The activation as a function of fastact's keywords, if it can take those given."""
    forward, backward = FORWARD[name], BACKWARD[name]
    if "y" in given:
        return (lambda grad, y, out=None: backward(grad, y, out)) if name in FROM_Y else None
    if "grad" not in given and "bias" not in given:
        return forward
    needs_y = name in FROM_Y and name != "relu"
    in_one_step = name not in ("silu", "tanhshrink", "squareplus")

    def run(x, grad=None, bias=None, out=None, **parameters):
        if bias is not None:
            x = torch.add(x, bias, out=out if grad is None and in_one_step else None)
        if grad is None:
            return forward(x, out=out, **parameters)
        return backward(
            grad, forward(x, out=out, **parameters) if needs_y else x, out, **parameters
        )

    return run


def gated(name, is_backward):
    forward, backward, from_y = FORWARD[name], BACKWARD[name], name in FROM_Y

    def both(grad, gate, value, out=(None, None)):
        opening, through = forward(gate, out=out[1]), torch.mul(grad, value, out=out[0])
        return backward(through, opening if from_y else gate, out[0]), opening.mul_(grad)

    return both if is_backward else lambda gate, value, out=None: forward(gate, out=out).mul_(value)
