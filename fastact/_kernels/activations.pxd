"""Each activation f, its derivative from the input (f_slope) and from the output (f_slope_y).

A NaN passes through `minimum` and `maximum` as the second argument, so x always stands there.
"""

from libc.math cimport M_LOG2E, fabs, log, sqrt

from .elementary cimport (
    PRECISE, ROUGH, SHRINK_END, binary_logistic, decay, divide, exp, exp_ceiling, exp_floor,
    exp_in_range, exp_nonpositive, expm1, keep_nan, log1p_unit, logistic, logistic_in_range,
    multiply, normal_density, scaled_tail_ratio, shrink_denominator, shrink_numerator, tail_ratio,
    tanh_in_range, times,
)
from .vector cimport (
    BITS, HAS_FMA, HUGE_REAL, TINY, Mask, Vec, is_positive, magnitude, maximum, minimum, mul_add,
    real, select, square_root, with_sign,
)


cdef inline Vec clamp(Vec x, real low, real high) noexcept nogil:
    return minimum(high, maximum(low, x))


cdef inline Mask between(Vec x, real low, real high) noexcept nogil:
    return (x > low) & (x < high)


cdef inline Vec mirrored(Vec x, Vec left_slope) noexcept nogil:
    """f'(x) from f'(-|x|), for an f with f(x) - f(-x) = x."""
    return select(x > 0, 1 - left_slope, left_slope)


# Piecewise linear and quadratic

cdef inline Vec relu(Vec x) noexcept nogil:
    return maximum(0, x)


cdef inline Vec relu_slope(Vec x) noexcept nogil:
    return leak_slope(x, Vec(0))


cdef inline Vec relu_squared(Vec x) noexcept nogil:
    return relu(x) * relu(x)


cdef inline Vec relu_squared_slope(Vec x) noexcept nogil:
    return 2 * relu(x)


cdef inline Vec relu_squared_slope_y(Vec y) noexcept nogil:
    return 2 * square_root(relu(y))


cdef inline Vec threshold(Vec x, real threshold, real value) noexcept nogil:
    return select(x <= threshold, value, x)


cdef inline Vec threshold_slope(Vec x, real threshold, real value) noexcept nogil:
    return keep_nan(x, select(x <= threshold, 0, 1))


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
    if min_val < -HUGE_REAL or max_val > HUGE_REAL:
        x = clamp(x, -HUGE_REAL, HUGE_REAL)  # so that an infinite x lies inside an infinite bound
    return keep_nan(x, select(between(x, min_val, max_val), 1, 0))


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


# Shrinking towards 0

cdef inline Vec softshrink(Vec x, real lambd) noexcept nogil:
    return x - clamp(x, -lambd, lambd)


cdef inline Vec hardshrink(Vec x, real lambd) noexcept nogil:
    return select(magnitude(x) <= lambd, 0, x)


cdef inline Vec shrink_slope(Vec x, real lambd) noexcept nogil:
    return threshold_slope(magnitude(x), lambd, 0)


cdef inline Vec shrink_slope_y(Vec y, real lambd) noexcept nogil:
    return shrink_slope(y, 0)


cdef inline Vec tanhshrink(Vec x) noexcept nogil:
    """A fraction of positive terms, so that nothing cancels; where tanh is 1, a line of slope 1."""
    cdef Vec near = clamp(x, -SHRINK_END, SHRINK_END)
    cdef Vec z = near * near
    cdef Vec q = shrink_denominator(z)
    return mul_add(near, (z * q) / mul_add(z, q, shrink_numerator(z)), x - near)


cdef inline Vec tanhshrink_slope(Vec x) noexcept nogil:
    return tanh(x) * tanh(x)


# Exponential linear units

cdef inline Vec elu(Vec x, real alpha) noexcept nogil:
    cdef Vec left = expm1(x)
    if alpha != 1:
        if fabs(alpha) >= 256:  # it would bring back the tiny x that expm1 flushes
            left = select(x > -1e-20, x, left)
        left = left * alpha
    return select(x > 0, x, left)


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
    return logistic(x, PRECISE)


cdef inline Vec logistic_density(real rate, Vec x) noexcept nogil:
    """The slope of sigmoid at rate * x."""
    cdef Vec e = decay(rate, magnitude(x), ROUGH)
    return e / mul_add(e, e + 2, 1)


cdef inline Vec sigmoid_slope(Vec x) noexcept nogil:
    return logistic_density(1, x)


cdef inline Vec sigmoid_slope_y(Vec y) noexcept nogil:
    return y * (1 - y)


cdef inline Vec tanh(Vec x) noexcept nogil:
    return tanh_in_range(clamp(x, -20, 20))  # it rounds to 1 from there on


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
    return logistic(multiply(x, beta), ROUGH)


cdef inline Vec softplus_slope_y(Vec y, real beta) noexcept nogil:
    return 0 - expm1(-beta * y)


