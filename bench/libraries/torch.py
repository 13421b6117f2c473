"""PyTorch's own kernels, without autograd, both with and without a preallocated output."""

import numpy as np
import torch

from timing import as_written
from twins.activations import GATED_UNITS

from . import accepts, parameters_of, to_convert, with_mask_as_bias
from . import torch_activations as activations
from . import torch_rows as rows


def as_tensor(array):
    if not isinstance(array, np.ndarray):
        nested = isinstance(array, tuple) and isinstance(array[0], np.ndarray)
        return tuple(map(as_tensor, array)) if nested else array
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def find(case, t):
    name = case.forward_name
    if name in GATED_UNITS:
        return activations.gated(GATED_UNITS[name], case.backward)
    if name in activations.FORWARD:
        function = (activations.BACKWARD if case.backward else activations.FORWARD).get(name)
        if accepts(function, parameters_of(t)):
            return activations.adapted(name, t)
        return None
    if not isinstance(t.get("axis", 0), int):  # its operators take one axis
        return None
    function = getattr(rows, ("grouped_" if "groups" in t else "") + case.function, None)
    return function if accepts(function, t) else None


def prepare(case, arguments, threads):
    """A function, or None; its keyword arguments but for `out`; and that."""
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    if case.layout in ("reversed", "byte-swapped"):  # PyTorch has no such tensors
        return None, {}, None
    a = with_mask_as_bias(case, arguments)
    t = {name: as_tensor(value) for name, value in a.items()}
    out = t.pop("out", None)
    if "offsets" in t or "groups" in t:
        t["groups"] = rows.Groups(t.pop("offsets", None), t.get("groups"), t[case.lead])
    if not (function := find(case, t)):
        return None, {}, None
    dtype, foreign = getattr(torch, case.dtype), to_convert(case, a)

    def converted(t):
        return t | {name: t[name].to(dtype) for name in foreign}

    if save := activations.SAVED.get(case.function) or rows.SAVED.get(case.function):
        t["saved"] = save(**converted(t))
    return (lambda **t: function(**converted(t))) if foreign else function, t, out


def forms(case, arguments, threads):
    function, t, out = prepare(case, arguments, threads)
    if not function:
        return
    # A new result would follow the input's order, and so skip the work of a mixed order.
    may_allocate = case.output != "in place" and case.layout != "mixed order"
    # The rows' kernels take any output for a contiguous one.
    if out is not None and not ("axis" in t and case.outs[0].layout != "contiguous"):
        yield as_written(function, **t, out=out)
        may_allocate &= case.items < 10**7  # where the fresh pages would only lose
    if may_allocate or out is None:
        yield as_written(function, **t)
    if to_convert(case, arguments) or case.layout == "mixed order":
        return
    if case.function == "relu" and "bias" not in t:
        yield as_written(torch.relu_ if case.output == "in place" else torch.relu, t["x"])
    if case.forward_name == "glu":
        both = torch.cat([t["value"], t["gate"]], -1)
        if case.backward:
            yield lambda: torch.ops.aten.glu_backward(t["grad"], both, -1).chunk(2, -1)[::-1]
        else:
            yield as_written(torch._C._nn.glu, both)
