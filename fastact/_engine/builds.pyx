"""Chooses the kernels' build for this CPU. Compiled for the baseline, so it runs anywhere."""

import importlib
import os
from importlib.machinery import PathFinder

from .. import _kernels
from .._costs import COSTS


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


def is_built(isa):
    return PathFinder.find_spec(f"item_{isa}_float32", _kernels.__path__) is not None


runs = {
    "baseline": True,
    "avx2": HAS_AVX2,  # F16C is older, and every CPU with AVX2 has it
    "avx512": HAS_AVX2 and HAS_AVX512_CORE and HAS_AVX512_WIDTHS,
}
available_isas = [isa for isa in runs if runs[isa] and is_built(isa)]
if not available_isas:
    raise ImportError("fastact was built for another CPU: build it without FASTACT_BUILD_ISAS")

isa = os.environ.get("FASTACT_ISA") or available_isas[-1]
if isa not in available_isas:
    raise ImportError(
        f"FASTACT_ISA is {isa!r}, but here it must be one of {', '.join(available_isas)}"
    )


def table(name, bits):
    return importlib.import_module(f"fastact._kernels.{name}_{isa}_float{bits}")


by_bits = {
    bits: table("item", bits).KERNELS | table("row", bits).KERNELS | table("layer", bits).KERNELS
    for bits in (32, 64)
}
KERNELS = {name: entry[1] for name, entry in by_bits[32].items()}  # the numbers of its streams

cdef double USUAL_COST = 3


cdef Kernel find_kernel(str name, int bits) except *:
    cdef Kernel kernel
    address, _, kernel.itemsize, kernel.lanes, register_bytes = by_bits[bits][name]
    kernel.run = <void*><size_t>address
    cdef double longer_series = 1.4 if bits == 64 else 1
    cdef double cost = COSTS.get(name, USUAL_COST) * longer_series
    kernel.picoseconds = max(1, round(1000 * cost * kernel.itemsize / register_bytes))
    return kernel
