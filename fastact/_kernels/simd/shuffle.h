// Rearranging the lanes of vectors of any type and width.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#define PRIMITIVE inline __attribute__((always_inline))

namespace fastact {

template <class T, int N>
struct VectorOf {
    typedef T type __attribute__((vector_size(N * sizeof(T))));
};

// Lane i of the result is lane Pick::at(i) of a followed by b.
template <class Pick, class V, size_t... I>
PRIMITIVE V shuffle(V a, V b, std::index_sequence<I...>) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, Pick::at(I)...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){Pick::at(I)...});
#endif
}
template <class Pick, class V>
PRIMITIVE V shuffle(V a, V b) {
    return shuffle<Pick>(a, b, std::make_index_sequence<sizeof(V) / sizeof(a[0])>{});
}

template <int Lanes, int Start>
struct Interleave {
    static constexpr int at(int lane) { return Start + lane / 2 + lane % 2 * Lanes; }
};

constexpr int SQUARE_BYTES = 16;

// Transposes a square of items whose sides are SQUARE_BYTES long.
template <class Item>
PRIMITIVE void transpose_square(Item, const char* from, ptrdiff_t from_pitch, char* to, ptrdiff_t to_pitch) {
    constexpr int N = SQUARE_BYTES / sizeof(Item);
    typename VectorOf<Item, N>::type sides[N], mixed[N];
    _Pragma("GCC unroll 16") for (int i = 0; i < N; i++)
        memcpy(&sides[i], from + i * from_pitch, SQUARE_BYTES);
    _Pragma("GCC unroll 4") for (int round = 1; round < N; round *= 2) {
        _Pragma("GCC unroll 8") for (int i = 0; i < N / 2; i++) {
            mixed[2 * i] = shuffle<Interleave<N, 0>>(sides[i], sides[i + N / 2]);
            mixed[2 * i + 1] = shuffle<Interleave<N, N / 2>>(sides[i], sides[i + N / 2]);
        }
        _Pragma("GCC unroll 16") for (int i = 0; i < N; i++) sides[i] = mixed[i];
    }
    _Pragma("GCC unroll 16") for (int i = 0; i < N; i++)
        memcpy(to + i * to_pitch, &sides[i], SQUARE_BYTES);
}

}  // namespace fastact
