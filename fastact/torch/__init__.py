"""A stand-in for `torch.nn.functional`: the same names and signatures, on fastact's kernels.

CPU tensors are used where they lie, with autograd. A call that fastact cannot serve, or would serve
more slowly, goes to PyTorch's own function, and so does every name that is not listed here.
"""

from typing import Any

import torch.nn.functional

from ._activations import STAND_INS, geglu, geglu_tanh, gelu, glu, prelu, reglu, softplus, swiglu
from ._routing import always_fastact
from ._rows import binary_cross_entropy_with_logits, cross_entropy, log_softmax, logsumexp, softmax
from .modules import swap_activations

globals().update(STAND_INS)

__all__ = [
    "always_fastact",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "geglu",
    "geglu_tanh",
    "gelu",
    "glu",
    "log_softmax",
    "logsumexp",
    "prelu",
    "reglu",
    "softmax",
    "softplus",
    "swap_activations",
    "swiglu",
]
__all__ += STAND_INS


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(torch.nn.functional, name)
