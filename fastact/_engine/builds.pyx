"""Chooses the kernels' build for this CPU. Compiled for the baseline, so it runs anywhere."""

import importlib
import os

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer


cdef extern from *:
    """
    #if defined(__x86_64__)
    #define CPU_HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define CPU_HAS(feature) 0
    #endif
    """
    # The builtin also checks that the operating system saves these registers.
    const bint HAS_AVX2 "(CPU_HAS(\"avx2\") && CPU_HAS(\"fma\") && CPU_HAS(\"bmi2\"))"
    const bint HAS_AVX512_CORE "(CPU_HAS(\"avx512f\") && CPU_HAS(\"avx512dq\"))"
    const bint HAS_AVX512_WIDTHS "(CPU_HAS(\"avx512bw\") && CPU_HAS(\"avx512vl\"))"


available_isas = ["baseline"]
if HAS_AVX2:  # F16C is older, and every CPU with AVX2 has it
    available_isas.append("avx2")
    if HAS_AVX512_CORE and HAS_AVX512_WIDTHS:
        available_isas.append("avx512")

isa = os.environ.get("FASTACT_ISA") or available_isas[-1]
if isa not in available_isas:
    raise ImportError(
        f"FASTACT_ISA is {isa!r}, but on this CPU it must be one of {', '.join(available_isas)}"
    )

tables = {
    bits: [
        importlib.import_module(f"fastact._kernels.{table}_{isa}_float{bits}")
        for table in ("tile", "panel")
    ]
    for bits in (32, 64)
}


cdef Kernel kernel_in(int bits, str name, double cost) except *:
    symbol = name + "_kernel"
    (build,) = [table for table in tables[bits] if symbol in table.__pyx_capi__]
    capsule = build.__pyx_capi__[symbol]
    cdef Kernel kernel
    kernel.run = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
    kernel.itemsize = build.bits // 8
    kernel.lanes = build.lanes
    cdef double longer_series = 1.4 if bits == 64 else 1
    kernel.picoseconds = round(1000 * cost * longer_series * kernel.itemsize / build.register_bytes)
    return kernel


cdef Kernels find_kernels(str name, double cost) except *:
    """`cost` is the nanoseconds that one register of float32 takes; it sizes thread teams."""
    return Kernels(kernel_in(32, name, cost), kernel_in(64, name, cost))
