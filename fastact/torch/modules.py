"""PyTorch's activation modules, running on fastact.

Each is a subclass of its namesake in `torch.nn`. Pickled models refer to them by these names.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from torch import Tensor, nn

from ._activations import STAND_INS, gelu, glu, prelu, softplus
from ._rows import log_softmax, softmax

Model = TypeVar("Model", bound=nn.Module)

_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    **STAND_INS,
    "relu6": STAND_INS["hardtanh"],  # nn.ReLU6 is a Hardtanh
    "gelu": gelu,
    "glu": glu,
    "log_softmax": log_softmax,
    "prelu": prelu,
    "softmax": softmax,
    "softplus": softplus,
}


def _subclass(own: Any, function: Callable[..., Tensor]) -> type[nn.Module]:
    """A module's constants are named like its function's parameters."""
    settings = ["weight"] if own is nn.PReLU else getattr(own, "__constants__", [])

    def forward(self: nn.Module, input: Tensor) -> Tensor:
        return function(input, **{name: getattr(self, name) for name in settings})

    return type(own.__name__, (own,), {"forward": forward, "__module__": __name__})


_OWN = {name.lower(): getattr(nn, name) for name in nn.modules.activation.__all__}
_SUBCLASSES = {
    _OWN[key]: _subclass(_OWN[key], function)
    for name, function in _FUNCTIONS.items()
    if (key := name.replace("_", "")) in _OWN
}
globals().update({subclass.__name__: subclass for subclass in _SUBCLASSES.values()})


def swap_activations(model: Model) -> Model:
    """Make the model's activation modules run on fastact, in place, and return the model.

    Parameters, hooks and `state_dict` keys stay as they are. Your own subclasses are left alone.
    """
    for module in model.modules():
        if type(module) in _SUBCLASSES:
            module.__class__ = _SUBCLASSES[type(module)]
    return model
