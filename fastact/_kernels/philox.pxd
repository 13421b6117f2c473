"""Philox4x32-7, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".

It turns a counter of four 32-bit words into four random ones, under a key of 64 bits.
"""

from libc.stdint cimport uint64_t

from .integers cimport Longs, in_every_lane, long_product


# A counter in each lane. A word is the low half of its lane, and the high half is ignored.
cdef struct Block:
    Longs a, b, c, d


cdef inline void mix(Block* block, uint64_t key, uint64_t round) noexcept nogil:
    cdef Longs first = long_product(block.a, in_every_lane(0xD2511F53u))
    cdef Longs second = long_product(block.c, in_every_lane(0xCD9E8D57u))
    block.a = (second >> 32) ^ block.b ^ in_every_lane(key + round * 0x9E3779B9u)
    block.c = (first >> 32) ^ block.d ^ in_every_lane((key >> 32) + round * 0xBB67AE85u)
    block.b = second
    block.d = first


cdef inline void mix_four(Block* blocks, uint64_t key, uint64_t round) noexcept nogil:
    mix(&blocks[0], key, round)
    mix(&blocks[1], key, round)
    mix(&blocks[2], key, round)
    mix(&blocks[3], key, round)


cdef inline void philox(Block* blocks, uint64_t key) noexcept nogil:
    """Takes four blocks, which hide one another's latency. Written out, they stay in registers."""
    mix_four(blocks, key, 0)
    mix_four(blocks, key, 1)
    mix_four(blocks, key, 2)
    mix_four(blocks, key, 3)
    mix_four(blocks, key, 4)
    mix_four(blocks, key, 5)
    mix_four(blocks, key, 6)
