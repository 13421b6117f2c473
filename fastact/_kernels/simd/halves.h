// Conversions between float32 and the 16-bit floats, rounding to nearest even.
#pragma once

#include "register.h"

#if FASTACT_BITS == 32
namespace fastact::reg {

using Halves = Vector<uint16_t, WIDTH>;  // as many as one register of floats
using HalfPairs = Vector<uint16_t>;      // as many as two

template <int Offset>
struct EveryOther {
    static constexpr int at(int lane) { return 2 * lane + Offset; }
};
template <int Offset>
PRIMITIVE HalfPairs halves_of(Reals a, Reals b) {
    return shuffle<EveryOther<Offset>>((HalfPairs)a, (HalfPairs)b);
}

PRIMITIVE Words widen(Halves halves) {
#if defined(__AVX512F__)
    return (Words)_mm512_cvtepu16_epi32((__m256i)halves);
#elif defined(__AVX2__)
    return (Words)_mm256_cvtepu16_epi32((__m128i)halves);
#else
    return __builtin_convertvector(halves, Words);
#endif
}

PRIMITIVE Reals from_bfloat16(Halves halves) { return (Reals)(widen(halves) << 16); }

PRIMITIVE HalfPairs to_bfloat16(Reals a, Reals b) {
    HalfPairs kept = halves_of<1>(a, b), dropped = halves_of<0>(a, b);
    // A NaN whose kept bits are all set must not carry into the sign.
    auto round_up = ((dropped | (kept & 1)) > 0x8000) & ((kept | 0x8000) != 0xFFFF);
    return round_up ? kept + 1 : kept;
}

#if defined(__AVX512F__)
PRIMITIVE Reals from_float16(Halves halves) { return _mm512_cvtph_ps((__m256i)halves); }
PRIMITIVE HalfPairs to_float16(Reals a, Reals b) {
    return (HalfPairs)_mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvtps_ph(a, 0)),
                                         _mm512_cvtps_ph(b, 0), 1);
}
#elif defined(__F16C__)
PRIMITIVE Reals from_float16(Halves halves) { return _mm256_cvtph_ps((__m128i)halves); }
PRIMITIVE HalfPairs to_float16(Reals a, Reals b) {
    return (HalfPairs)_mm256_set_m128i(_mm256_cvtps_ph(b, 0), _mm256_cvtps_ph(a, 0));
}
#elif defined(__aarch64__)
PRIMITIVE Reals from_float16(Halves halves) { return vcvt_f32_f16((float16x4_t)halves); }
PRIMITIVE HalfPairs to_float16(Reals a, Reals b) {
    return (HalfPairs)vcvt_high_f16_f32(vcvt_f16_f32(a), b);
}
#else
constexpr Word REBIAS = (127 - 15) << 23;
constexpr real SMALLEST_NORMAL_HALF = 0x1p-14f;

PRIMITIVE Reals from_float16(Halves halves) {
    Words bits = widen(halves);
    Words moved = ((bits & 0x7FFF) << 13) + REBIAS;
    Reals value = (Reals)moved;
    // A subnormal was read with an implicit leading one, and at half its size.
    value = select(less(value, splat(SMALLEST_NORMAL_HALF)), value * 2 - SMALLEST_NORMAL_HALF, value);
    value = select(less(value, splat(0x1p16f)), value, (Reals)(moved + REBIAS));
    return with_sign(value, (Reals)(bits << 16));
}
PRIMITIVE Reals float16_bits(Reals a) {
    Reals size = minimum(splat(0x1p16f), magnitude(a));
    Words bits = (Words)size;
    Words normal = (bits - REBIAS + 0xFFF + (bits >> 13 & 1)) >> 13;
    Words subnormal = (Words)(size + 0.5f) & 0x7FF;  // floats near 1/2 are 2^-24 apart too
    Reals half = select(less(size, splat(SMALLEST_NORMAL_HALF)), (Reals)subnormal, (Reals)normal);
    half = select(unequal(a, a), (Reals)(Words{} + 0x7E00), half);
    return (Reals)((Words)half | ((Words)a & SIGN) >> 16);
}
PRIMITIVE HalfPairs to_float16(Reals a, Reals b) {
    return halves_of<0>(float16_bits(a), float16_bits(b));
}
#endif

}  // namespace fastact::reg
#endif
