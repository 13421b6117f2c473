"""The vector type and its primitives, as Cython sees them.

Nothing is fused unless it is written `mul_add`, so a formula gives the same bits wherever it is
inlined. A number stands for a Vec with that value in every lane.
"""

cdef extern from "<simd/state.h>" nogil:
    const bint CAN_FLUSH


cdef extern from "<simd/memory.h>" namespace "fastact" nogil:
    ctypedef double real  # float in the float32 builds

    const int LANES
    const int BITS "FASTACT_BITS"
    const int REGISTER_BYTES "REGISTER_BYTES"
    const bint HAS_FMA "HAS_FMA"
    const real TINY, HUGE_REAL, INF, ROUNDER, WHOLE_ROUNDER

    cdef cppclass Mask:
        Mask operator&(Mask)
        Mask operator|(Mask)

    cdef cppclass Vec:
        Vec()
        Vec(real)
        Vec operator-()
        Vec operator+(Vec)
        Vec operator+(real)
        Vec operator-(Vec)
        Vec operator-(real)
        Vec operator*(Vec)
        Vec operator*(real)
        Vec operator/(Vec)
        Vec operator/(real)
        Mask operator<(real)
        Mask operator<=(real)
        Mask operator>(real)
        Mask operator>=(Vec)
        Mask operator>=(real)
        Mask operator==(Vec)
        Mask operator==(real)
        Mask operator!=(Vec)
        Mask operator!=(real)
        # Not members, but only here does Cython find them from other files.
        Vec operator+(real, Vec)
        Vec operator-(real, Vec)
        Vec operator*(real, Vec)
        Vec operator/(real, Vec)

    # These take any mix of Vecs and numbers; the C++ compiler checks the arguments.
    Vec mul_add(...)  # (a, b, c): a * b + c
    Vec select(...)  # (mask, where set, elsewhere)
    Vec minimum(...)  # (a, b): b if either is NaN
    Vec maximum(...)

    Vec magnitude(Vec)
    Vec square_root(Vec)
    Vec with_sign(Vec size, Vec sign)
    Vec mantissa(Vec)
    Vec exponent(Vec)
    Mask is_positive(Vec)  # read from the bits: right for subnormals that count as zero
    Vec lookup(const real* table, Vec steps)
    Vec scale(Vec, Vec steps)
    Vec power_of_two(Vec steps)

    Vec lane_numbers()
    Mask first_lanes(Py_ssize_t count)
    real lane(const Vec&, Py_ssize_t)
    void set_lane(Vec&, Py_ssize_t, real)
    real sum_of_lanes(Vec)
    real largest_lane(Vec)

    Vec load(const char*, Py_ssize_t count)
    Vec load_float16(const char*, Py_ssize_t count)
    Vec load_bfloat16(const char*, Py_ssize_t count)
    Vec load_repeated(const char*)
    Mask load_mask(const char*, Py_ssize_t count)
    void store(char*, Vec, Py_ssize_t count, bint bypass_cache)
    void store_float16(char*, Vec, Py_ssize_t count, bint bypass_cache)
    void store_bfloat16(char*, Vec, Py_ssize_t count, bint bypass_cache)
    void prefetch(const char*, Py_ssize_t itemsize)
