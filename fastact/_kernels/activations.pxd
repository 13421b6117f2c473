"""Each activation f, its derivative from the input (f_slope) and from the output (f_slope_y).

A NaN passes through `minimum` and `maximum` as the second argument, so x always stands there.
"""

from libc.math cimport fabs, sqrt

from .elementary cimport (
    PRECISE, ROUGH, decay, divide, exp, exp_ceiling, exp_floor, exp_in_range,
    exp_nonpositive, expm1, expm1_in_range, keep_nan, log1p_unit, logistic_denominator, multiply,
    tail_ratio, times,
)
from .vector cimport (
    HAS_FMA, HUGE_REAL, TINY, Mask, Vec, is_positive, magnitude, maximum, minimum, mul_add, real,
    select, with_sign,
)


cdef inline Vec clamp(Vec x, real low, real high) noexcept nogil:
    return minimum(high, maximum(low, x))


cdef inline Mask between(Vec x, real low, real high) noexcept nogil:
    return (x > low) & (x < high)


# Piecewise linear and quadratic

cdef inline Vec relu(Vec x) noexcept nogil:
    return maximum(0, x)


cdef inline Vec relu_slope(Vec x) noexcept nogil:
    return leak_slope(x, Vec(0))


cdef inline Vec leak(Vec x, Vec slope) noexcept nogil:
    return select(x <= 0, times(slope, x), x)


cdef inline Vec leak_slope(Vec x, Vec slope) noexcept nogil:
    return keep_nan(x, select(is_positive(x), 1, slope))


cdef inline Vec leaky_relu(Vec x, real negative_slope) noexcept nogil:
    return leak(x, Vec(negative_slope))


cdef inline Vec leaky_relu_slope(Vec x, real negative_slope) noexcept nogil:
    return leak_slope(x, Vec(negative_slope))


cdef inline Vec relu6(Vec x) noexcept nogil:
    return clamp(x, 0, 6)


cdef inline Vec relu6_slope(Vec x) noexcept nogil:
    return keep_nan(x, select(is_positive(x) & (x < 6), 1, 0))


cdef inline Vec hardtanh(Vec x, real min_val, real max_val) noexcept nogil:
    return clamp(x, min_val, max_val)


cdef inline Vec hardtanh_slope(Vec x, real min_val, real max_val) noexcept nogil:
    # Made finite, an infinite x lies inside an infinite bound.
    cdef Vec finite = clamp(x, -HUGE_REAL, HUGE_REAL)
    return keep_nan(x, select(between(finite, min_val, max_val), 1, 0))


cdef inline Vec hardsigmoid(Vec x) noexcept nogil:
    return clamp(x + 3, 0, 6) * (1.0 / 6)


cdef inline Vec hardsigmoid_slope(Vec x) noexcept nogil:
    return keep_nan(x, select(magnitude(x) < 3, 1.0 / 6, 0))


cdef inline Vec hardsigmoid_slope_y(Vec y) noexcept nogil:
    return keep_nan(y, select(is_positive(y) & (y < 1), 1.0 / 6, 0))


cdef inline Vec hardswish(Vec x) noexcept nogil:
    return maximum(-3, x) * hardsigmoid(x)


cdef inline Vec hardswish_slope(Vec x) noexcept nogil:
    return select(x <= -3, 0, select(x >= 3, 1, (x + 1.5) * (1.0 / 3)))


# Exponential linear units

cdef inline Vec elu(Vec x, real alpha) noexcept nogil:
    if fabs(alpha) < 256:
        return select(x > 0, x, multiply(expm1(x), alpha))
    # A large alpha would bring back the tiny x that expm1 flushes.
    return select(x > 0, x, alpha * select(x > -1e-20, x, expm1(x)))


cdef inline Vec elu_slope(Vec x, real alpha) noexcept nogil:
    return keep_nan(x, select(is_positive(x), 1, scaled_exp(alpha, x)))


cdef inline Vec scaled_exp(real factor, Vec x) noexcept nogil:
    """factor * exp(x) for x <= 0, also where exp(x) alone would underflow."""
    if fabs(factor) < 256:
        return multiply(exp_nonpositive(x, ROUGH), factor)
    cdef Vec root = exp_nonpositive(0.5 * x, ROUGH)
    return (factor * root) * root


