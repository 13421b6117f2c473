// One SIMD register and its primitives. The compiler's flags pick the instruction set and
// FASTACT_BITS the precision; intrinsics appear only where vector extensions fall short.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "shuffle.h"

#define JOIN_(a, b, c) a##b##c
#define JOIN(a, b, c) JOIN_(a, b, c)
#define X86(operation) JOIN(X86_PREFIX, operation, X86_SUFFIX)
#define NEON(operation) JOIN(v, operation, NEON_SUFFIX)

// TABLE_BITS: log2 of the entries that one permute can look up.
#if defined(__AVX512F__)
#define REGISTER_BYTES 64
#define X86_PREFIX _mm512_
#define TABLE_BITS (FASTACT_BITS == 32 ? 5 : 4)
#elif defined(__AVX2__)
#define REGISTER_BYTES 32
#define X86_PREFIX _mm256_
#define TABLE_BITS (FASTACT_BITS == 32 ? 3 : 0)
#else
#define REGISTER_BYTES 16
#define X86_PREFIX _mm_
#define TABLE_BITS 0
#endif

#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

namespace fastact {

#if FASTACT_BITS == 32
using real = float;
using Word = uint32_t;
using SignedWord = int32_t;
#define X86_SUFFIX _ps
#define X86_WORDS _epi32
#define NEON_SUFFIX q_f32
#else
using real = double;
using Word = uint64_t;
using SignedWord = int64_t;
#define X86_SUFFIX _pd
#define X86_WORDS _epi64
#define NEON_SUFFIX q_f64
#endif

using Limits = std::numeric_limits<real>;
constexpr real TINY = Limits::min(), HUGE_REAL = Limits::max(), INF = Limits::infinity();
constexpr int WIDTH = REGISTER_BYTES / sizeof(real);
constexpr int FRACTION_BITS = Limits::digits - 1, EXPONENT_BIAS = Limits::max_exponent - 1;

// n + ROUNDER rounds n to a table step and leaves n + EXPONENT_BIAS in the low bits.
constexpr real ROUNDER = real(Word(3) << (FRACTION_BITS - TABLE_BITS - 1)) + EXPONENT_BIAS;
// Likewise, to a whole number.
constexpr real WHOLE_ROUNDER = real(Word(3) << (FRACTION_BITS - 1)) + EXPONENT_BIAS;

// The powers of two at which `scale` gives zero and infinity.
constexpr int ZERO_EXPONENT = -EXPONENT_BIAS - (REGISTER_BYTES == 64 ? FRACTION_BITS + 2 : 0);
constexpr int INFINITE_EXPONENT = EXPONENT_BIAS + 1;

namespace reg {

template <class T, int N = REGISTER_BYTES / sizeof(T)>
using Vector = typename VectorOf<T, N>::type;

using Reals = Vector<real>;
using Words = Vector<Word>;
using SignedWords = Vector<SignedWord>;
constexpr Word SIGN = Word(1) << (FASTACT_BITS - 1);

PRIMITIVE Reals splat(real value) { return value - Reals{}; }

template <size_t... I>
PRIMITIVE Reals iota(std::index_sequence<I...>) { return Reals{real(I)...}; }
PRIMITIVE Reals iota() { return iota(std::make_index_sequence<WIDTH>{}); }

#if defined(__AVX512F__)
using Flags = decltype(JOIN(X86(cmp), _mask, )(Reals{}, Reals{}, 0));
#define COMPARE(a, op, b, name, predicate) JOIN(X86(cmp), _mask, )(a, b, predicate)
PRIMITIVE Reals select(Flags flags, Reals a, Reals b) { return X86(mask_blend)(flags, b, a); }
PRIMITIVE Flags is_positive(Reals a) {
    return JOIN(_mm512_cmpgt, X86_WORDS, _mask)((__m512i)a, __m512i{});
}
#elif defined(__SSE2__) && !defined(__AVX2__)
// SSE2 cannot compare 64-bit integers, and GCC 12 crashes if it sees flags as such a comparison.
using Flags = Words;
#define COMPARE(a, op, b, name, predicate) (Flags)X86(name)(a, b)
PRIMITIVE Reals select(Flags flags, Reals a, Reals b) {
    return (Reals)((flags & (Flags)a) | (~flags & (Flags)b));
}
PRIMITIVE Flags is_positive(Reals a) { return -((-(Words)a & ~(Words)a) >> (FASTACT_BITS - 1)); }
#else
using Flags = SignedWords;
#define COMPARE(a, op, b, name, predicate) (Flags)(a op b)
PRIMITIVE Reals select(Flags flags, Reals a, Reals b) { return flags ? a : b; }
PRIMITIVE Flags is_positive(Reals a) { return (Flags)((SignedWords)a > 0); }
#endif

PRIMITIVE Flags less(Reals a, Reals b) { return COMPARE(a, <, b, cmplt, _CMP_LT_OQ); }
PRIMITIVE Flags less_equal(Reals a, Reals b) { return COMPARE(a, <=, b, cmple, _CMP_LE_OQ); }
PRIMITIVE Flags equal(Reals a, Reals b) { return COMPARE(a, ==, b, cmpeq, _CMP_EQ_OQ); }
PRIMITIVE Flags unequal(Reals a, Reals b) { return COMPARE(a, !=, b, cmpneq, _CMP_NEQ_UQ); }

// Both give b if either is NaN.
#if defined(__SSE2__)
PRIMITIVE Reals minimum(Reals a, Reals b) { return X86(min)(a, b); }
PRIMITIVE Reals maximum(Reals a, Reals b) { return X86(max)(a, b); }
#else
// NEON's own instructions give the same unless a is NaN or zero.
PRIMITIVE bool is_nonzero_constant(Reals a) {
    real first = a[0], last = a[WIDTH - 1];
    return __builtin_constant_p(first + last) && first == last && first != 0;
}
PRIMITIVE Reals minimum(Reals a, Reals b) {
    if (is_nonzero_constant(a)) return NEON(min)(a, b);
    return select(less(a, b), a, b);
}
PRIMITIVE Reals maximum(Reals a, Reals b) {
    if (is_nonzero_constant(a)) return NEON(max)(a, b);
    return select(less(b, a), a, b);
}
#endif

PRIMITIVE Reals mul_add(Reals a, Reals b, Reals c) {
#if defined(__FMA__)
    return X86(fmadd)(a, b, c);
#elif defined(__aarch64__)
    return NEON(fma)(c, a, b);
#else
    return a * b + c;
#endif
}

PRIMITIVE Reals square_root(Reals a) {
#if defined(__SSE2__)
    return X86(sqrt)(a);
#else
    return NEON(sqrt)(a);
#endif
}

PRIMITIVE Reals magnitude(Reals a) { return (Reals)((Words)a & ~SIGN); }
PRIMITIVE Reals with_sign(Reals a, Reals b) {
#if defined(__AVX512F__)
    constexpr int PICK_BITS = 0xD8;  // the second operand's where the third is set
    return (Reals)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)splat(-0.0), PICK_BITS);
#else
    return (Reals)(((Words)a & ~SIGN) | ((Words)b & SIGN));
#endif
}

