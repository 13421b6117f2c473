"""exp, its relatives, log1p and the Gaussian tail, each only as general as the formulas need."""

from libc.math cimport M_LN2, M_LOG2E, fabs

from .vector cimport (
    BITS, HAS_FMA, HUGE_REAL, ROUNDER, TINY, WHOLE_ROUNDER, Vec, exponent, lookup, mantissa,
    maximum, minimum, mul_add, power_of_two, real, scale, select,
)


cdef extern from "<coefficients.h>" namespace "fastact" nogil:
    const real LN2_HIGH, LN2_LOW, SHRINK_END
    const real* POWERS
    const real* POWER_ERRORS
    const int TABLE_BITS "TABLE_BITS"
    const int ZERO_EXPONENT, INFINITE_EXPONENT
    Vec exp_series(Vec, real stretch, real factor)
    Vec exp_divisor(Vec, real stretch, real factor)
    Vec expm1_series(Vec)
    Vec tanh_series(Vec)
    Vec atanh_series(Vec)
    Vec shrink_numerator(Vec)
    Vec shrink_denominator(Vec)
    Vec tail_numerator(Vec)
    Vec tail_denominator(Vec)


# A rough exponential saves an operation by taking ln 2 rounded. It is off by up to |x| / 3 ULP
# more, which suits bounds that allow for the rounding of x itself.
cdef enum Care:
    ROUGH
    PRECISE


cdef inline real exp_floor() noexcept nogil:
    """The argument at which the exponential here is 0."""
    return (ZERO_EXPONENT + 0.25) * M_LN2


cdef inline real exp_ceiling() noexcept nogil:
    """The argument at which it is infinite."""
    return (INFINITE_EXPONENT + 0.25) * M_LN2


# These take the exponential of rate * x. The rate is a power of two or its negative, which folds
# into the constants and so costs nothing.

cdef inline Vec to_steps(real rate, Vec x) noexcept nogil:
    return mul_add(x, rate * M_LOG2E, ROUNDER)


cdef inline Vec remainder_of(real rate, Vec x, Vec n, Care care) noexcept nogil:
    """r in rate * x = n ln 2 + rate * r."""
    cdef real low = LN2_LOW if care == PRECISE else <real>M_LN2 - LN2_HIGH
    cdef Vec r = mul_add(n, -LN2_HIGH / rate, x)
    if low == 0:
        return r
    return mul_add(n, -low / rate, r)


cdef inline Vec power_at(Vec steps) noexcept nogil:
    """2^n"""
    return scale(lookup(POWERS, steps), steps)


cdef inline Vec exp_in_range(real rate, Vec x, Care care) noexcept nogil:
    """2^n exp(rate * r), for rate * x from the floor to the ceiling."""
    cdef Vec steps = to_steps(rate, x)
    cdef Vec r = remainder_of(rate, x, steps - ROUNDER, care)
    cdef Vec series = exp_series(r, rate, rate)
    if TABLE_BITS == 0:
        return scale(mul_add(r, series, 1), steps)
    cdef Vec excess = r * series  # added last, so that its rounding hardly counts
    cdef Vec power = lookup(POWERS, steps)
    return scale(mul_add(power, excess, power), steps)


cdef inline Vec decay(real rate, Vec x, Care care) noexcept nogil:
    """exp(-rate * x) for rate * x above minus the ceiling."""
    return exp_in_range(-rate, minimum(-exp_floor() / rate, x), care)


cdef inline Vec exp_nonpositive(Vec x, Care care) noexcept nogil:
    return exp_in_range(1, maximum(exp_floor(), x), care)


cdef inline Vec exp(Vec x, Care care) noexcept nogil:
    return exp_nonpositive(minimum(exp_ceiling(), x), care)


cdef inline Vec expm1_in_range(Vec x) noexcept nogil:
    """2^n expm1(r) + (2^n - 1), from the floor up to overflow; rough above 0."""
    cdef Vec steps = to_steps(1, x)
    cdef Vec r = remainder_of(1, x, steps - ROUNDER, ROUGH)
    cdef Vec series = mul_add(r, expm1_series(r), 1)
    cdef Vec excess = mul_add(r, series, lookup(POWER_ERRORS, steps))
    cdef Vec power = power_at(steps)
    return mul_add(power, excess, power - 1)


cdef inline Vec expm1(Vec x) noexcept nogil:
    return expm1_in_range(maximum(exp_floor(), x))


cdef inline Vec logistic_of_parts(Vec steps, real rate, Vec r) noexcept nogil:
    """1 / (1 + 2^n exp(rate * r)).

    As a fraction p / q the exponential needs half the terms, and one division serves both.
    """
    cdef Vec q = exp_divisor(r, rate, 1 / rate)
    cdef Vec p = q + r
    return q / mul_add(power_at(steps), p, q)


