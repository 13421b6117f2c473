"""The worst float32 errors of fastact, PyTorch, JAX, ONNX Runtime and XNNPACK on the same inputs.

    python tools/compare_accuracy.py

The inputs are every 257th normal float32. Errors are in ULP with no allowance for the input's
share, and a result below 1e-35 counts as exact. Derivatives are taken from x, outside -2 < x < 0
for the functions whose slope crosses zero there.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "bench"))
import jax
import torch
from ai_edge_litert.interpreter import Interpreter
from torch.nn import functional

import fastact
from libraries import jax_formulas, xnnpack
from libraries import onnx as with_onnx
from reference import bounds, errors
from tables import table

X = np.arange(0, 1 << 32, 257, dtype=np.uint32).view(np.float32)
X = X[np.isfinite(X) & (np.abs(X) >= np.finfo(np.float32).tiny)]  # JAX reads subnormals as 0


def by_torch(curve):
    renamed = {"log_sigmoid": functional.logsigmoid, "gelu_tanh": torch.nn.GELU("tanh")}
    function = renamed.get(curve.name) or getattr(functional, curve.name, None)
    if function is None:
        return None
    x = torch.from_numpy(X).requires_grad_()
    y = function(x, **curve.arguments)
    return (y if curve.kind == "value" else torch.autograd.grad(y.sum(), x)[0]).detach().numpy()


def by_jax(curve):
    function = jax_formulas.activation(curve.name)
    if function is None or curve.arguments:
        return None
    return np.asarray(
        jax.jit(function if curve.kind == "value" else jax.vmap(jax.grad(function)))(X)
    )


def by_onnx(curve):
    if curve.kind != "value" or curve.name not in with_onnx.ACTIVATIONS:
        return None
    session = with_onnx.session_for(next(with_onnx.graphs(curve.name, {})), {"x": X}, {"z": X}, 1)
    return session.run(None, {"x": X})[0]


def by_xnnpack(curve):
    if curve.kind != "value" or curve.name not in xnnpack.OPERATORS:
        return None
    model, result = xnnpack.model_of(curve.name, {"x": X}, X.shape)
    interpreter = Interpreter(model_content=model, num_threads=1)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, X)
    interpreter.invoke()
    return interpreter.get_tensor(result)


LIBRARIES = {
    "fastact": lambda curve: curve.evaluate(fastact, X),
    "PyTorch": by_torch,
    "JAX": by_jax,
    "ONNX Runtime": by_onnx,
    "XNNPACK": by_xnnpack,
}


@np.errstate(all="ignore")
def worst(curve, got, exact):
    if got is None:
        return ""
    ulps = errors.error(got, exact, X.dtype) / bounds.ulp(exact, X.dtype)
    negligible = curve.negligible(X.dtype)
    ulps[(np.abs(exact) < negligible) & (np.abs(got) < negligible)] = 0
    ulps[curve.near_crossing(X)] = 0
    largest = ulps.max()
    if np.isinf(largest):
        return "inf or NaN"
    return f"{largest:.1f}" if largest < 1000 else f"{largest:.0e}"


def main():
    for kind, title in [("value", "function"), ("slope", "derivative")]:
        rows = []
        for curve in (curve for curve in errors.curves() if curve.kind == kind):
            exact = curve.exact(X)
            rows.append(
                [curve.name, *(worst(curve, run(curve), exact) for run in LIBRARIES.values())]
            )
        print(table([title, *LIBRARIES], rows))


if __name__ == "__main__":
    main()
