// Written by tools/fit_coefficients.py; do not edit. Errors are relative, unrounded.
#pragma once

#include "simd/vector.h"

namespace fastact {

#if FASTACT_BITS == 32
// Without FMA, n * LN2_HIGH is exact only if the constant ends in zeros.
#if HAS_FMA
constexpr real LN2_HIGH = 0x1.62e43p-1;
constexpr real LN2_LOW = -0x1.05c61p-29;
#else
constexpr real LN2_HIGH = 0x1.62ep-1;
constexpr real LN2_LOW = 0x1.0bfbe8p-15;
#endif
// 2 atanh(s) = 2 s + s^3 * P(s^2), s <= 1/3; error 0.08 * 2^-24
constexpr Polynomial<4> atanh_series{{
    0x1.5555p-1, 0x1.99d27cp-2, 0x1.1eb612p-2, 0x1.1ef86ep-2,
}};
// tanh(r) = r * P(r^2), |r| <= ln 2 / 4; error 0.94 * 2^-24
constexpr Polynomial<3> tanh_series{{
    0x1p+0, -0x1.554fe4p-2, 0x1.0c7d14p-3,
}};
constexpr real SHRINK_END = 0x1p+3;
// a - tanh(a) = a^3 / (a^2 + P(a^2) / Q(a^2)), a <= SHRINK_END; error 0.05 * 2^-24
constexpr Polynomial<5> shrink_numerator{{
    0x1.8p+1, 0x1.9e495cp-2, 0x1.63fccap-7, 0x1.1e27ep-14,
    0x1.a8c3f2p-25,
}};
constexpr Polynomial<4> shrink_denominator{{
    0x1p+0, 0x1.1750c6p-4, 0x1.00def2p-10, 0x1.646dd6p-19,
}};
// Phi(-a) = density(a) / (a + P(a) / Q(a)); error 0.94 * 2^-24
constexpr Polynomial<4> tail_numerator{{
    0x1.07265ep+6, 0x1.0cceccp+5, 0x1.17c824p+3, 0x1.ffd07ep-1,
}};
constexpr Polynomial<5> tail_denominator{{
    0x1.49cf38p+6, 0x1.3ea776p+6, 0x1.1fd0e2p+5, 0x1.171f7p+3,
    0x1p+0,
}};
#if TABLE_BITS == 0
// 2^(j / 1) = POWERS[j] * (1 + POWER_ERRORS[j])
alignas(64) constexpr real POWERS[] = {0x1p+0};
alignas(64) constexpr real POWER_ERRORS[] = {0x0p+0};
// exp(r) = 1 + r * P(r), |r| <= ln 2 / 2; error 0.03 * 2^-24
constexpr Polynomial<6> exp_series{{
    0x1p+0, 0x1.fffffcp-2, 0x1.555416p-3, 0x1.555828p-5,
    0x1.1268dcp-7, 0x1.6ae5eap-10,
}};
// expm1(r) = r + r^2 * P(r); error 0.22 * 2^-24
constexpr Polynomial<5> expm1_series{{
    0x1.fffffep-2, 0x1.5554aep-3, 0x1.555676p-5, 0x1.122886p-7,
    0x1.6bebdcp-10,
}};
// exp(r) = 1 + r / P(r); error 0.01 * 2^-24
constexpr Polynomial<5> exp_divisor{{
    0x1p+0, -0x1p-1, 0x1.555514p-4, 0x0p+0,
    -0x1.6a898cp-10,
}};
#endif
#if TABLE_BITS == 3
// 2^(j / 8) = POWERS[j] * (1 + POWER_ERRORS[j])
alignas(64) constexpr real POWERS[] = {
    0x1p+0, 0x1.172b84p+0, 0x1.306fep+0, 0x1.4bfdaep+0,
    0x1.6a09e6p+0, 0x1.8ace54p+0, 0x1.ae89fap+0, 0x1.d5818ep+0,
};
alignas(64) constexpr real POWER_ERRORS[] = {
    0x0p+0, -0x1.9c0c22p-27, 0x1.125002p-25, -0x1.0a355p-25,
    0x1.26055cp-26, 0x1.67a1cap-28, -0x1.f9c304p-27, -0x1.a5217cp-28,
};
// exp(r) = 1 + r * P(r), |r| <= ln 2 / 16; error 0.43 * 2^-24
constexpr Polynomial<3> exp_series{{
    0x1p+0, 0x1.000886p-1, 0x1.5548dep-3,
}};
// expm1(r) = r + r^2 * P(r); error 0.09 * 2^-24
constexpr Polynomial<3> expm1_series{{
    0x1p-1, 0x1.555c28p-3, 0x1.555374p-5,
}};
// exp(r) = 1 + r / P(r); error 0.00 * 2^-24
constexpr Polynomial<3> exp_divisor{{
    0x1p+0, -0x1p-1, 0x1.5552f2p-4,
}};
#endif
#if TABLE_BITS == 5
// 2^(j / 32) = POWERS[j] * (1 + POWER_ERRORS[j])
alignas(64) constexpr real POWERS[] = {
    0x1p+0, 0x1.059b0ep+0, 0x1.0b5586p+0, 0x1.11301ep+0,
    0x1.172b84p+0, 0x1.1d4874p+0, 0x1.2387a6p+0, 0x1.29e9ep+0,
    0x1.306fep+0, 0x1.371a74p+0, 0x1.3dea64p+0, 0x1.44e086p+0,
    0x1.4bfdaep+0, 0x1.5342b6p+0, 0x1.5ab07ep+0, 0x1.6247ecp+0,
    0x1.6a09e6p+0, 0x1.71f75ep+0, 0x1.7a1148p+0, 0x1.82589ap+0,
    0x1.8ace54p+0, 0x1.93737cp+0, 0x1.9c4918p+0, 0x1.a5503cp+0,
    0x1.ae89fap+0, 0x1.b7f77p+0, 0x1.c199bep+0, 0x1.cb720ep+0,
    0x1.d5818ep+0, 0x1.dfc974p+0, 0x1.ea4afap+0, 0x1.f50766p+0,
};
alignas(64) constexpr real POWER_ERRORS[] = {
    0x0p+0, -0x1.947414p-25, 0x1.8d96d4p-25, -0x1.dda2fcp-25,
    -0x1.9c0c22p-27, -0x1.a2fbb2p-25, 0x1.964904p-25, -0x1.2b0dbcp-25,
    0x1.125002p-25, -0x1.cde8cep-26, 0x1.370be4p-25, 0x1.336de2p-30,
    -0x1.0a355p-25, -0x1.c541b4p-26, -0x1.00d8acp-27, -0x1.6cb284p-25,
    0x1.26055cp-26, 0x1.8b2bb8p-26, -0x1.05cb44p-25, -0x1.1c2142p-26,
    0x1.67a1cap-28, -0x1.348e56p-25, 0x1.a3b5e4p-28, -0x1.0b7ec8p-25,
    -0x1.f9c304p-27, -0x1.e4c886p-26, -0x1.6961b4p-28, -0x1.b5151ep-28,
    -0x1.a5217cp-28, -0x1.ab7132p-26, 0x1.61428ep-28, -0x1.2ad5f8p-27,
};
// exp(r) = 1 + r * P(r), |r| <= ln 2 / 64; error 0.90 * 2^-24
constexpr Polynomial<2> exp_series{{
    0x1.0000f6p+0, 0x1.fffffep-2,
}};
// expm1(r) = r + r^2 * P(r); error 0.22 * 2^-24
constexpr Polynomial<2> expm1_series{{
    0x1.00007cp-1, 0x1.555586p-3,
}};
// exp(r) = 1 + r / P(r); error 0.45 * 2^-24
constexpr Polynomial<2> exp_divisor{{
    0x1.00007cp+0, -0x1p-1,
}};
#endif
#endif

#if FASTACT_BITS == 64
// Without FMA, n * LN2_HIGH is exact only if the constant ends in zeros.
#if HAS_FMA
constexpr real LN2_HIGH = 0x1.62e42fefa39efp-1;
constexpr real LN2_LOW = 0x1.abc9e3b39803fp-56;
#else
constexpr real LN2_HIGH = 0x1.62e42fefa38p-1;
constexpr real LN2_LOW = 0x1.ef35793c7673p-45;
#endif
// 2 atanh(s) = 2 s + s^3 * P(s^2), s <= 1/3; error 0.45 * 2^-53
constexpr Polynomial<9> atanh_series{{
    0x1.5555555555947p-1, 0x1.99999998e9945p-2, 0x1.249249790d6efp-2, 0x1.c71c4a17fb60cp-3,
    0x1.746258db84f94p-3, 0x1.3aa89dc388136p-3, 0x1.16444b5d65b2dp-3, 0x1.956f53db58742p-4,
    0x1.6b7f0c22d21c9p-3,
}};
// tanh(r) = r * P(r^2), |r| <= ln 2 / 4; error 0.04 * 2^-53
constexpr Polynomial<7> tanh_series{{
    0x1p+0, -0x1.55555555554b9p-2, 0x1.11111110dfce7p-3, -0x1.ba1ba1149a84fp-5,
    0x1.664ec8920f6cp-6, -0x1.223c1e686f3cap-7, 0x1.c373422e761a7p-9,
}};
constexpr real SHRINK_END = 0x1.2p+4;
// a - tanh(a) = a^3 / (a^2 + P(a^2) / Q(a^2)), a <= SHRINK_END; error 0.65 * 2^-53
constexpr Polynomial<9> shrink_numerator{{
    0x1.8p+1, 0x1.d008943c27b9dp-2, 0x1.202028a365f56p-6, 0x1.19002f1003423p-12,
    0x1.f3fa453c21bd1p-20, 0x1.a5065ffad57ccp-28, 0x1.3fdef7eb4b95bp-37, 0x1.74faa9b03df4ep-48,
    0x1.aec966a4d8835p-61,
}};
constexpr Polynomial<9> shrink_denominator{{
    0x1p+0, 0x1.59a509e9ce94ap-4, 0x1.189ee0ba99686p-9, 0x1.7c6f4940ed925p-16,
    0x1.ddf26489bca11p-24, 0x1.168f6037bfd15p-32, 0x1.12333f568fe9ap-42, 0x1.5fd5b8b19a379p-54,
    0x1.f3b1b6d8bf1p-69,
}};
// Phi(-a) = density(a) / (a + P(a) / Q(a)); error 0.80 * 2^-53
constexpr Polynomial<10> tail_numerator{{
    0x1.fffed8b253231p+17, 0x1.1bff3baa38fb7p+18, 0x1.4491c5d8aa9cap+17, 0x1.dd5a32822f16dp+15,
    0x1.e60a30899b557p+13, 0x1.5c27746360a15p+11, 0x1.562d9984b1fcep+8, 0x1.a7a8eb9aec689p+4,
    0x1.00000042aa43bp+0, -0x1.a9ca7ffde293p-34,
}};
constexpr Polynomial<10> tail_denominator{{
    0x1.40d878f191243p+18, 0x1.f60f5e62582d2p+18, 0x1.84367e0e561d6p+18, 0x1.7d6066803fbcdp+17,
    0x1.03d16c7e1d193p+16, 0x1.fb3cb614ed24fp+13, 0x1.62c6266f773c4p+11, 0x1.582d95edfb00fp+8,
    0x1.a7a8ecd67c8efp+4, 0x1p+0,
}};
#if TABLE_BITS == 0
// 2^(j / 1) = POWERS[j] * (1 + POWER_ERRORS[j])
alignas(64) constexpr real POWERS[] = {0x1p+0};
alignas(64) constexpr real POWER_ERRORS[] = {0x0p+0};
// exp(r) = 1 + r * P(r), |r| <= ln 2 / 2; error 0.03 * 2^-53
constexpr Polynomial<11> exp_series{{
    0x1p+0, 0x1.000000000000bp-1, 0x1.55555555554bp-3, 0x1.5555555550034p-5,
    0x1.111111113001p-7, 0x1.6c16c185aa3c3p-10, 0x1.a01a01101616ep-13, 0x1.a019967de82b2p-16,
    0x1.71df4af07f333p-19, 0x1.28b06aa786ffbp-22, 0x1.ad5870cb5a3fbp-26,
}};
// expm1(r) = r + r^2 * P(r); error 0.17 * 2^-53
constexpr Polynomial<10> expm1_series{{
    0x1.0000000000005p-1, 0x1.5555555555539p-3, 0x1.55555555521f2p-5, 0x1.1111111119191p-7,
    0x1.6c16c17f127b7p-10, 0x1.a01a017499fc1p-13, 0x1.a019a6bfd56f7p-16, 0x1.71de889741813p-19,
    0x1.28a29783bcfdbp-22, 0x1.ae6bb9e70c2cbp-26,
}};
// exp(r) = 1 + r / P(r); error 0.00 * 2^-53
constexpr Polynomial<11> exp_divisor{{
    0x1p+0, -0x1p-1, 0x1.555555555552cp-4, 0x0p+0,
    -0x1.6c16c16bd8ee8p-10, 0x0p+0, 0x1.1566aabd3706dp-15, 0x0p+0,
    -0x1.bbd3a269cf1cp-21, 0x0p+0, 0x1.6345538f4ce9fp-26,
}};
#endif
#if TABLE_BITS == 4
// 2^(j / 16) = POWERS[j] * (1 + POWER_ERRORS[j])
alignas(64) constexpr real POWERS[] = {
    0x1p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
    0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
    0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f09p+0,
    0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0,
};
alignas(64) constexpr real POWER_ERRORS[] = {
    0x0p+0, 0x1.79aa65d837b6dp-54, -0x1.01b15eaa59348p-55, 0x1.68efde3a8a894p-54,
    0x1.34d754db0abb6p-55, 0x1.59f48a72a4c6dp-55, 0x1.690cebb7aafbp-56, 0x1.063e1e21c5409p-54,
    -0x1.3b3efbf5e2228p-54, -0x1.b32dcb94da51dp-56, 0x1.db72fc1f0eab4p-55, 0x1.1affc2b91ce27p-56,
    0x1.c1a7792cb3387p-55, 0x1.36eae30af0cb3p-56, 0x1.4a385a63d07a7p-56, -0x1.ff7128fd391fp-55,
};
// exp(r) = 1 + r * P(r), |r| <= ln 2 / 32; error 0.06 * 2^-53
constexpr Polynomial<6> exp_series{{
    0x1.000000000000ap+0, 0x1.fffffffffffc2p-2, 0x1.555555540385ep-3, 0x1.5555555812b31p-5,
    0x1.11126fef452c7p-7, 0x1.6c15a612eafbcp-10,
}};
// expm1(r) = r + r^2 * P(r); error 0.01 * 2^-53
constexpr Polynomial<6> expm1_series{{
    0x1.0000000000003p-1, 0x1.555555555554fp-3, 0x1.55555554ac213p-5, 0x1.11111111870e2p-7,
    0x1.6c1820822e42ep-10, 0x1.a01a2031c289bp-13,
}};
// exp(r) = 1 + r / P(r); error 0.02 * 2^-53
constexpr Polynomial<5> exp_divisor{{
    0x1p+0, -0x1p-1, 0x1.5555555512dedp-4, 0x0p+0,
    -0x1.6c153303c090cp-10,
}};
#endif
#endif

}  // namespace fastact