// For a positive normal a = mantissa * 2^exponent with the mantissa in [1, 2).
PRIMITIVE Reals mantissa(Reals a) {
    return (Reals)(((Words)a & ((Word(1) << FRACTION_BITS) - 1)) | (Words)splat(1));
}
PRIMITIVE Reals exponent(Reals a) {
    constexpr real integers = Word(1) << FRACTION_BITS;
    return (Reals)((Words)a >> FRACTION_BITS | (Words)splat(integers)) - (integers + EXPONENT_BIAS);
}

// For steps = n + ROUNDER: the table's entry for the fraction of n.
PRIMITIVE Reals lookup(const real* table, [[maybe_unused]] Reals steps) {
#if defined(__AVX512F__)
    return X86(permutex2var)(X86(loadu)(table), (__m512i)steps, X86(loadu)(table + WIDTH));
#elif TABLE_BITS
    return _mm256_permutevar8x32_ps(_mm256_loadu_ps(table), (__m256i)steps);
#else
    return splat(table[0]);
#endif
}

// For steps = n + ROUNDER: a * 2^floor(n).
PRIMITIVE Reals scale(Reals a, Reals steps) {
#if defined(__AVX512F__)
    return X86(scalef)(a, steps - ROUNDER);
#else
    return a * (Reals)((Words)steps >> TABLE_BITS << FRACTION_BITS);
#endif
}

// For steps = n + WHOLE_ROUNDER: 2^n, if that is a normal number.
PRIMITIVE Reals power_of_two(Reals steps) { return (Reals)((Words)steps << FRACTION_BITS); }

template <int Distance>
struct Partner {
    static constexpr int at(int lane) { return lane ^ Distance; }
};

// Combines all lanes pairwise.
template <int Distance = WIDTH / 2, class Combine>
PRIMITIVE real fold(Reals a, Combine combine) {
    if constexpr (Distance == 0) return a[0];
    else return fold<Distance / 2>(combine(a, shuffle<Partner<Distance>>(a, a)), combine);
}

}  // namespace reg
}  // namespace fastact
