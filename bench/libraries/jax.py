"""JAX: compiled ahead of time, on its own arrays, with the output's buffer donated."""

import tempfile
from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np

from twins.activations import GATED_UNITS

from . import accepts, parameters_of
from . import jax_formulas as formulas

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)
jax.config.update("jax_compilation_cache_dir", f"{tempfile.gettempdir()}/fastact-bench-jax")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

LOSSES = {
    "cross_entropy_with_grad": "cross_entropy",
    "kl_div_with_grad": "kl_div_with_logits",
    "binary_cross_entropy_with_grad": "binary_cross_entropy_with_logits",
}
# What a backward pass differentiates by, in the order of its results, where that is not x alone.
INPUTS = dict.fromkeys(GATED_UNITS, ("gate", "value")) | {
    "prelu": ("x", "weight"),
    "layer_norm": ("x", "weight", "bias"),
    "rms_norm": ("x", "weight"),
    "lstm_cell": ("gates", "c"),
    "gru_cell": ("input_gates", "hidden_gates", "h"),
}
GRADS = ("grad", "grad_h", "grad_c")


def find_forward(name, a):
    if name in GATED_UNITS:
        return lambda gate, value: formulas.activation(GATED_UNITS[name])(gate) * value
    if function := getattr(formulas, name, None):
        return function if accepts(function, a) else None
    if not accepts(activation := formulas.activation(name), parameters_of(a)):
        return None
    return lambda x, bias=None, **rest: activation(x if bias is None else x + bias, **rest)


def pull_back(forward, inputs, **a):
    grads = [a.pop(name) for name in GRADS if name in a]
    if "bias" in inputs:
        a["bias"] = a["weight"]  # its value has no say in any gradient
    result, pull = jax.vjp(lambda given: forward(**a | given), {name: a[name] for name in inputs})
    (found,) = pull(tuple(grads) if len(grads) > 1 else jnp.broadcast_to(grads[0], result.shape))
    return tuple(found[name] for name in inputs)


def find(case, a):
    if "y" in a or "mask" in a:
        function = formulas.BACKWARD.get(case.forward_name)
        return function if accepts(function, a) else None
    name = LOSSES.get(case.function, case.forward_name)
    forward = find_forward(name, {key: value for key, value in a.items() if key not in GRADS})
    if forward and case.function in LOSSES:
        return lambda logits, **a: jax.value_and_grad(lambda z: forward(z, **a))(logits)
    if forward and case.backward:
        return partial(pull_back, forward, INPUTS.get(name, ("x",)))
    return forward


def finished(result):
    (result[0] if isinstance(result, tuple) else result).block_until_ready()
    return result


@lru_cache(maxsize=2)
def buffers(shapes):
    """A list that holds the latest results, for the next call to overwrite."""
    return [jax.tree.map(lambda each: jax.device_put(np.zeros(each.shape, each.dtype)), shapes)]


def tries(case):
    return case.layout in ("contiguous", "sliced")  # JAX has no other arrays


def forms(case, arguments, threads):
    a = {name: value for name, value in arguments.items() if name != "out"}
    if "offsets" in a or "groups" in a:
        in_order = "offsets" in a
        if in_order:
            sizes = np.diff(a.pop("offsets"))
            a["groups"] = np.repeat(np.arange(len(sizes)), sizes)
        a["axis"] = formulas.Uneven(int(a["groups"].max()) + 1, in_order)
        a["groups"] = a["groups"].astype(np.int32)
    if case.function == "dropout_backward":  # kept from the forward pass
        a["mask"] = np.random.default_rng(0).random(case.shape, np.float32) >= a["p"]
    if case.function == "dropout":  # or the compiler could draw the mask in advance
        a["seed"] = np.array(a["seed"])
    if not (function := find(case, a)):
        return
    names = [name for name, value in a.items() if isinstance(value, np.ndarray)]
    unexpanded = [a[name] if any(a[name].strides) else a[name].flat[0] for name in names]
    arrays = jax.device_put(unexpanded)

    def run(*arrays):
        return function(**a | dict(zip(names, arrays, strict=True)))

    if case.output == "new" or not case.outs or case.items < 20_000:
        allocating = jax.jit(run).lower(*arrays).compile()
        yield lambda: finished(allocating(*arrays))
    if case.output == "new" or not case.outs:
        return
    if case.output == "in place":
        k = names.index(case.overwritten)
        held, arrays = [arrays[k]], arrays[:k] + arrays[k + 1 :]
        donating = jax.jit(
            lambda x, *rest: jax.tree.leaves(run(*rest[:k], x, *rest[k:]))[0], donate_argnums=0
        )
    else:
        held = buffers(jax.eval_shape(run, *arrays))
        donating = jax.jit(lambda _, *rest: run(*rest), donate_argnums=0, keep_unused=True)
    donating = donating.lower(held[0], *arrays).compile()

    def reuse():
        held[0] = donating(held[0], *arrays)
        return finished(held[0])

    yield reuse
