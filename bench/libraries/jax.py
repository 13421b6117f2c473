"""JAX: compiled ahead of time, on its own arrays, with the output's buffer donated."""

from functools import partial

import jax
import jax.numpy as jnp

from cases import GATED_UNITS, LOSSES
from reference.twins import SELU_ALPHA, SELU_SCALE

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)

RENAMED = {
    "hardsigmoid": jax.nn.hard_sigmoid,
    "hardswish": jax.nn.hard_swish,
    "hardtanh": jax.nn.hard_tanh,
    "softsign": jax.nn.soft_sign,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": jax.nn.gelu,
}
FROM_Y = {
    "relu": lambda g, y: jnp.where(y > 0, g, 0),
    "elu": lambda g, y: g * jnp.where(y > 0, 1, y + 1),
    "celu": lambda g, y: g * jnp.where(y > 0, 1, y + 1),
    "selu": lambda g, y: g * jnp.where(y > 0, SELU_SCALE, y + SELU_SCALE * SELU_ALPHA),
    "sigmoid": lambda g, y: g * y * (1 - y),
    "tanh": lambda g, y: g * (1 - y * y),
    "softmax": lambda g, y: y * (g - (g * y).sum(-1, keepdims=True)),
    "log_softmax": lambda g, y: g - jnp.exp(y) * g.sum(-1, keepdims=True),
}


def activation(name):
    return RENAMED.get(name) or getattr(jax.nn, name)


def forward(case, a, x):
    if case.layout == "sliced":
        x = x[:, :-1]
    if case.function in GATED_UNITS:
        value, gate = jnp.split(x, 2, -1)
        return activation(GATED_UNITS[case.function])(gate) * value
    if case.function == "cross_entropy":
        picked = jnp.take_along_axis(x, a["target"][..., None], -1)[..., 0]
        return (jax.nn.logsumexp(x, -1) - picked).mean()
    if case.function == "binary_cross_entropy":
        return (jax.nn.softplus(x) - x * a["target"]).mean()
    if case.function == "prelu":
        return jnp.where(x > 0, x, a["weight"] * x)
    x = x / case.temperature if case.temperature != 1 else x
    x = x + a["bias"] if case.bias else x
    x = jnp.where(a["where"], x, -jnp.inf) if case.causal else x
    if case.function in ("softmax", "log_softmax", "logsumexp"):
        return getattr(jax.nn, case.function)(x, case.axis)
    return activation(case.function)(x)


def compute(case, a):
    function = partial(forward, case, a)
    if not case.backward:
        return function(a["x"])
    if case.from_y:
        return FROM_Y[case.function](a["grad"], a["x"])
    if case.function in LOSSES:
        return jax.value_and_grad(function)(a["x"])
    if case.function == "prelu":
        both = jax.vjp(lambda x, w: forward(case, {"weight": w}, x), a["x"], a["weight"])
        return both[1](a["grad"])
    result, pull_back = jax.vjp(function, a["x"])
    return pull_back(jnp.broadcast_to(a["grad"], result.shape))[0]


def finished(result):
    (result[0] if isinstance(result, tuple) else result).block_until_ready()
    return result


def forms(case, a, threads):
    if case.layout not in ("contiguous", "sliced", "broadcast grad"):  # JAX has no such arrays
        return
    given = {k: getattr(a, k, None) for k in ("grad", "bias", "where", "weight", "target")}
    given["x"] = a.x if a.base is None else a.base
    if case.layout == "broadcast grad":
        given["grad"] = a.grad[:1, :1]
    names = [name for name in given if given[name] is not None]
    arrays = [jnp.array(given[name]) for name in names]

    def run(*arrays):
        return compute(case, dict(zip(names, arrays, strict=True)))

    allocating = jax.jit(run).lower(*arrays).compile()
    yield lambda: finished(allocating(*arrays))
    if case.output == "new":
        return
    result = allocating(*arrays)
    if case.output == "in place" and not case.backward:
        others = arrays[:-1]
        donating = jax.jit(lambda x, *rest: run(*rest, x), donate_argnums=0)
    else:
        others = arrays
        donating = jax.jit(lambda _, *rest: run(*rest), donate_argnums=0, keep_unused=True)
    donating = donating.lower(result, *others).compile()

    def reuse():
        nonlocal result
        result = donating(result, *others)
        return finished(result)

    yield reuse