cdef inline Vec log_sigmoid(Vec x) noexcept nogil:
    return minimum(0, x) - softplus_excess(x)


cdef inline Vec log_sigmoid_slope(Vec x) noexcept nogil:
    return logistic(-x, ROUGH)


cdef inline Vec log_sigmoid_slope_y(Vec y) noexcept nogil:
    return 0 - expm1(y)


cdef inline Vec hypotenuse(Vec u) noexcept nogil:
    """sqrt(u^2 + 1) for u >= 0. It rounds to u beyond 1e9, long before u^2 overflows."""
    cdef Vec near = minimum(1e9, u)
    return maximum(u, square_root(mul_add(near, near, 1)))


cdef inline Vec squareplus(Vec x, real b) noexcept nogil:
    """relu(x) plus the value at -|x|, with its root in the denominator so that nothing cancels."""
    cdef Vec u = magnitude(x) * (1 / sqrt(b))
    return relu(x) + (0.5 * sqrt(b)) / (u + hypotenuse(u))


cdef inline Vec squareplus_slope(Vec x, real b) noexcept nogil:
    cdef Vec u = magnitude(x) * (1 / sqrt(b))
    return mirrored(x, 0.5 / (hypotenuse(u) * (u + hypotenuse(u))))


cdef inline Vec squareplus_slope_y(Vec y, real b) noexcept nogil:
    cdef Vec u = minimum(1e9, y * (2 / sqrt(b)))
    return (u * u) / mul_add(u, u, 1)


# x times a gate. Bounding x, or selecting 0, where the gate is closed keeps inf * 0 out.

cdef inline Vec logistic_gate_slope(Vec w, Vec stretch) noexcept nogil:
    """The slope of x sigmoid(w(x)) at x = -a, for an odd w, from w(a) and a w'(a)."""
    cdef Vec e = exp_in_range(-1, w, ROUGH)
    return e * ((1 - stretch) + e) / mul_add(e, e + 2, 1)


cdef inline Vec logistic_gate(Vec x, Vec u) noexcept nogil:
    """x sigmoid(u); 0 where the gate would be subnormal, with too few digits for the product."""
    return select(u < log(2 * TINY), 0, x * logistic_in_range(u, PRECISE))


cdef inline Vec unit_silu(Vec x) noexcept nogil:
    return logistic_gate(x, x)


cdef inline Vec unit_silu_slope(Vec x) noexcept nogil:
    cdef Vec a = minimum(-exp_floor(), magnitude(x))
    return mirrored(x, logistic_gate_slope(a, a))


cdef inline Vec silu(Vec x, real beta) noexcept nogil:
    if beta == 1:
        return unit_silu(x)
    return logistic_gate(x, times(Vec(beta), x))


cdef inline Vec silu_slope(Vec x, real beta) noexcept nogil:
    if beta == 1:
        return unit_silu_slope(x)
    return keep_nan(x, unit_silu_slope(times(Vec(beta), x)))


cdef inline Vec gelu_rate(Vec x, double factor, double cubic_weight) noexcept nogil:
    """factor * w / x, where gelu_tanh's gate is sigmoid(w)."""
    cdef double linear = factor * 1.5957691216057307117597842397375  # 2 sqrt(2 / pi)
    return mul_add(x * x, linear * 0.044715 * cubic_weight, linear)


cdef inline Vec gelu_tanh(Vec x) noexcept nogil:
    cdef real closed = -9.9 if BITS == 32 else -21.1  # the gate is about to become subnormal
    cdef Vec u = minimum(8, x)  # it has rounded to 1
    return select(x < closed, 0, x * binary_logistic(u, gelu_rate(u, -M_LOG2E, 1)))


cdef inline Vec gelu_tanh_slope(Vec x) noexcept nogil:
    cdef Vec a = minimum(30, magnitude(x))
    cdef Vec w = minimum(-exp_floor(), a * gelu_rate(a, 1, 1))
    return mirrored(x, logistic_gate_slope(w, a * gelu_rate(a, 1, 3)))


cdef inline Vec tail_distance(Vec x) noexcept nogil:
    return minimum(sqrt(-2 * exp_floor()), magnitude(x))


cdef inline Vec gelu(Vec x) noexcept nogil:
    """relu(x) - a Phi(-a) with a = |x|: nothing cancels in the negative tail."""
    if not HAS_FMA:  # the product below may then underflow alone, and leave x for x / 2
        x = select(magnitude(x) < 4 * TINY, 0, x)
    cdef Vec a = tail_distance(x)
    cdef Vec density = normal_density(a, ROUGH)
    cdef Vec ratio = scaled_tail_ratio(a)
    return mul_add(-ratio, density, relu(x))


cdef inline Vec gelu_slope(Vec x) noexcept nogil:
    cdef Vec a = tail_distance(x)
    cdef Vec density = normal_density(a, PRECISE)
    return mirrored(x, density * (tail_ratio(a) - a))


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
