"""The table of kernels over rows, compiled once per instruction set and precision."""

cimport fastact._kernels.cross_entropy as loss
cimport fastact._kernels.prelu as prelu
cimport fastact._kernels.scores as scores
cimport fastact._kernels.softmax as family

from .cursor cimport OUT
from .interface cimport MAX_TOTALS_BYTES
from .sums cimport Totals
from .table cimport entry

assert sizeof(Totals) <= MAX_TOTALS_BYTES

KERNELS = {}


cdef add(str name, void* kernel):
    KERNELS[name] = entry(kernel, streams)


streams = {
    "x": prelu.X, "weight": prelu.WEIGHT, "grad": prelu.GRAD, "out": OUT,
    "grad_weight": prelu.GRAD_WEIGHT,
}
add("prelu_backward", <void*>prelu.backward)

score_streams = {
    "x": scores.X, "temperature": scores.TEMPERATURE, "bias": scores.BIAS, "where": scores.WHERE,
    "out": OUT,
}

streams = {**score_streams, "y": family.Y, "grad": family.GRAD, "logsumexp": family.LOGSUMEXP}
add("softmax", <void*>family.softmax)
add("softmax_backward", <void*>family.softmax_backward)
add("log_softmax", <void*>family.log_softmax)
add("log_softmax_backward", <void*>family.log_softmax_backward)
add("logsumexp", <void*>family.logsumexp)
add("logsumexp_backward", <void*>family.logsumexp_backward)

streams = {
    **score_streams, "target": loss.TARGET, "labels": loss.LABELS, "weight": loss.WEIGHT,
    "loss": loss.LOSS,
}
add("cross_entropy", <void*>loss.cross_entropy)
