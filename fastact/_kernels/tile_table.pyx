"""The table of elementwise kernels, compiled once per instruction set and precision.

Each `api` function is exported under its name, which is how the engine finds it.
"""

cimport fastact._kernels.activations as f

from .binary_loss cimport binary_cross_entropy
from .elementwise cimport activation, each, gated, prelu_forward
from .interface cimport Outcome, Tile
from .vector cimport BITS, LANES, REGISTER_BYTES

bits, lanes, register_bytes = BITS, LANES, REGISTER_BYTES


cdef api Outcome relu_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.relu, f.relu_slope, f.relu_slope)


cdef api Outcome relu6_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.relu6, f.relu6_slope, f.relu6_slope)


cdef api Outcome leaky_relu_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.leaky_relu, f.leaky_relu_slope, f.leaky_relu_slope)


cdef api Outcome hardtanh_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.hardtanh, f.hardtanh_slope, f.hardtanh_slope)


cdef api Outcome hardsigmoid_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.hardsigmoid, f.hardsigmoid_slope, f.hardsigmoid_slope_y)


cdef api Outcome elu_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.elu, f.elu_slope, f.elu_slope_y)


cdef api Outcome celu_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.celu, f.celu_slope, f.celu_slope_y)


cdef api Outcome selu_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.selu, f.selu_slope, f.selu_slope_y)


cdef api Outcome sigmoid_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.sigmoid, f.sigmoid_slope, f.sigmoid_slope_y)


cdef api Outcome tanh_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.tanh, f.tanh_slope, f.tanh_slope_y)


cdef api Outcome softsign_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.softsign, f.softsign_slope, f.softsign_slope_y)


cdef api Outcome softplus_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.softplus, f.softplus_slope, f.softplus_slope_y)


cdef api Outcome log_sigmoid_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.log_sigmoid, f.log_sigmoid_slope, f.log_sigmoid_slope_y)


cdef api Outcome hardswish_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.hardswish, f.hardswish_slope, NULL)


cdef api Outcome silu_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.silu, f.silu_slope, NULL)


cdef api Outcome gelu_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.gelu, f.gelu_slope, NULL)


cdef api Outcome gelu_tanh_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.gelu_tanh, f.gelu_tanh_slope, NULL)


cdef api Outcome mish_kernel(const Tile* tile) noexcept nogil:
    return activation(tile, f.mish, f.mish_slope, NULL)


cdef api Outcome glu_kernel(const Tile* tile) noexcept nogil:
    return gated(tile, f.sigmoid, f.sigmoid_slope)


cdef api Outcome swiglu_kernel(const Tile* tile) noexcept nogil:
    return gated(tile, f.silu, f.silu_slope)


cdef api Outcome geglu_kernel(const Tile* tile) noexcept nogil:
    return gated(tile, f.gelu, f.gelu_slope)


cdef api Outcome geglu_tanh_kernel(const Tile* tile) noexcept nogil:
    return gated(tile, f.gelu_tanh, f.gelu_tanh_slope)


cdef api Outcome reglu_kernel(const Tile* tile) noexcept nogil:
    return gated(tile, f.relu, f.relu_slope)


cdef api Outcome prelu_kernel(const Tile* tile) noexcept nogil:
    return each(tile, prelu_forward, NULL, NULL)


cdef api Outcome binary_cross_entropy_kernel(const Tile* tile) noexcept nogil:
    return binary_cross_entropy(tile)
