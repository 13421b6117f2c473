// Vec, the type that formulas are written in: a bundle of BUNDLE registers. Its independent chains of
// instructions hide one another's latency.
#pragma once

#include "register.h"

namespace fastact {

constexpr int LANES = BUNDLE * WIDTH;

#define EACH_REGISTER _Pragma("GCC unroll 8") for (int i = 0; i < BUNDLE; i++)
#define BUNDLE_OF(Type, expression) \
    Type result;                    \
    EACH_REGISTER result.r[i] = expression; \
    return result

struct Mask {
    reg::Flags r[BUNDLE];
};

struct Vec {
    reg::Reals r[BUNDLE];
    Vec() = default;
    PRIMITIVE Vec(real value) { EACH_REGISTER r[i] = reg::splat(value); }
};

#define UNARY(name, expression) \
    PRIMITIVE Vec name(const Vec& a) { BUNDLE_OF(Vec, expression(a.r[i])); }
#define BINARY(Result, name, function) \
    PRIMITIVE Result name(const Vec& a, const Vec& b) { BUNDLE_OF(Result, function(a.r[i], b.r[i])); }
#define OPERATOR(Type, op) \
    PRIMITIVE Type operator op(const Type& a, const Type& b) { BUNDLE_OF(Type, a.r[i] op b.r[i]); }

OPERATOR(Vec, +)
OPERATOR(Vec, -)
OPERATOR(Vec, *)
OPERATOR(Vec, /)
OPERATOR(Mask, &)
OPERATOR(Mask, |)
UNARY(operator-, -)
UNARY(magnitude, reg::magnitude)
UNARY(square_root, reg::square_root)
UNARY(power_of_two, reg::power_of_two)
UNARY(mantissa, reg::mantissa)
UNARY(exponent, reg::exponent)
BINARY(Mask, operator<, reg::less)
BINARY(Mask, operator<=, reg::less_equal)
BINARY(Mask, operator==, reg::equal)
BINARY(Mask, operator!=, reg::unequal)
BINARY(Vec, minimum, reg::minimum)
BINARY(Vec, maximum, reg::maximum)
BINARY(Vec, with_sign, reg::with_sign)
BINARY(Vec, scale, reg::scale)

PRIMITIVE Mask operator>(const Vec& a, const Vec& b) { return b < a; }
PRIMITIVE Mask operator>=(const Vec& a, const Vec& b) { return b <= a; }
PRIMITIVE Mask is_positive(const Vec& a) { BUNDLE_OF(Mask, reg::is_positive(a.r[i])); }

PRIMITIVE Vec select(const Mask& mask, const Vec& a, const Vec& b) {
    BUNDLE_OF(Vec, reg::select(mask.r[i], a.r[i], b.r[i]));
}
PRIMITIVE Vec mul_add(const Vec& a, const Vec& b, const Vec& c) {
    BUNDLE_OF(Vec, reg::mul_add(a.r[i], b.r[i], c.r[i]));
}
PRIMITIVE Vec lookup(const real* table, const Vec& steps) {
    BUNDLE_OF(Vec, reg::lookup(table, steps.r[i]));
}
PRIMITIVE Vec lane_numbers() { BUNDLE_OF(Vec, reg::iota() + real(i * WIDTH)); }

PRIMITIVE real lane(const Vec& a, ptrdiff_t index) { return ((const real*)a.r)[index]; }
PRIMITIVE void set_lane(Vec& a, ptrdiff_t index, real value) { ((real*)a.r)[index] = value; }

template <class Combine>
PRIMITIVE real fold(Vec a, Combine combine) {
    _Pragma("GCC unroll 3") for (int half = BUNDLE / 2; half; half /= 2)
        EACH_REGISTER if (i < half) a.r[i] = combine(a.r[i], a.r[(i + half) % BUNDLE]);
    return reg::fold(a.r[0], combine);
}
PRIMITIVE real sum_of_lanes(const Vec& a) {
    return fold(a, [](reg::Reals x, reg::Reals y) { return x + y; });
}
PRIMITIVE real largest_lane(const Vec& a) {
    return fold(a, [](reg::Reals x, reg::Reals y) { return reg::maximum(x, y); });
}

template <int Terms>
struct Polynomial {
    real coefficients[Terms];  // constant term first

    // factor * P(stretch * x). Both fold into the coefficients, exactly if they are powers of two.
    // A zero between two other coefficients costs nothing, and a leading 1 only an addition.
    PRIMITIVE Vec operator()(const Vec& x, real stretch = 1, real factor = 1) const {
        real c[Terms];
        _Pragma("GCC unroll 32") for (int k = 0; k < Terms; k++, factor *= stretch)
            c[k] = coefficients[k] * factor;
        Vec sum = c[Terms - 1], square = x * x;
        _Pragma("GCC unroll 32") for (int k = Terms - 2; k >= 0; k--) {
            if (c[k] == 0) continue;
            if (k == Terms - 2 && c[k + 1] == 1) sum = x + c[k];
            else sum = mul_add(sum, c[k + 1] == 0 ? square : x, c[k]);
        }
        return sum;
    }
};

}  // namespace fastact
