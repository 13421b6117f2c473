"""The vector of 64-bit integers and its primitives, as Cython sees them."""

from libc.stdint cimport uint32_t, uint64_t

from .vector cimport Mask


cdef extern from "<simd/integers.h>" namespace "fastact" nogil:
    const int LONG_LANES

    cdef cppclass Longs:
        Longs()
        Longs(uint64_t)
        Longs operator^(Longs)

    Longs counting_from(uint64_t first)
    Longs high_half(Longs)
    Longs long_product(Longs, Longs)  # of the low halves
    void store_low_halves(uint32_t*, Longs, Longs, Longs, Longs)  # four words per lane
    Mask words_at_least(const uint32_t*, uint32_t limit)  # of as many as a Vec has lanes
