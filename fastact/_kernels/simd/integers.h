// Vectors of 64-bit integers, with as much arithmetic as a random number generator needs.
#pragma once

#include "memory.h"

namespace fastact {
namespace reg {

using Longs = Vector<uint64_t>;
constexpr int LONGS = REGISTER_BYTES / 8;

PRIMITIVE Longs long_product(Longs a, Longs b) {
#if defined(__SSE2__)
    using Bits = Vector<long long>;
    return (Longs)JOIN(X86_PREFIX, mul, _epu32)((Bits)a, (Bits)b);
#else
    return (Longs)vmull_u32(vmovn_u64((uint64x2_t)a), vmovn_u64((uint64x2_t)b));
#endif
}

template <size_t... I>
PRIMITIVE Longs long_iota(std::index_sequence<I...>) { return Longs{I...}; }

struct LowHalves {
    static constexpr int at(int lane) { return lane + lane % 2 * (2 * LONGS - 1); }
};
PRIMITIVE Longs join_low_halves(Longs a, Longs b) {
    return (Longs)shuffle<LowHalves>((Vector<uint32_t>)a, (Vector<uint32_t>)b);
}

PRIMITIVE Flags at_least(Vector<uint32_t, WIDTH> words, uint32_t limit) {
#if defined(__AVX512F__) && FASTACT_BITS == 32
    return _mm512_cmpge_epu32_mask((__m512i)words, _mm512_set1_epi32(limit));
#elif defined(__AVX512F__)
    return _mm256_cmpge_epu32_mask((__m256i)words, _mm256_set1_epi32(limit));
#else
    return (Flags)__builtin_convertvector(words >= limit, SignedWords);
#endif
}

}  // namespace reg

// A product takes long, so this bundle is larger than a Vec.
constexpr int LONG_BUNDLE = 4, LONG_LANES = LONG_BUNDLE * reg::LONGS;

#define EACH_LONG_REGISTER _Pragma("GCC unroll 4") for (int i = 0; i < LONG_BUNDLE; i++)
#define LONGS_OF(expression)                     \
    Longs result;                                \
    EACH_LONG_REGISTER result.r[i] = expression; \
    return result

struct Longs {
    reg::Longs r[LONG_BUNDLE];
    Longs() = default;
    PRIMITIVE Longs(uint64_t value) { EACH_LONG_REGISTER r[i] = reg::Longs{} + value; }
};

PRIMITIVE Longs operator^(const Longs& a, const Longs& b) { LONGS_OF(a.r[i] ^ b.r[i]); }
PRIMITIVE Longs high_half(const Longs& a) { LONGS_OF(a.r[i] >> 32); }
PRIMITIVE Longs long_product(const Longs& a, const Longs& b) {
    LONGS_OF(reg::long_product(a.r[i], b.r[i]));
}
PRIMITIVE Longs counting_from(uint64_t first) {
    LONGS_OF(reg::long_iota(std::make_index_sequence<reg::LONGS>{}) + i * reg::LONGS + first);
}

PRIMITIVE void store_low_halves(uint32_t* to, const Longs& a, const Longs& b, const Longs& c, const Longs& d) {
    constexpr int N = reg::LONGS;
    EACH_LONG_REGISTER {
        reg::Longs ab = reg::join_low_halves(a.r[i], b.r[i]), cd = reg::join_low_halves(c.r[i], d.r[i]);
        reg::store_all((char*)(to + 4 * N * i), shuffle<Interleave<N, 0>>(ab, cd), false);
        reg::store_all((char*)(to + 4 * N * i + 2 * N), shuffle<Interleave<N, N / 2>>(ab, cd), false);
    }
}

PRIMITIVE Mask words_at_least(const uint32_t* words, uint32_t limit) {
    using Words = reg::Vector<uint32_t, WIDTH>;
    BUNDLE_OF(Mask, reg::at_least(reg::load_all<Words>((const char*)(words + i * WIDTH)), limit));
}

}  // namespace fastact
