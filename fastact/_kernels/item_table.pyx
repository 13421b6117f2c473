"""The table of kernels over items, compiled once per instruction set and precision."""

cimport fastact._kernels.activations as f
cimport fastact._kernels.binary_loss as binary
cimport fastact._kernels.prelu as prelu

from .cursor cimport OUT
from .elementwise cimport (
    BIAS, GRAD, GRAD_VALUE, VALUE, X, backward, blocking_backward, forward, gated_backward,
    gated_forward,
)
from .items cimport check_domain, formula, item_kernel
from .table cimport entry

KERNELS = {}


cdef add(str name, void* kernel):
    KERNELS[name] = entry(kernel, streams)


streams = {"x": X, "bias": BIAS, "grad": GRAD, "out": OUT}

add("relu", item_kernel(forward, formula(f.relu)))
add("relu_backward", item_kernel(blocking_backward, formula(f.relu_slope)))
add("relu_backward_y", item_kernel(blocking_backward, formula(f.relu_slope)))

add("relu6", item_kernel(forward, formula(f.relu6)))
add("relu6_backward", item_kernel(blocking_backward, formula(f.relu6_slope)))
add("relu6_backward_y", item_kernel(blocking_backward, formula(f.relu6_slope)))

add("leaky_relu", item_kernel(forward, formula(f.leaky_relu)))
add("leaky_relu_backward", item_kernel(backward, formula(f.leaky_relu_slope)))
add("leaky_relu_backward_y", item_kernel(backward, formula(f.leaky_relu_slope)))

add("hardtanh", item_kernel(forward, formula(f.hardtanh)))
add("hardtanh_backward", item_kernel(blocking_backward, formula(f.hardtanh_slope)))
add("hardtanh_backward_y", item_kernel(blocking_backward, formula(f.hardtanh_slope)))

add("hardsigmoid", item_kernel(forward, formula(f.hardsigmoid)))
add("hardsigmoid_backward", item_kernel(blocking_backward, formula(f.hardsigmoid_slope)))
add("hardsigmoid_backward_y", item_kernel(blocking_backward, formula(f.hardsigmoid_slope_y)))

add("hardswish", item_kernel(forward, formula(f.hardswish)))
add("hardswish_backward", item_kernel(blocking_backward, formula(f.hardswish_slope)))

add("elu", item_kernel(forward, formula(f.elu)))
add("elu_backward", item_kernel(backward, formula(f.elu_slope)))
add("elu_backward_y", item_kernel(backward, formula(f.elu_slope_y)))

add("celu", item_kernel(forward, formula(f.celu)))
add("celu_backward", item_kernel(backward, formula(f.celu_slope)))
add("celu_backward_y", item_kernel(backward, formula(f.celu_slope_y)))

add("selu", item_kernel(forward, formula(f.selu)))
add("selu_backward", item_kernel(backward, formula(f.selu_slope)))
add("selu_backward_y", item_kernel(backward, formula(f.selu_slope_y)))

add("sigmoid", item_kernel(forward, formula(f.sigmoid)))
add("sigmoid_backward", item_kernel(backward, formula(f.sigmoid_slope)))
add("sigmoid_backward_y", item_kernel(backward, formula(f.sigmoid_slope_y)))

add("tanh", item_kernel(forward, formula(f.tanh)))
add("tanh_backward", item_kernel(backward, formula(f.tanh_slope)))
add("tanh_backward_y", item_kernel(backward, formula(f.tanh_slope_y)))

add("softsign", item_kernel(forward, formula(f.softsign)))
add("softsign_backward", item_kernel(backward, formula(f.softsign_slope)))
add("softsign_backward_y", item_kernel(backward, formula(f.softsign_slope_y)))

add("softplus", item_kernel(forward, formula(f.softplus)))
add("softplus_backward", item_kernel(backward, formula(f.softplus_slope)))
add("softplus_backward_y", item_kernel(backward, formula(f.softplus_slope_y)))

