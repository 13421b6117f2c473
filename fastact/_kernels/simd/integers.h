// One register of 64-bit integers, with as much arithmetic as a random number generator needs.
#pragma once

#include "memory.h"

namespace fastact {

using Longs = reg::Vector<uint64_t>;
constexpr int LONG_LANES = REGISTER_BYTES / 8;

PRIMITIVE Longs in_every_lane(uint64_t value) { return Longs{} + value; }

template <size_t... I>
PRIMITIVE Longs counting(std::index_sequence<I...>) { return Longs{I...}; }
PRIMITIVE Longs counting_from(uint64_t first) {
    return counting(std::make_index_sequence<LONG_LANES>{}) + first;
}

PRIMITIVE Longs long_product(Longs a, Longs b) {
#if defined(__SSE2__)
    using Bits = reg::Vector<long long>;
    return (Longs)JOIN(X86_PREFIX, mul, _epu32)((Bits)a, (Bits)b);
#else
    return (Longs)vmull_u32(vmovn_u64((uint64x2_t)a), vmovn_u64((uint64x2_t)b));
#endif
}

struct LowHalves {
    static constexpr int at(int half) { return half + half % 2 * (2 * LONG_LANES - 1); }
};
PRIMITIVE Longs join_low_halves(Longs low, Longs high) {
    return (Longs)shuffle<LowHalves>((reg::Vector<uint32_t>)low, (reg::Vector<uint32_t>)high);
}

PRIMITIVE bool has_any_bit(Longs a) {
#if defined(__AVX512F__)
    return _mm512_test_epi64_mask((__m512i)a, (__m512i)a);
#elif defined(__AVX2__)
    return !_mm256_testz_si256((__m256i)a, (__m256i)a);
#else
    return a[0] | a[1];
#endif
}

PRIMITIVE void store_in_turns(char* to, Longs a, Longs b) {
    reg::store_all(to, shuffle<Interleave<LONG_LANES, 0>>(a, b), false);
    reg::store_all(to + sizeof a, shuffle<Interleave<LONG_LANES, LONG_LANES / 2>>(a, b), false);
}

namespace reg {

template <size_t... I>
PRIMITIVE Flags flags_of(uint64_t bits, std::index_sequence<I...>) {
#if defined(__AVX512F__)
    return bits;
#else
    return is_positive((Reals)(Words{Word(1) << I...} & Word(bits)));
#endif
}

}  // namespace reg

PRIMITIVE Mask load_bits(const char* from, ptrdiff_t first) {
    static_assert(LANES + 7 <= 64);
    uint64_t bits = reg::load_all<uint64_t>(from + (first >> 3)) >> (first & 7);
    BUNDLE_OF(Mask, reg::flags_of(bits >> i * WIDTH, std::make_index_sequence<WIDTH>{}));
}

}  // namespace fastact
