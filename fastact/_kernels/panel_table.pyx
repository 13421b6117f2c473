"""The table of row kernels, compiled and exported like that of the elementwise ones."""

from .cross_entropy cimport hard_cross_entropy, soft_cross_entropy
from .interface cimport MAX_FOUND_BYTES, Outcome, Panel
from .prelu cimport prelu_backward
from .softmax cimport (
    log_softmax, log_softmax_backward, logsumexp, logsumexp_backward, softmax, softmax_backward,
)
from .sums cimport Totals
from .vector cimport BITS, LANES, REGISTER_BYTES

bits, lanes, register_bytes = BITS, LANES, REGISTER_BYTES

assert sizeof(Totals) <= MAX_FOUND_BYTES


cdef api Outcome prelu_backward_kernel(Panel* panel) noexcept nogil:
    return prelu_backward(panel)


cdef api Outcome softmax_kernel(Panel* panel) noexcept nogil:
    return softmax(panel)


cdef api Outcome softmax_backward_kernel(Panel* panel) noexcept nogil:
    return softmax_backward(panel)


cdef api Outcome log_softmax_kernel(Panel* panel) noexcept nogil:
    return log_softmax(panel)


cdef api Outcome log_softmax_backward_kernel(Panel* panel) noexcept nogil:
    return log_softmax_backward(panel)


cdef api Outcome logsumexp_kernel(Panel* panel) noexcept nogil:
    return logsumexp(panel)


cdef api Outcome logsumexp_backward_kernel(Panel* panel) noexcept nogil:
    return logsumexp_backward(panel)


cdef api Outcome hard_cross_entropy_kernel(Panel* panel) noexcept nogil:
    return hard_cross_entropy(panel)


cdef api Outcome soft_cross_entropy_kernel(Panel* panel) noexcept nogil:
    return soft_cross_entropy(panel)
