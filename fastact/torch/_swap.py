"""Replaces the modules that spell an activation out in several operators."""

from typing import TypeVar

from torch import nn

from ._backend import enable
from ._modules import QuickGELU, ReLUSquared

Model = TypeVar("Model", bound=nn.Module)

EXACT_GELU, TANH_GELU = (nn.GELU, {"approximate": "none"}), (nn.GELU, {"approximate": "tanh"})

# The class that takes the place of each, and its attributes. Names spare importing the libraries.
REPLACEMENTS: dict[str, tuple[type[nn.Module], dict[str, str]]] = {
    "transformers.activations.AccurateGELUActivation": TANH_GELU,
    "transformers.activations.FastGELUActivation": TANH_GELU,
    "transformers.activations.GELUActivation": EXACT_GELU,
    "transformers.activations.GELUTanh": TANH_GELU,
    "transformers.activations.NewGELUActivation": TANH_GELU,
    "transformers.activations.QuickGELUActivation": (QuickGELU, {}),
    "transformers.activations.ReLUSquaredActivation": (ReLUSquared, {}),
    "transformers.models.bloom.modeling_bloom.BloomGelu": TANH_GELU,
}


def swap_activations(model: Model) -> Model:
    """Call `enable`, and make one operator of each spelt-out activation. Returns the model itself.

    Parameters, hooks and `state_dict` keys stay as they are. Your own subclasses are left alone.
    """
    enable()
    for module in model.modules():
        name = f"{type(module).__module__}.{type(module).__name__}"
        if name in REPLACEMENTS:
            module.__class__, attributes = REPLACEMENTS[name]
            vars(module).pop("act", None)  # a method of the old class, which would not unpickle
            vars(module).update(attributes)
    return model
