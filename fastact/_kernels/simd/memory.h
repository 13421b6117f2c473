// Loads and stores of the first `count` lanes of a Vec, at any alignment. Other lanes load as
// zero, and their memory is never touched.
#pragma once

#include "halves.h"
#include "vector.h"

namespace fastact {
namespace reg {

template <class V>
PRIMITIVE V load_all(const char* from) {
    V value;
    memcpy(&value, from, sizeof value);
#if defined(__AVX2__)
    // Or GCC loads again for each use, and a load across two cache lines costs two.
    if constexpr (sizeof(V) == REGISTER_BYTES) asm("" : "+v"(value));
#endif
    return value;
}

// A store that bypasses the cache saves reading the line that it overwrites.
template <class V>
PRIMITIVE void store_all(char* to, V value, [[maybe_unused]] bool bypass_cache) {
#if defined(__SSE2__)
    if (bypass_cache) return X86(stream)((real*)to, (Reals)value);
#endif
    memcpy(to, &value, sizeof value);
}

// Each of these takes the index-th V of `count` items, which lies at the given address.
#if defined(__AVX512F__)
template <class V>
PRIMITIVE uint64_t lanes_in_use(int index, ptrdiff_t count) {
    return _bzhi_u64(~uint64_t(0), count) >> index * (sizeof(V) / sizeof(V{}[0]));
}
PRIMITIVE Flags in_use(int index, ptrdiff_t count) { return lanes_in_use<Reals>(index, count); }

template <class V>
PRIMITIVE V load_some(const char* from, int index, ptrdiff_t count) {
    uint64_t lanes = lanes_in_use<V>(index, count);
    if constexpr (sizeof(V) == 64) return X86(maskz_loadu)(lanes, from);
    else if constexpr (sizeof(V) == 32) return (V)_mm256_maskz_loadu_epi16(lanes, from);
    else {
        __m128i bytes = _mm_maskz_loadu_epi8(lanes & ((1 << WIDTH) - 1), from);
        return load_all<V>((const char*)&bytes);
    }
}
template <class V>
PRIMITIVE void store_some(char* to, V value, int index, ptrdiff_t count) {
    uint64_t lanes = lanes_in_use<V>(index, count);
    if constexpr (std::is_same_v<V, Reals>) X86(mask_storeu)(to, lanes, value);
    else _mm512_mask_storeu_epi16(to, lanes, (__m512i)value);
}
#else
PRIMITIVE Flags in_use(int index, ptrdiff_t count) {
    return less(iota() + real(index * WIDTH), splat(count));
}

template <class V>
PRIMITIVE V load_some(const char* from, int index, ptrdiff_t count) {
#if defined(__AVX2__)
    if constexpr (std::is_same_v<V, Reals>)
        return X86(maskload)((const real*)from, (__m256i)in_use(index, count));
#endif
    ptrdiff_t bytes = count * sizeof(V{}[0]) - index * sizeof(V);
    if (bytes >= ptrdiff_t(sizeof(V))) return load_all<V>(from);
    char some[sizeof(V)] = {};
    if (bytes > 0) memcpy(some, from, bytes);
    return load_all<V>(some);
}
template <class V>
PRIMITIVE void store_some(char* to, V value, int index, ptrdiff_t count) {
    ptrdiff_t bytes = count * sizeof(value[0]) - index * sizeof(V), done = 0;
    if (bytes >= ptrdiff_t(sizeof(V))) return store_all(to, value, false);
    char some[sizeof(V)];
    store_all(some, value, false);
    _Pragma("GCC unroll 4") for (ptrdiff_t size = sizeof(V) / 2; size >= 2; size /= 2)
        if (bytes > 0 && bytes & size) memcpy(to + done, some + done, size), done += size;
}
#endif

template <class V>
PRIMITIVE V load(const char* from, int index, ptrdiff_t count) {
    from += index * sizeof(V);
    return count == LANES ? load_all<V>(from) : load_some<V>(from, index, count);
}
template <class V>
PRIMITIVE void store(char* to, int index, V value, ptrdiff_t count, bool bypass_cache) {
    bypass_cache = bypass_cache && uintptr_t(to) % sizeof(V) == 0;
    to += index * sizeof(V);
    if (count == LANES) store_all(to, value, bypass_cache);
    else store_some(to, value, index, count);
}

PRIMITIVE Flags is_set(Vector<uint8_t, WIDTH> bytes) {
#if defined(__AVX2__)
    __m128i padded{};
    memcpy(&padded, &bytes, sizeof bytes);
#endif
#if defined(__AVX512F__)
    return _mm_test_epi8_mask(padded, padded);
#elif defined(__AVX2__)
    return (SignedWords)JOIN(_mm256_cvtepu8, X86_WORDS, )(padded) > 0;
#else
    return less(Reals{}, __builtin_convertvector(bytes, Reals));
#endif
}

}  // namespace reg

PRIMITIVE Mask first_lanes(ptrdiff_t count) { BUNDLE_OF(Mask, reg::in_use(i, count)); }

PRIMITIVE Vec load(const char* from, ptrdiff_t count) {
    BUNDLE_OF(Vec, reg::load<reg::Reals>(from, i, count));
}
PRIMITIVE void store(char* to, const Vec& a, ptrdiff_t count, bool bypass_cache) {
    EACH_REGISTER reg::store(to, i, a.r[i], count, bypass_cache);
}
PRIMITIVE Vec load_repeated(const char* from) {
    real item;
    memcpy(&item, from, sizeof item);
    return item;
}
PRIMITIVE Mask load_mask(const char* from, ptrdiff_t count) {
    BUNDLE_OF(Mask, reg::is_set(reg::load<reg::Vector<uint8_t, WIDTH>>(from, i, count)));
}

#if FASTACT_BITS == 32
#define HALF_FORMAT(format)                                                                      \
    PRIMITIVE Vec load_##format(const char* from, ptrdiff_t count) {                             \
        BUNDLE_OF(Vec, reg::from_##format(reg::load<reg::Halves>(from, i, count)));              \
    }                                                                                            \
    PRIMITIVE void store_##format(char* to, const Vec& a, ptrdiff_t count, bool bypass_cache) {  \
        EACH_REGISTER if (i % 2)                                                                 \
            reg::store(to, i / 2, reg::to_##format(a.r[i & ~1], a.r[i]), count, bypass_cache);   \
    }
#else  // 16-bit floats are computed in float32: no float64 build calls these.
#define HALF_FORMAT(format)                                                 \
    inline Vec load_##format(const char*, ptrdiff_t) { __builtin_trap(); }  \
    inline void store_##format(char*, const Vec&, ptrdiff_t, bool) { __builtin_trap(); }
#endif
HALF_FORMAT(float16)
HALF_FORMAT(bfloat16)

// Asks for the cache lines of one Vec of items. The address need not be valid.
PRIMITIVE void prefetch(const char* from, ptrdiff_t itemsize) {
    _Pragma("GCC unroll 4") for (ptrdiff_t line = 0; line < LANES * itemsize; line += 64)
        __builtin_prefetch(from + line, 0, 2);
}

}  // namespace fastact
