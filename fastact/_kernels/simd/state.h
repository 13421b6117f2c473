// The vector unit's state: its control and status registers, and its pending stores.
#pragma once

#include <cstdint>

struct FloatState {
    uint64_t control, status;
};

#if defined(__x86_64__)
#include <xmmintrin.h>

constexpr bool CAN_FLUSH = true;

inline FloatState enter_kernels(int flush) {
    constexpr unsigned FLAGS = 0x3F, NO_TRAPS = 0x1F80, FLUSH_RESULTS = 0x8000, FLUSH_INPUTS = 0x40;
    unsigned caller = _mm_getcsr();
    _mm_setcsr((caller & FLAGS) | NO_TRAPS | (flush > 0) * FLUSH_RESULTS | (flush > 1) * FLUSH_INPUTS);
    return {caller, 0};
}

inline void leave_kernels(FloatState caller) { _mm_setcsr(caller.control); }

inline void finish_stores() { _mm_sfence(); }

#elif defined(__aarch64__)

constexpr bool CAN_FLUSH = false;

inline FloatState enter_kernels(int) {
    FloatState caller;
    asm volatile("mrs %0, fpcr" : "=r"(caller.control));
    asm volatile("mrs %0, fpsr" : "=r"(caller.status));
    if (caller.control) asm volatile("msr fpcr, xzr" : : : "memory");
    return caller;
}

inline void leave_kernels(FloatState caller) {
    if (caller.control) asm volatile("msr fpcr, %0" : : "r"(caller.control) : "memory");
    asm volatile("msr fpsr, %0" : : "r"(caller.status) : "memory");
}

inline void finish_stores() {}

#else
#error "fastact supports x86-64 and aarch64"
#endif
