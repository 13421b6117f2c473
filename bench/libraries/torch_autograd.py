"""A forward and a backward pass through autograd, as a training step makes them."""

from functools import partial

import torch

from cases import GATED_UNITS, LOSSES

from .torch import as_tensors

RENAMED = {"log_sigmoid": "logsigmoid", "binary_cross_entropy": "binary_cross_entropy_with_logits"}


def find(functional, name):
    if name == "gelu_tanh":
        return partial(functional.gelu, approximate="tanh")
    if name in GATED_UNITS and not hasattr(functional, name):
        activation = find(functional, GATED_UNITS[name])
        return lambda gate, value: activation(gate) * value
    name = RENAMED.get(name, name)
    return getattr(functional, name, None) or getattr(torch, name)


def forms(case, a, threads, functional=torch.nn.functional):
    torch.set_num_threads(threads)
    t = as_tensors(a)
    leaves = [t.base if case.function == "glu" else t.x]
    function = find(functional, case.function)
    if case.function == "glu":
        run = partial(function, t.base)
    elif case.function in GATED_UNITS:
        leaves.append(t.value)
        run = partial(function, gate=t.x, value=t.value)
    elif case.function in LOSSES:
        run = partial(function, t.x, t.target)
    elif case.function == "prelu":
        leaves.append(t.weight)
        run = partial(function, t.x, t.weight)
    elif case.function in ("softmax", "log_softmax", "logsumexp"):
        run = partial(function, t.x, dim=-1)
    else:
        run = partial(function, t.x)
    for leaf in leaves:
        leaf.requires_grad_()
    grad = torch.linspace(0.5, 1, run().numel(), dtype=t.x.dtype).reshape(run().shape)
    yield lambda: torch.autograd.grad(run(), leaves, grad)
