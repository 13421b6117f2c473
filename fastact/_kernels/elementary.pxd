"""exp, expm1, log1p and the Gaussian tail, each only as general as the formulas need."""

from libc.math cimport M_LN2, M_LOG2E, fabs

from .vector cimport (
    HAS_FMA, HUGE_REAL, ROUNDER, TINY, Vec, exponent, lookup, mantissa, maximum, minimum, mul_add,
    real, scale, select,
)


cdef extern from "<coefficients.h>" namespace "fastact" nogil:
    const real LN2_HIGH, LN2_LOW
    const real* POWERS
    const real* POWER_ERRORS
    const int ZERO_EXPONENT, INFINITE_EXPONENT
    Vec exp_series(Vec, real stretch, real factor)
    Vec expm1_series(Vec, real stretch, real factor)
    Vec atanh_series(Vec)
    Vec tail_numerator(Vec)
    Vec tail_denominator(Vec)


# A rough exponential saves three operations. It is off by up to 1 + |x| / 3 ULP more, which
# suits bounds that allow for the rounding of x itself.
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


cdef inline Vec remainder_of(real rate, Vec x, Vec steps, Care care) noexcept nogil:
    """r in rate * x = n ln 2 + rate * r."""
    cdef Vec n = steps - ROUNDER
    cdef Vec r = mul_add(n, -LN2_HIGH / rate, x)
    if care == PRECISE or not HAS_FMA:
        r = mul_add(n, -LN2_LOW / rate, r)
    return r


cdef inline Vec exp_in_range(real rate, Vec x, Care care) noexcept nogil:
    """2^n exp(rate * r), for rate * x from the floor to the ceiling."""
    cdef Vec steps = to_steps(rate, x)
    cdef Vec r = remainder_of(rate, x, steps, care)
    cdef Vec power = lookup(POWERS, steps)
    cdef Vec excess = r * exp_series(r, rate, rate)
    if care == PRECISE:
        excess = mul_add(r, exp_series(r, rate, rate), lookup(POWER_ERRORS, steps))
    return scale(mul_add(power, excess, power), steps)


cdef inline Vec expm1_in_range(real rate, Vec x) noexcept nogil:
    """2^n expm1(rate * r) + (2^n - 1), from the floor up to overflow; rough above 0."""
    cdef Vec steps = to_steps(rate, x)
    cdef Vec r = remainder_of(rate, x, steps, ROUGH)
    cdef Vec power = scale(lookup(POWERS, steps), steps)
    cdef Vec rest = mul_add(r * r, expm1_series(r, rate, rate * rate), lookup(POWER_ERRORS, steps))
    cdef Vec excess = r + rest if rate == 1 else mul_add(r, rate, rest)
    return mul_add(power, excess, power - 1)


cdef inline Vec decay(real rate, Vec x, Care care) noexcept nogil:
    """exp(-rate * x) for rate * x above minus the ceiling."""
    return exp_in_range(-rate, minimum(-exp_floor() / rate, x), care)


cdef inline Vec exp_nonpositive(Vec x, Care care) noexcept nogil:
    return exp_in_range(1, maximum(exp_floor(), x), care)


cdef inline Vec exp(Vec x, Care care) noexcept nogil:
    return exp_nonpositive(minimum(exp_ceiling(), x), care)


cdef inline Vec logistic_denominator(Vec x, Care care) noexcept nogil:
    """1 + exp(-x)"""
    return 1 + decay(1, maximum(-exp_ceiling(), x), care)


cdef inline Vec expm1(Vec x) noexcept nogil:
    return expm1_in_range(1, maximum(exp_floor(), x))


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


cdef inline Vec tail_ratio(Vec a) noexcept nogil:
    """Phi(-a) exp(a^2 / 2), for a from 0 to where the exponential underflows."""
    return tail_numerator(a) / tail_denominator(a)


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