cdef inline Vec logistic_in_range(Vec x, Care care) noexcept nogil:
    """1 / (1 + exp(-x)), for x above minus the ceiling. It rounds to 1 beyond 40."""
    x = minimum(40, x)
    cdef Vec steps = to_steps(-1, x)
    return logistic_of_parts(steps, -1, remainder_of(-1, x, steps - ROUNDER, care))


cdef inline Vec logistic(Vec x, Care care) noexcept nogil:
    return logistic_in_range(maximum(-exp_ceiling(), x), care)


cdef inline Vec binary_logistic(Vec u, Vec v) noexcept nogil:
    """1 / (1 + 2^(u v)), for a power from the floor to the ceiling. u v is never rounded."""
    cdef Vec steps = mul_add(u, v, ROUNDER)
    return logistic_of_parts(steps, M_LN2, mul_add(u, v, ROUNDER - steps))


cdef inline Vec tanh_in_range(Vec x) noexcept nogil:
    """The addition theorem for x = n ln 2 / 2 + r, with tanh(n ln 2 / 2) = (2^n - 1) / (2^n + 1).

    Without a table those two are exact, so nothing is lost near 0.
    """
    cdef Vec steps = mul_add(x, 2 * M_LOG2E, WHOLE_ROUNDER)
    cdef Vec r = remainder_of(2, x, steps - WHOLE_ROUNDER, ROUGH)
    cdef Vec t = r * tanh_series(r * r)
    cdef Vec above = power_of_two(steps) + 1
    cdef Vec below = -(1 - power_of_two(steps))  # keeps the sign of x = -0
    return mul_add(above, t, below) / mul_add(below, t, above)


cdef inline Vec log1p_unit(Vec x) noexcept nogil:
    """log(1 + x) = 2 atanh(s) for 0 <= x <= 1, with s = x / (2 + x).

    Writing 2 s as x - s x keeps the rounding of s out of the leading term.
    """
    cdef Vec s = x / (2 + x)
    cdef Vec z = s * s
    return mul_add(-s, mul_add(-z, atanh_series(z), x), x)


cdef inline Vec log1p(Vec x) noexcept nogil:
    """log(1 + x) for finite x >= 0."""
    cdef Vec k = exponent(1 + x)
    cdef Vec fraction = select(x >= 1, mantissa(1 + x) - 1, x)
    return mul_add(select(x >= 1, k, 0), M_LN2, log1p_unit(fraction))


cdef inline Vec square_error(Vec a) noexcept nogil:
    """What rounding takes from a * a."""
    if HAS_FMA:
        return mul_add(a, a, -(a * a))
    # Veltkamp's split: the upper half of the digits has an exact square.
    cdef Vec spread = a * (2.0 ** 12 + 1 if BITS == 32 else 2.0 ** 27 + 1)
    cdef Vec upper = spread - (spread - a)
    return (upper * upper - a * a) + (a - upper) * (a + upper)


cdef inline Vec normal_density(Vec a, Care care) noexcept nogil:
    """exp(-a^2 / 2) / sqrt(2 pi), down to the floor. Rounding a^2 would cost up to 100 ULP."""
    cdef real peak = 0.39894228040143267793994605993438
    cdef Vec steps = to_steps(-0.5, a * a)
    cdef Vec r = remainder_of(-0.5, a * a, steps - ROUNDER, care) + square_error(a)
    cdef Vec series = mul_add(r, exp_series(r, -0.5, -0.5 * peak), peak)
    return series * power_at(steps)


# For a from 0 to where it underflows, Phi(-a) is the rough density over a + P(a) / Q(a). As a grows
# P / Q fades, and its rounding errors with it.

cdef inline Vec tail_ratio(Vec a) noexcept nogil:
    """Phi(-a) / density"""
    cdef Vec q = tail_denominator(a)
    return q / mul_add(a, q, tail_numerator(a))


cdef inline Vec scaled_tail_ratio(Vec a) noexcept nogil:
    """a Phi(-a) / density"""
    cdef Vec q = a * tail_denominator(a)
    return q / (q + tail_numerator(a))


cdef inline Vec times(Vec factor, Vec x) noexcept nogil:
    """factor * x, but 0 for a zero factor whatever x is."""
    return select(factor != 0, factor * x, 0)


cdef inline Vec keep_nan(Vec x, Vec result) noexcept nogil:
    return select(x != x, x, result)


cdef inline Vec multiply(Vec x, real factor) noexcept nogil:
    """A parameter is usually 1, and a predictable branch costs less than a product."""
    if factor == 1:
        return x
    return x * factor


cdef inline Vec divide(Vec x, real divisor) noexcept nogil:
    """By a product, unless the reciprocal would overflow or lose digits."""
    if 8 * TINY < fabs(divisor) < HUGE_REAL / 8:
        return multiply(x, 1 / divisor)
    return x / divisor