cdef inline Vec elu_slope_y(Vec y, real alpha) noexcept nogil:
    return leak_slope(y, maximum(0, y + alpha))


cdef inline real selu_scale() noexcept nogil:
    return 1.0507009873554804934193349852946


cdef inline real selu_depth() noexcept nogil:
    return 1.7580993408473768599402175208123  # scale * alpha


cdef inline Vec selu(Vec x) noexcept nogil:
    # The scale rounded to a real would make the last finite result overflow.
    cdef Vec right = mul_add(x, 0.0507009873554804934193349852946, x)
    if not HAS_FMA:  # the product may then underflow alone
        right = select(x < 1, selu_scale() * x, right)
    return select(x > 0, right, selu_depth() * expm1(x))


cdef inline Vec selu_slope(Vec x) noexcept nogil:
    cdef Vec left = selu_depth() * exp_nonpositive(x, ROUGH)
    return keep_nan(x, select(is_positive(x), selu_scale(), left))


cdef inline Vec selu_slope_y(Vec y) noexcept nogil:
    return keep_nan(y, select(is_positive(y), selu_scale(), maximum(0, y + selu_depth())))


cdef inline Vec celu(Vec x, real alpha) noexcept nogil:
    cdef Vec u = divide(x, alpha)
    cdef Vec half
    # Where u is so small that it may have underflowed, alpha expm1(u) is x.
    if alpha > 0:
        return select(u > -1e-20, x, multiply(expm1(u), alpha))
    # A negative alpha makes expm1(u) grow, and it may overflow before the product does.
    half = expm1(minimum(exp_ceiling() - 0.75, 0.5 * u))
    return select(u < 1e-20, x, (alpha * half) * (half + 2))


cdef inline Vec celu_slope(Vec x, real alpha) noexcept nogil:
    cdef Vec u = divide(minimum(0, x), alpha)
    cdef Vec root
    if alpha > 0:
        return exp_nonpositive(u, ROUGH)
    root = exp(0.5 * u, ROUGH)  # `exp` reaches infinity a little early
    return root * root


cdef inline Vec celu_slope_y(Vec y, real alpha) noexcept nogil:
    return select(y >= 0, 1, divide(maximum(0, y + alpha), alpha))


# S-shaped

cdef inline Vec sigmoid(Vec x) noexcept nogil:
    return 1 / logistic_denominator(x, PRECISE)


cdef inline Vec logistic_density(real rate, Vec x) noexcept nogil:
    """The slope of sigmoid at rate * x."""
    cdef Vec e = decay(rate, magnitude(x), ROUGH)
    return e / mul_add(e, e + 2, 1)


cdef inline Vec sigmoid_slope(Vec x) noexcept nogil:
    return logistic_density(1, x)


cdef inline Vec sigmoid_slope_y(Vec y) noexcept nogil:
    return y * (1 - y)


cdef inline Vec tanh(Vec x) noexcept nogil:
    cdef Vec m = expm1_in_range(2, minimum(20, magnitude(x)))
    return with_sign(m / (m + 2), x)


cdef inline Vec tanh_slope(Vec x) noexcept nogil:
    return 4 * logistic_density(2, x)


cdef inline Vec tanh_slope_y(Vec y) noexcept nogil:
    return (1 - y) * (1 + y)


cdef inline Vec softsign(Vec x) noexcept nogil:
    cdef Vec a = minimum(1e30, magnitude(x))
    return with_sign(a / (1 + a), x)


cdef inline Vec softsign_slope(Vec x) noexcept nogil:
    cdef Vec root = 1 + magnitude(x)
    return 1 / (root * root)


cdef inline Vec softsign_slope_y(Vec y) noexcept nogil:
    cdef Vec root = 1 - magnitude(y)
    return root * root


# Smooth ramps

cdef inline Vec softplus_excess(Vec x) noexcept nogil:
    """softplus(x) - relu(x)"""
    return log1p_unit(decay(1, magnitude(x), PRECISE))


cdef inline Vec softplus(Vec x, real beta) noexcept nogil:
    return maximum(0, x) + divide(softplus_excess(multiply(x, beta)), beta)


cdef inline Vec softplus_slope(Vec x, real beta) noexcept nogil:
    return 1 / logistic_denominator(multiply(x, beta), ROUGH)


