"""PyTorch on fastact: after `enable()`, every model's CPU activations run on fastact's kernels.

This module also has the fused calls that PyTorch lacks. Any other name is `torch.nn.functional`'s.
"""

import sys
from typing import Any

import torch

from ._backend import OPERATORS, always_fastact, call_counts, disable, enable
from ._gated import geglu, geglu_tanh, reglu, swiglu
from ._rms_norm import rms_norm
from ._softmax import log_softmax, logsumexp, softmax
from ._swap import swap_activations

__all__ = [
    "OPERATORS",
    "always_fastact",
    "call_counts",
    "disable",
    "enable",
    "geglu",
    "geglu_tanh",
    "log_softmax",
    "logsumexp",
    "reglu",
    "rms_norm",
    "softmax",
    "swap_activations",
    "swiglu",
]

# Models that were pickled with fastact 0.1 look for their classes and functions in these modules.
sys.modules[f"{__name__}.modules"] = torch.nn
sys.modules[f"{__name__}._activations"] = sys.modules[f"{__name__}._rows"] = sys.modules[__name__]


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(torch.nn.functional, name)
