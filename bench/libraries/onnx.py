"""ONNX Runtime, with inputs and outputs bound. It has no backward operators, and no bfloat16."""

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from cases import GATED_UNITS

TYPES = {"float32": "float", "float64": "double", "float16": "float16", "int64": "int64"}
# Each way to compute z from u.
ACTIVATIONS = {
    "relu": ["Relu(u)"],
    "relu6": ["Clip(u, zero, six)"],
    "leaky_relu": ["LeakyRelu(u)"],
    "elu": ["Elu(u)"],
    "celu": ["Celu(u)"],
    "selu": ["Selu(u)"],
    "sigmoid": ["Sigmoid(u)"],
    "tanh": ["Tanh(u)"],
    "softsign": ["Softsign(u)"],
    "hardsigmoid": ["HardSigmoid<alpha = 0.16666667>(u)"],
    "softplus": ["Softplus(u)"],
    "hardtanh": ["Clip(u, minus_one, one)"],
    "gelu": ["Gelu(u)", "com.microsoft.Gelu(u)"],
    "gelu_tanh": ['Gelu<approximate = "tanh">(u)', "com.microsoft.FastGelu(u)"],
    "silu": ["com.microsoft.QuickGelu<alpha = 1.0>(u)"],
    "mish": ["Mish(u)"],
    "hardswish": ["HardSwish(u)"],
    "prelu": ["PRelu(u, weight)"],
    "softmax": ["Softmax<axis = {axis}>(u)"],
    "log_softmax": ["LogSoftmax<axis = {axis}>(u)"],
    "logsumexp": ["ReduceLogSumExp<keepdims = 0>(u, axes)"],
    "cross_entropy": ["SoftmaxCrossEntropyLoss(u, target)"],
}


def graphs(case):
    gated = case.function in GATED_UNITS
    before = "u = Identity(x)"
    if gated:
        before = "value, u = Split<axis = -1, num_outputs = 2>(x)"
    elif case.causal:
        before = "scaled = Mul(x, coolness) u = Add(scaled, bias)"
    elif case.temperature != 1:
        before = "u = Mul(x, coolness)"
    elif case.bias:
        before = "u = Add(x, bias)"
    for step in ACTIVATIONS.get(GATED_UNITS.get(case.function, case.function), []):
        step = step.format(axis=case.axis)
        yield (
            f"{before} opening = {step} z = Mul(opening, value)"
            if gated
            else f"{before} z = {step}"
        )


def session_for(body, inputs, out, case, threads):
    def declared(name, array):
        return f"{TYPES[array.dtype.name]}{list(array.shape) or ''} {name}"

    signature = f"({', '.join(map(declared, inputs, inputs.values()))}) => ({declared('z', out)})"
    imports = '<ir_version: 9, opset_import: ["" : 20, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{imports} graph {signature} {{ {body} }}")
    numbers = {"zero": 0, "one": 1, "minus_one": -1, "six": 6, "coolness": 1 / case.temperature}
    constants = {name: np.array(value, case.dtype) for name, value in numbers.items()}
    for name, value in {**constants, "axes": np.array([case.axis])}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def forms(case, a, threads):
    if case.backward or case.layout != "contiguous" or case.dtype not in TYPES:
        return
    if case.causal:
        a.bias = np.where(a.where, 0, -np.inf).astype(case.dtype)
    inputs = {name: getattr(a, name, None) for name in ("bias", "weight", "target")}
    inputs = {name: array for name, array in inputs.items() if array is not None}
    inputs["x"] = a.x if a.base is None else a.base
    out = {"logsumexp": a.out.take(0, case.axis), "cross_entropy": np.ones((), case.dtype)}
    out = out.get(case.function, a.out)
    for body in graphs(case):
        try:
            session = session_for(body, inputs, out, case, threads)
        except (errors.NotImplemented, errors.InvalidGraph):  # not for this dtype
            continue
        if case.output == "new":
            yield lambda session=session: session.run(None, inputs)[0]
            continue
        binding = session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("z", "cpu", 0, out.dtype.type, out.shape, out.ctypes.data)
        yield lambda session=session, binding=binding: session.run_with_iobinding(binding) or out
