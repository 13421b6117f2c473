"""The floating-point state that kernels run in, and the way back to the caller's."""

from libc.stdint cimport uint64_t


# Arithmetic on subnormals is up to 55 times slower on Intel CPUs. Arm's runs at full speed.
cdef enum Flush:
    FLUSH_NOTHING
    FLUSH_RESULTS
    FLUSH_ALL  # inputs too: only if nothing can magnify them


cdef extern from "<simd/state.h>" nogil:
    ctypedef struct FloatState:
        uint64_t control

    const bint CAN_FLUSH

    # Rounds to nearest with no traps, whatever the caller had set.
    FloatState enter_kernels(Flush)
    void leave_kernels(FloatState)
    void finish_stores()  # makes those that bypassed the cache visible to other threads
