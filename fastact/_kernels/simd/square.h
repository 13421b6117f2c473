// A square of items whose sides are whole registers. The compiler drops the shuffles that only
// serve lines which are never stored, or which are all zero.
#pragma once

#include "memory.h"

namespace fastact {

template <int Start>
struct EveryOther {
    static constexpr int at(int lane) { return Start + 2 * lane; }
};

// For items of 4 or 8 bytes.
template <class Item>
struct Square {
    static constexpr int N = REGISTER_BYTES / sizeof(Item), REALS = sizeof(Item) / sizeof(real);
    using Side = reg::Vector<Item>;
    Side sides[N];

    PRIMITIVE void clear(int k) { sides[k] = Side{}; }
    PRIMITIVE void load(int k, const char* from) { sides[k] = reg::load_all<Side>(from); }
    PRIMITIVE void store(int k, char* to) { reg::store_all(to, sides[k], false); }

    // The first `count` items, from 0 to 127; others load as zero, and are not touched.
    PRIMITIVE void load_some(int k, const char* from, ptrdiff_t count) {
        sides[k] = (Side)reg::load_some<reg::Reals>(from, 0, count * REALS);
    }
    PRIMITIVE void store_some(int k, char* to, ptrdiff_t count) {
        reg::store_some(to, (reg::Reals)sides[k], 0, count * REALS);
    }

    // Both transpose it. This one is quicker if only the first sides of the result are used,
    PRIMITIVE void zip() {
        _Pragma("GCC unroll 4") for (int round = 1; round < N; round *= 2) {
            Square old = *this;
            _Pragma("GCC unroll 8") for (int i = 0; i < N / 2; i++) {
                sides[2 * i] = shuffle<Interleave<N, 0>>(old.sides[i], old.sides[i + N / 2]);
                sides[2 * i + 1] = shuffle<Interleave<N, N / 2>>(old.sides[i], old.sides[i + N / 2]);
            }
        }
    }
    // and this one if only the first are not zero.
    PRIMITIVE void unzip() {
        _Pragma("GCC unroll 4") for (int round = 1; round < N; round *= 2) {
            Square old = *this;
            _Pragma("GCC unroll 8") for (int i = 0; i < N / 2; i++) {
                sides[i] = shuffle<EveryOther<0>>(old.sides[2 * i], old.sides[2 * i + 1]);
                sides[i + N / 2] = shuffle<EveryOther<1>>(old.sides[2 * i], old.sides[2 * i + 1]);
            }
        }
    }
};

}  // namespace fastact
