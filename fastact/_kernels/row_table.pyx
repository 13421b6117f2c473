"""The table of kernels over rows, compiled once per instruction set and precision."""

cimport fastact._kernels.cross_entropy as loss
cimport fastact._kernels.divergence as divergence
cimport fastact._kernels.entropy as entropy
cimport fastact._kernels.prelu as prelu
cimport fastact._kernels.row_losses as row_losses
cimport fastact._kernels.scores as scores
cimport fastact._kernels.softmax as family
cimport fastact._kernels.sparsemax as sparsemax
cimport fastact._kernels.weighted_logsumexp as weighted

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

streams = {**streams, "b": weighted.B, "sign": weighted.SIGN}
add("logsumexp", <void*>weighted.forward)
add("logsumexp_backward", <void*>weighted.backward)

streams = {**score_streams, "entropy": entropy.ENTROPY, "grad": entropy.GRAD}
add("softmax_entropy", <void*>entropy.forward)
add("softmax_entropy_backward", <void*>entropy.backward)

streams = {**score_streams, "y": sparsemax.Y, "grad": sparsemax.GRAD}
add("sparsemax", <void*>sparsemax.forward)
add("sparsemax_backward", <void*>sparsemax.backward)

streams = {
    **score_streams, "target": row_losses.TARGET, "sample_weight": row_losses.SAMPLE_WEIGHT,
    "loss": row_losses.LOSS, "labels": loss.LABELS, "weight": loss.WEIGHT,
}
add("cross_entropy", <void*>loss.cross_entropy)
add("kl_div", <void*>divergence.kl_div)
