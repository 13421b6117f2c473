"""The table of norms, dropout and recurrent cells, compiled per instruction set and precision."""

cimport fastact._kernels.norms as norms

from .columns cimport carry_columns
from .cursor cimport OUT
from .table cimport entry

CARRY = <size_t><void*>carry_columns
KERNELS = {}


cdef add(str name, void* kernel):
    KERNELS[name] = entry(kernel, streams)


streams = {
    "x": norms.X, "weight": norms.WEIGHT, "bias": norms.BIAS, "grad": norms.GRAD, "out": OUT,
    "grad_weight": norms.GRAD_WEIGHT, "grad_bias": norms.GRAD_BIAS,
}
add("layer_norm", <void*>norms.layer_norm)
add("layer_norm_backward", <void*>norms.layer_norm_backward)
add("rms_norm", <void*>norms.rms_norm)
add("rms_norm_backward", <void*>norms.rms_norm_backward)
