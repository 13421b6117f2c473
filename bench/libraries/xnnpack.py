"""XNNPACK, as LiteRT runs a model of the one call on its own buffers. Forward and float32 only."""

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from twins.activations import GATED_UNITS

from . import with_coolness, with_mask_as_bias

# LiteRT's operator, and its options.
OPERATORS = {
    "relu": ("RELU", None),
    "relu6": ("RELU6", None),
    "hardtanh": ("RELU_N1_TO_1", None),
    "leaky_relu": ("LEAKY_RELU", schema.LeakyReluOptionsT(alpha=0.01)),
    "elu": ("ELU", None),
    "celu": ("ELU", None),
    "sigmoid": ("LOGISTIC", None),
    "silu": ("LOGISTIC", None),  # and a product
    "tanh": ("TANH", None),
    "gelu": ("GELU", schema.GeluOptionsT(approximate=False)),
    "gelu_tanh": ("GELU", schema.GeluOptionsT(approximate=True)),
    "hardswish": ("HARD_SWISH", None),
    "softmax": ("SOFTMAX", schema.SoftmaxOptionsT(beta=1.0)),
}


def model_of(name, inputs, shape):
    graph = schema.SubGraphT(operators=[], inputs=list(range(len(inputs))))
    graph.tensors = [schema.TensorT(shape=list(array.shape)) for array in inputs.values()]
    model = schema.ModelT(3, operatorCodes=[], subgraphs=[graph], buffers=[schema.BufferT()])
    place = list(inputs).index

    def apply(operator, options, *operands):
        code = getattr(schema.BuiltinOperator, operator)
        kind = getattr(schema.BuiltinOptions, type(options).__name__[:-1]) if options else 0
        result = len(graph.tensors)
        graph.tensors.append(schema.TensorT(shape=list(shape)))
        graph.operators.append(
            schema.OperatorT(len(model.operatorCodes), list(operands), [result], kind, options)
        )
        model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        return result

    x = place("gate" if "gate" in inputs else "x")
    if "coolness" in inputs:
        x = apply("MUL", schema.MulOptionsT(), x, place("coolness"))
    if "bias" in inputs:
        x = apply("ADD", schema.AddOptionsT(), x, place("bias"))
    y = apply(*OPERATORS[name], x)
    if name == "silu":
        y = apply("MUL", schema.MulOptionsT(), y, x)
    if "value" in inputs:
        y = apply("MUL", schema.MulOptionsT(), y, place("value"))
    graph.outputs = [y]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output()), y


def tries(case):
    plain = (case.dtype, case.layout, case.output) == ("float32", "contiguous", "out")
    return plain and GATED_UNITS.get(case.function, case.function) in OPERATORS


def forms(case, arguments, threads):
    name = GATED_UNITS.get(case.function, case.function)
    inputs = with_coolness(with_mask_as_bias(case, arguments))
    inputs.pop("out", None)
    if inputs.pop("axis", -1) != -1 or set(inputs) - {"x", "coolness", "bias", "gate", "value"}:
        return
    model, result = model_of(name, inputs, case.shape)
    interpreter = Interpreter(model_content=model, num_threads=threads)
    interpreter.allocate_tensors()
    for k, array in enumerate(inputs.values()):
        interpreter.set_tensor(k, array)
    invoke, view = interpreter.invoke, interpreter.tensor(result)
    yield lambda: invoke() or view  # LiteRT refuses to run while an array views its buffers
