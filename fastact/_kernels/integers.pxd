"""The vector of 64-bit integers and its primitives, as Cython sees them."""

from libc.stdint cimport uint64_t

from .vector cimport Mask


cdef extern from "<simd/integers.h>" namespace "fastact" nogil:
    const int LONG_LANES

    cdef cppclass Longs:
        Longs operator~()
        Longs operator&(Longs)
        Longs operator|(Longs)
        Longs operator^(Longs)
        Longs operator>>(int)

    Longs in_every_lane(uint64_t)
    Longs counting_from(uint64_t first)
    Longs long_product(Longs, Longs)  # of the low halves
    Longs join_low_halves(Longs low, Longs high)
    bint has_any_bit(Longs)
    void store_in_turns(char*, Longs, Longs)  # a lane of one, then a lane of the other
    Mask load_bits(const char*, Py_ssize_t first)  # one for each lane of a Vec; reads 8 bytes