cdef inline Vec softplus_slope_y(Vec y, real beta) noexcept nogil:
    return 0 - expm1(-beta * y)


cdef inline Vec log_sigmoid(Vec x) noexcept nogil:
    return minimum(0, x) - softplus_excess(x)


cdef inline Vec log_sigmoid_slope(Vec x) noexcept nogil:
    return 1 / (1 + exp(x, ROUGH))


cdef inline Vec log_sigmoid_slope_y(Vec y) noexcept nogil:
    return 0 - expm1(y)


# x times a gate. Bounding x where the gate is 0 keeps inf * 0 out.

cdef inline Vec mirrored(Vec x, Vec left_slope) noexcept nogil:
    """f'(x) from f'(-|x|), for an f with f(x) - f(-x) = x."""
    return select(x > 0, 1 - left_slope, left_slope)


cdef inline Vec logistic_gate_slope(Vec w, Vec stretch) noexcept nogil:
    """The slope of x sigmoid(w(x)) at x = -a, for an odd w, from w(a) and a w'(a)."""
    cdef Vec e = exp_in_range(-1, w, ROUGH)
    return e * ((1 - stretch) + e) / mul_add(e, e + 2, 1)


cdef inline Vec silu(Vec x) noexcept nogil:
    x = maximum(-exp_ceiling(), x)
    return x / (1 + decay(1, x, PRECISE))


cdef inline Vec silu_slope(Vec x) noexcept nogil:
    cdef Vec a = minimum(-exp_floor(), magnitude(x))
    return mirrored(x, logistic_gate_slope(a, a))


cdef inline Vec gelu_cubic(Vec x, real cubic_weight) noexcept nogil:
    cdef double linear = 1.5957691216057307117597842397375  # 2 sqrt(2 / pi)
    return x * mul_add(x * x, linear * 0.044715 * cubic_weight, linear)


cdef inline Vec gelu_tanh(Vec x) noexcept nogil:
    x = maximum(-30, x)
    return x / logistic_denominator(gelu_cubic(x, 1), ROUGH)


cdef inline Vec gelu_tanh_slope(Vec x) noexcept nogil:
    cdef Vec a = minimum(30, magnitude(x))
    cdef Vec w = minimum(-exp_floor(), gelu_cubic(a, 1))
    return mirrored(x, logistic_gate_slope(w, gelu_cubic(a, 3)))


cdef inline Vec tail_distance(Vec x) noexcept nogil:
    return minimum(sqrt(-2 * exp_floor()), magnitude(x))


cdef inline Vec bell(Vec a) noexcept nogil:
    return exp_in_range(-0.5, a * a, ROUGH)


cdef inline Vec gelu(Vec x) noexcept nogil:
    """relu(x) - a Phi(-a) with a = |x|: nothing cancels in the negative tail."""
    if not HAS_FMA:  # the product below may then underflow alone, and leave x for x / 2
        x = select(magnitude(x) < 4 * TINY, 0, x)
    cdef Vec a = tail_distance(x)
    return mul_add(-a, tail_ratio(a) * bell(a), maximum(0, x))


cdef inline Vec gelu_slope(Vec x) noexcept nogil:
    cdef Vec a = tail_distance(x)
    cdef double density_at_zero = 0.39894228040143267793994605993438  # 1 / sqrt(2 pi)
    return mirrored(x, bell(a) * mul_add(a, -density_at_zero, tail_ratio(a)))


cdef inline Vec mish(Vec x) noexcept nogil:
    """tanh(softplus(x)) = n / (n + 2) with n = e (e + 2), e = exp(x); it is 1 beyond 30."""
    x = maximum(exp_floor(), x)
    cdef Vec e = exp_in_range(1, minimum(30, x), PRECISE)
    cdef Vec n = mul_add(e, e, e + e)
    return x * (n / (n + 2))


cdef inline Vec mish_slope(Vec x) noexcept nogil:
    """Over one denominator, so that nothing cancels below -2. It is 1 beyond 22."""
    cdef Vec u = maximum(exp_floor(), x)
    cdef Vec e = exp_in_range(1, u, ROUGH)
    cdef Vec cubic = mul_add(e, mul_add(e, e + 4, mul_add(u, 4, 6)), mul_add(u, 4, 4))
    cdef Vec d = mul_add(e, e + 2, 2)
    return select(x > 22, 1, e * cubic / (d * d))
