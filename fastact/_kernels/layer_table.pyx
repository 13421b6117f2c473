"""The table of norms, dropout and recurrent cells, compiled per instruction set and precision."""

cimport fastact._kernels.cells as cells
cimport fastact._kernels.dropout as dropout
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

streams = {"x": dropout.X, "grad": dropout.X, "out": OUT}
add("dropout", <void*>dropout.dropout)

streams = {
    "gates": cells.GATES, "c": cells.STATE, "h_next": OUT, "c_next": cells.OUT_STATE,
    "grad_h": cells.GRAD, "grad_c": cells.GRAD_C, "grad_gates": OUT,
    "grad_c_before": cells.OUT_STATE,
}
add("lstm_cell", cells.cell_kernel(cells.lstm))
add("lstm_cell_backward", cells.cell_kernel(cells.lstm_backward))

streams = {
    "input_gates": cells.GATES, "hidden_gates": cells.HIDDEN_GATES, "h": cells.STATE, "out": OUT,
    "grad": cells.GRAD, "grad_input_gates": OUT, "grad_hidden_gates": cells.GRAD_HIDDEN_GATES,
    "grad_h": cells.OUT_STATE,
}
add("gru_cell", cells.cell_kernel(cells.gru))
add("gru_cell_backward", cells.cell_kernel(cells.gru_backward))
