"""Replaces the modules that spell an activation out in several operators."""

from typing import TypeVar

from torch import nn

from ._backend import enable

Model = TypeVar("Model", bound=nn.Module)

# The classes that compute a GELU, with its `approximate`. They are named, so as not to be imported.
GELUS = {
    "transformers.activations.AccurateGELUActivation": "tanh",
    "transformers.activations.FastGELUActivation": "tanh",
    "transformers.activations.GELUActivation": "none",
    "transformers.activations.GELUTanh": "tanh",
    "transformers.activations.NewGELUActivation": "tanh",
    "transformers.models.bloom.modeling_bloom.BloomGelu": "tanh",
}


def swap_activations(model: Model) -> Model:
    """Call `enable`, and turn the model's spelt-out GELUs into `nn.GELU`, in place. Returns it.

    Parameters, hooks and `state_dict` keys stay as they are. Your own subclasses are left alone.
    """
    enable()
    for module in model.modules():
        approximate = GELUS.get(f"{type(module).__module__}.{type(module).__name__}")
        if approximate:
            module.__class__ = nn.GELU
            vars(module).pop("act", None)  # a method of the old class, which would not unpickle
            vars(module)["approximate"] = approximate
    return model
