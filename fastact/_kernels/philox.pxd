"""Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".

It turns a counter of four words into four random words. Here the counter is a block's number,
lowest word first, and the key is the seed. Each word lies in the low half of a lane.
"""

from libc.stdint cimport uint32_t, uint64_t

from .integers cimport LONG_LANES, Longs, counting_from, high_half, long_product, store_low_halves


cdef struct Block:
    Longs a, b, c, d


cdef inline void mix(Block* block, uint64_t seed, uint64_t round) noexcept nogil:
    cdef Longs first = long_product(block.a, Longs(0xD2511F53u))
    cdef Longs second = long_product(block.c, Longs(0xCD9E8D57u))
    block.a = high_half(second) ^ block.b ^ Longs(seed + round * 0x9E3779B9u)
    block.c = high_half(first) ^ block.d ^ Longs((seed >> 32) + round * 0xBB67AE85u)
    block.b = second
    block.d = first


cdef inline void mix_five_times(Block* block, uint64_t seed, uint64_t round) noexcept nogil:
    """Written out, so that the compiler computes each round's keys once."""
    mix(block, seed, round)
    mix(block, seed, round + 1)
    mix(block, seed, round + 2)
    mix(block, seed, round + 3)
    mix(block, seed, round + 4)


cdef inline Py_ssize_t draw_words(
    uint32_t* words, uint64_t seed, uint64_t first_block, Py_ssize_t least
) noexcept nogil:
    """Returns how many it drew: `least`, rounded up to a multiple of 4 LONG_LANES."""
    cdef Block block
    cdef Py_ssize_t count = 0
    while count < least:
        block.a = counting_from(first_block + count // 4)
        block.b = high_half(block.a)
        block.c = block.d = Longs(0)
        mix_five_times(&block, seed, 0)
        mix_five_times(&block, seed, 5)
        store_low_halves(words + count, block.a, block.b, block.c, block.d)
        count += 4 * LONG_LANES
    return count