add("log_sigmoid", item_kernel(forward, formula(f.log_sigmoid)))
add("log_sigmoid_backward", item_kernel(backward, formula(f.log_sigmoid_slope)))
add("log_sigmoid_backward_y", item_kernel(backward, formula(f.log_sigmoid_slope_y)))

add("silu", item_kernel(forward, formula(f.silu)))
add("silu_backward", item_kernel(backward, formula(f.silu_slope)))

add("gelu", item_kernel(forward, formula(f.gelu)))
add("gelu_backward", item_kernel(backward, formula(f.gelu_slope)))

add("gelu_tanh", item_kernel(forward, formula(f.gelu_tanh)))
add("gelu_tanh_backward", item_kernel(backward, formula(f.gelu_tanh_slope)))

add("mish", item_kernel(forward, formula(f.mish)))
add("mish_backward", item_kernel(backward, formula(f.mish_slope)))

add("relu_squared", item_kernel(forward, formula(f.relu_squared)))
add("relu_squared_backward", item_kernel(blocking_backward, formula(f.relu_squared_slope)))
add("relu_squared_backward_y", item_kernel(blocking_backward, formula(f.relu_squared_slope_y)))

add("softshrink", item_kernel(forward, formula(f.softshrink)))
add("softshrink_backward", item_kernel(blocking_backward, formula(f.shrink_slope)))
add("softshrink_backward_y", item_kernel(blocking_backward, formula(f.shrink_slope_y)))

add("hardshrink", item_kernel(forward, formula(f.hardshrink)))
add("hardshrink_backward", item_kernel(blocking_backward, formula(f.shrink_slope)))
add("hardshrink_backward_y", item_kernel(blocking_backward, formula(f.shrink_slope_y)))

add("tanhshrink", item_kernel(forward, formula(f.tanhshrink)))
add("tanhshrink_backward", item_kernel(backward, formula(f.tanhshrink_slope)))

add("threshold", item_kernel(forward, formula(f.threshold)))
add("threshold_backward", item_kernel(blocking_backward, formula(f.threshold_slope)))

add("squareplus", item_kernel(forward, formula(f.squareplus)))
add("squareplus_backward", item_kernel(backward, formula(f.squareplus_slope)))
add("squareplus_backward_y", item_kernel(backward, formula(f.squareplus_slope_y)))

streams = {
    "gate": X, "value": VALUE, "grad": GRAD, "out": OUT, "grad_gate": OUT, "grad_value": GRAD_VALUE
}

add("glu", item_kernel(gated_forward, formula(f.sigmoid)))
add(
    "glu_backward",
    item_kernel(gated_backward, formula(f.sigmoid), formula(f.sigmoid_slope), False),
)

add("swiglu", item_kernel(gated_forward, formula(f.unit_silu)))
add(
    "swiglu_backward",
    item_kernel(gated_backward, formula(f.unit_silu), formula(f.unit_silu_slope), False),
)

add("geglu", item_kernel(gated_forward, formula(f.gelu)))
add("geglu_backward", item_kernel(gated_backward, formula(f.gelu), formula(f.gelu_slope), False))

add("geglu_tanh", item_kernel(gated_forward, formula(f.gelu_tanh)))
add(
    "geglu_tanh_backward",
    item_kernel(gated_backward, formula(f.gelu_tanh), formula(f.gelu_tanh_slope), False),
)

add("reglu", item_kernel(gated_forward, formula(f.relu)))
add("reglu_backward", item_kernel(gated_backward, formula(f.relu), formula(f.relu_slope), True))

streams = {"x": prelu.X, "weight": prelu.WEIGHT, "out": OUT}
add("prelu", item_kernel(prelu.forward))

streams = {
    "x": binary.LOGITS, "target": binary.TARGET, "weight": binary.WEIGHT,
    "pos_weight": binary.POS_WEIGHT, "loss": binary.LOSS, "out": OUT,
}
add("binary_cross_entropy", <void*>binary.cross_entropy)

streams = {"x": 0}
add("check_domain", <void*>check_domain)
