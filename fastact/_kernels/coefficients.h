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
// Phi(-a) = exp(-a^2 / 2) * P(a) / Q(a), per (1 + a^2 / 4); error 1.36 * 2^-24
constexpr Polynomial<4> tail_numerator{{
    0x1.fffffep-2, 0x1.609686p-2, 0x1.c074bp-4, 0x1.e17a78p-7,
}};
constexpr Polynomial<5> tail_denominator{{
    0x1p+0, 0x1.7c8d1ap+0, 0x1.cf68e6p-1, 0x1.18a64cp-2,
    0x1.2dcffcp-5,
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
// Phi(-a) = exp(-a^2 / 2) * P(a) / Q(a), per (1 + a^2 / 4); error 2.43 * 2^-53
constexpr Polynomial<9> tail_numerator{{
    0x1.0000000000001p-1, 0x1.66f59bb74a3bep-1, 0x1.f1eae373112eap-2, 0x1.b1bbacd1b5bb8p-3,
    0x1.009e1e6d4e59ep-4, 0x1.a4b549065b4a2p-7, 0x1.d326446545146p-10, 0x1.433562b85fb2dp-13,
    0x1.b084f811b4992p-18,
}};
constexpr Polynomial<10> tail_denominator{{
    0x1p+0, 0x1.199be2aaf5fe7p+1, 0x1.1d2bb975e6e99p+1, 0x1.5dfa2d420c153p+0,
    0x1.1fe25f11cd42p-1, 0x1.4ab4584e7333bp-3, 0x1.0acdf04e39392p-5, 0x1.25cd2080c6d23p-8,
    0x1.9514f2d08edb3p-12, 0x1.0f0a95a1abe9ep-16,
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
#endif
#endif

}  // namespace fastact
