"""Builds the engine for any CPU, and the kernels for each instruction set and precision."""

import os
import sysconfig
import tempfile
import warnings
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi2"]
ISAS: dict[str, list[str]] = {"baseline": []}
if sysconfig.get_platform().endswith("x86_64"):
    ISAS |= {"avx2": AVX2, "avx512": [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]}

FLAGS = ["-std=c++17", "-O2", "-g0", "-fvisibility=hidden", "-fno-math-errno", "-ffp-contract=off"]
INLINE = "-DCYTHON_INLINE=inline __attribute__((always_inline))"
# GCC 12 warns of its own intrinsics, and of the parts of a cursor that a kernel does not use.
KERNEL_FLAGS = [
    "-Wno-uninitialized",
    "-fno-trapping-math",
    "-fno-strict-aliasing",
    INLINE,
]
MACROS = [("Py_LIMITED_API", "0x030B0000"), ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
DIRECTIVES = {"language_level": 3, "cdivision": True, "auto_pickle": False, "binding": False}
HEADERS = [str(path) for path in Path("fastact").rglob("*.h")]
# On x86 GCC orders instructions only after it has assigned registers, and so spills the values
# of a long formula. Clang has no such options.
SCHEDULING = ["-fschedule-insns", "-fsched-pressure"]
USES_OPENMP = {"fastact._threads.pools"}


def extension(name: str, source: Path, flags: list[str]) -> Extension:
    # Cython caches the settings of a source file, so each variant gets its own folder, and its
    # flags only afterwards.
    (built,) = cythonize(
        Extension(name, [str(source)], language="c++"),
        build_dir=f"build/cython/{name}",
        compiler_directives=DIRECTIVES,
        quiet=True,
    )
    built.include_dirs = [numpy.get_include(), "fastact/_kernels"]
    built.define_macros = MACROS
    built.extra_compile_args = FLAGS + flags
    built.depends = HEADERS
    built.py_limited_api = True
    return built


def table(name: str, isa: str, bits: int) -> Extension:
    # Registers per Vec. Row kernels need some for their sums, and SSE2 some for its copies.
    is_sse2 = isa == "baseline" and "avx2" in ISAS
    bundle = 4 if name == "item" and not is_sse2 else 2
    flags = [*ISAS[isa], *KERNEL_FLAGS, f"-DFASTACT_BITS={bits}", f"-DBUNDLE={bundle}"]
    return extension(
        f"fastact._kernels.{name}_{isa}_float{bits}",
        Path(f"fastact/_kernels/{name}_table.pyx"),
        [*flags, "-O3"] if name == "copy" else flags,
    )


def extensions() -> list[Extension]:
    tables = {"item": (32, 64), "row": (32, 64), "layer": (32, 64), "copy": (32,)}
    kernels = [
        table(name, isa, bits)
        for name, precisions in tables.items()
        for bits in precisions
        for isa in ISAS
    ]
    others = [
        extension(
            ".".join(source.with_suffix("").parts),
            source,
            ["-fno-plt", "-O2", "-fno-tree-vectorize", INLINE],
        )
        for source in sorted(Path("fastact").glob("*/*.pyx"))
        if source.parent.name != "_kernels"
    ]
    return kernels + others


class BuildExtensions(build_ext):
    def build_extensions(self) -> None:
        self.parallel = self.parallel or os.cpu_count()
        if self.accepts(["-fopenmp"], "#include <omp.h>\nint n = omp_get_max_threads();\n"):
            for built in self.extensions:
                if built.name in USES_OPENMP:
                    built.extra_compile_args = [*built.extra_compile_args, "-fopenmp"]
                    built.extra_link_args = ["-fopenmp"]
        else:
            warnings.warn("The compiler has no OpenMP: fastact will use one thread.", stacklevel=1)
        if self.accepts(SCHEDULING, "int n;\n"):
            for built in self.extensions:
                if ".item_avx" in built.name:
                    built.extra_compile_args = [*built.extra_compile_args, *SCHEDULING]
        super().build_extensions()

    def accepts(self, flags: list[str], program: str) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.cpp")
            source.write_text(program)
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=flags)
                self.compiler.link_shared_object(
                    objects, f"{folder}/probe.so", extra_postargs=flags, target_lang="c++"
                )
            except (CompileError, LinkError):
                return False
        return True


setup(
    ext_modules=extensions(),
    cmdclass={"build_ext": BuildExtensions},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
