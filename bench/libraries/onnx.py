"""ONNX Runtime, with inputs and outputs bound. It has no backward operators, and no bfloat16."""

import re

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from twins.activations import GATED_UNITS

from . import with_coolness, with_mask_as_bias

TYPES = {"float32": "float", "float64": "double", "float16": "float16", "int64": "int64"}
# Each way to compute z from u.
ACTIVATIONS = {
    "relu": ["z = Relu(u)"],
    "relu6": ["z = Clip(u, zero, six)"],
    "leaky_relu": ["z = LeakyRelu(u)"],
    "elu": ["z = Elu(u)"],
    "celu": ["z = Celu(u)"],
    "selu": ["z = Selu(u)"],
    "sigmoid": ["z = Sigmoid(u)"],
    "tanh": ["z = Tanh(u)"],
    "softsign": ["z = Softsign(u)"],
    "hardsigmoid": ["z = HardSigmoid<alpha = 0.16666667>(u)"],
    "softplus": ["z = Softplus(u)"],
    "hardtanh": ["z = Clip(u, minus_one, one)"],
    "gelu": ["z = Gelu(u)", "z = com.microsoft.Gelu(u)"],
    "gelu_tanh": ['z = Gelu<approximate = "tanh">(u)', "z = com.microsoft.FastGelu(u)"],
    "silu": ["z = com.microsoft.QuickGelu<alpha = {beta}>(u)"],
    "mish": ["z = Mish(u)"],
    "hardswish": ["z = HardSwish(u)"],
    "relu_squared": ["r = Relu(u) z = Mul(r, r)"],
    "softshrink": ["z = Shrink<bias = 0.5>(u)"],
    "hardshrink": ["z = Shrink(u)"],
    "tanhshrink": ["t = Tanh(u) z = Sub(u, t)"],
    "softmax": ["z = Softmax<axis = {axis}>(u)"],
    "log_softmax": ["z = LogSoftmax<axis = {axis}>(u)"],
    "logsumexp": ["z = ReduceLogSumExp<keepdims = 0>(u, axes)"],
}
GRAPHS = {
    "prelu": "z = PRelu(x, weight)",
    "cross_entropy": "z = SoftmaxCrossEntropyLoss(logits, target)",
    "layer_norm": "z = LayerNormalization(x, weight, bias)",
    "rms_norm": "z = RMSNormalization<epsilon = 0.000001>(x, weight)",
    "dropout": "z = Dropout(x, p, training)",
    "lstm_cell": """i, f, g, o = Split<axis = -1, num_outputs = 4>(gates)
        si = Sigmoid(i) sf = Sigmoid(f) tg = Tanh(g) so = Sigmoid(o)
        kept = Mul(sf, c) added = Mul(si, tg) z2 = Add(kept, added) t = Tanh(z2) z = Mul(so, t)""",
    "gru_cell": """ir, iu, ic = Split<axis = -1, num_outputs = 3>(input_gates)
        hr, hu, hc = Split<axis = -1, num_outputs = 3>(hidden_gates)
        r = Add(ir, hr) u = Add(iu, hu) sr = Sigmoid(r) su = Sigmoid(u) reset = Mul(sr, hc)
        n = Add(ic, reset) t = Tanh(n) gap = Sub(h, t) kept = Mul(su, gap) z = Add(t, kept)""",
}


def graphs(name, a):
    if name in GRAPHS:
        yield GRAPHS[name]
        return
    before, last = [], "gate" if name in GATED_UNITS else "x"
    for operand, operator in [("coolness", "Mul"), ("bias", "Add")]:
        if operand in a:
            before.append(f"with_{operand} = {operator}({last}, {operand})")
            last = f"with_{operand}"
    for steps in ACTIVATIONS.get(GATED_UNITS.get(name, name), []):
        steps = re.sub(r"\bu\b", last, steps.format(axis=a.get("axis"), beta=a.get("beta", 1.0)))
        if name in GATED_UNITS:
            steps = steps.replace("z =", "opening =") + " z = Mul(opening, value)"
        yield " ".join([*before, steps])


def session_for(body, a, outs, threads):
    def declared(arrays):
        return ", ".join(
            f"{TYPES[array.dtype.name]}{list(array.shape) or ''} {name}"
            for name, array in arrays.items()
        )

    inputs = {name: value for name, value in a.items() if isinstance(value, np.ndarray)}
    signature = f"({declared(inputs)}) => ({declared(outs)})"
    imports = '<ir_version: 11, opset_import: ["" : 23, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{imports} graph {signature} {{ {body} }}")
    numbers = {"zero": 0, "one": 1, "minus_one": -1, "six": 6}
    numbers |= {name: value for name, value in a.items() if isinstance(value, float)}
    constants = {name: np.array(value, outs["z"].dtype) for name, value in numbers.items()}
    constants |= {"axes": np.array([a.get("axis", -1)]), "training": np.array(True)}
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def tries(case):
    known = case.function in ACTIVATIONS | GRAPHS | GATED_UNITS
    return known and case.layout == "contiguous" and case.dtype in TYPES


def forms(case, arguments, threads):
    a = with_coolness(with_mask_as_bias(case, arguments))
    if case.function in GRAPHS and a.get("axis", -1) != -1:
        return
    outs = a.pop("out", None)
    if outs is None:
        reduced = np.delete(case.shape, a.get("axis", -1)) if case.function == "logsumexp" else ()
        outs = tuple(out.make() for out in case.outs) or np.ones(reduced, case.dtype)
    results = outs if isinstance(outs, tuple) else (outs,)
    outs = dict(zip(("z", "z2"), results, strict=False))
    inputs = {name: value for name, value in a.items() if isinstance(value, np.ndarray)}
    for body in graphs(case.function, a):
        if set(a) - {"axis", "beta", "seed", *re.findall(r"\w+", body)}:  # an operand goes unused
            continue
        try:
            session = session_for(body, a, outs, threads)
        except (errors.NotImplemented, errors.InvalidGraph):  # not for this dtype
            continue
        if case.output == "new":
            yield lambda session=session: tuple(session.run(None, inputs))
            continue
        binding = session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        for name, out in outs.items():
            binding.bind_output(name, "cpu", 0, out.dtype.type, out.shape, out.ctypes.data)
        yield lambda run=session.run_with_iobinding, binding=binding: run(binding) or results
