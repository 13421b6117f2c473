"""Builds the engine for any CPU, and the kernels for each instruction set and precision."""

import os
import shutil
import sysconfig
import tempfile
import warnings
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError, PlatformError

# These follow the user's flags, so each build is what its name says under any -march.
AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi2"]
X86_ISAS = {
    "avx512": [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"],
    "avx2": [*AVX2, "-mno-avx512f"],
    "baseline": ["-mno-avx"],
}
WANTED_ISAS = os.environ.get("FASTACT_BUILD_ISAS", "").split() or list(X86_ISAS)
if not set(WANTED_ISAS) <= set(X86_ISAS):
    raise ValueError(f"FASTACT_BUILD_ISAS may name only {', '.join(X86_ISAS)}, with spaces between")
# The slowest to compile comes first, so that no core is left alone with it at the end.
PRECISIONS = {"item": (32, 64), "row": (32, 64), "layer": (32, 64), "copy": (32,), "pack": (32,)}

FLAGS = [
    "-std=c++17",
    "-O2",
    "-g0",
    "-fvisibility=hidden",
    "-fno-math-errno",
    "-ffp-contract=off",
    "-fno-lto",  # conda's Python asks for it, which compiles everything twice
    "-DCYTHON_INLINE=inline __attribute__((always_inline))",
    "-DCYTHON_CCOMPLEX=0",  # <complex> is slow to compile
    "-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION",
]
ENGINE_FLAGS = ["-fno-plt", "-fno-tree-vectorize"]
# GCC 12 warns of its own intrinsics, and of the parts of a cursor that a kernel does not use.
KERNEL_FLAGS = ["-Wno-uninitialized", "-fno-trapping-math", "-fno-strict-aliasing"]
# On x86 GCC orders instructions only after it has assigned registers, and so spills the values
# of a long formula. Clang has no such options.
SCHEDULING = ["-fschedule-insns", "-fsched-pressure"]
# On Windows GCC does not align the registers that it spills. Clang does, and has no such option.
UNALIGNED_SPILLS = ["-Wa,-muse-unaligned-vector-move"]

DIRECTIVES = {
    "language_level": 3,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,
    "freethreading_compatible": True,
}
GENERATED = Path("build", "cython")
HEADERS = [str(path) for path in Path("fastact").rglob("*.h")]
USES_OPENMP = "fastact._threads.pools"
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
ABI = ("Py_LIMITED_API", "0x030B0000") if STABLE_ABI else ("Py_GIL_DISABLED", "1")
FOR_WINDOWS = sysconfig.get_platform().startswith("win")


def extension(name: str, source: Path, flags: list[str]) -> Extension:
    return Extension(
        name,
        [str(source)],
        language="c++",
        include_dirs=[numpy.get_include(), "fastact/_kernels"],
        define_macros=[ABI],
        extra_compile_args=FLAGS + flags,
        depends=HEADERS.copy(),
        py_limited_api=STABLE_ABI,
    )


class Table:
    """One build of a table of kernels."""

    def __init__(self, name: str, isa: str, bits: int) -> None:
        self.name, self.isa, self.bits = name, isa, bits
        self.module = f"fastact._kernels.{name}_{isa}_float{bits}"
        self.source = Path(f"fastact/_kernels/{name}_table.pyx")

    def flags(self, x86: bool, scheduling: list[str]) -> list[str]:
        # Registers per Vec. Row kernels need some for their sums, and SSE2 some for its copies.
        has_room = self.name == "item" and not (x86 and self.isa == "baseline")
        return [
            *(X86_ISAS[self.isa] if x86 else []),
            *(scheduling if has_room else []),
            *(["-O3"] if self.name in ("copy", "pack") else []),
            f"-DFASTACT_BITS={self.bits}",
            f"-DBUNDLE={4 if has_room else 2}",
        ]


TABLES = {
    table.module: table
    for name, precisions in PRECISIONS.items()
    for table in (Table(name, isa, bits) for bits in precisions for isa in X86_ISAS)
}


def module_of(source: Path) -> str:
    return ".".join(source.with_suffix("").parts)


def extensions() -> list[Extension]:
    return [extension(name, table.source, KERNEL_FLAGS) for name, table in TABLES.items()] + [
        extension(module_of(source), source, ENGINE_FLAGS)
        for source in sorted(Path("fastact").glob("*/*.pyx"))
        if source.parent.name != "_kernels"
    ]


def renamed(generated: Path, module: str) -> Path:
    """A source file that compiles a generated one as another module."""
    name = module.rpartition(".")[2]
    source = generated.with_stem(name)
    text = f'#define PyInit_{generated.stem} PyInit_{name}\n#include "{generated.name}"\n'
    if not source.exists() or source.read_text() != text:
        source.write_text(text)
    return source


class BuildExtensions(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()
        if os.name == "nt":
            self.compiler = self.compiler or "mingw32"

    def run(self) -> None:
        if os.name == "nt" and (self.compiler == "msvc" or not shutil.which("g++")):
            raise PlatformError(
                "fastact needs MinGW-w64's g++ on PATH, as MSVC lacks the vector extensions that "
                "its kernels use. Install it, for example from MSYS2, or use a wheel."
            )
        super().run()

    def get_ext_filename(self, fullname: str) -> str:
        if FOR_WINDOWS and STABLE_ABI:  # also if another system builds it
            return os.path.join(*fullname.split(".")) + ".pyd"
        return super().get_ext_filename(fullname)

    def build_extensions(self) -> None:
        self.choose_tables()
        self.add_openmp()
        if FOR_WINDOWS:
            self.adapt_to_windows()
        self.generate_cpp()
        super().build_extensions()

    def choose_tables(self) -> None:
        """The compiler knows the target. Two at once, as in universal2, get only the baseline."""
        x86 = self.accepts([], "#ifndef __x86_64__\n#error another CPU\n#endif\n")
        scheduling = SCHEDULING if x86 and self.accepts(SCHEDULING) else []
        for built in list(self.extensions):
            if table := TABLES.get(built.name):
                if table.isa in (WANTED_ISAS if x86 else ["baseline"]):
                    built.extra_compile_args += table.flags(x86, scheduling)
                else:
                    self.extensions.remove(built)

    def add_openmp(self) -> None:
        for built in self.extensions:
            if built.name != USES_OPENMP:
                continue
            if self.accepts(["-fopenmp"], "#include <omp.h>\nint n = omp_get_max_threads();\n"):
                built.extra_compile_args += ["-fopenmp"]
                built.extra_link_args += ["-fopenmp"]
            else:
                warnings.warn("The compiler has no OpenMP: fastact gets one thread.", stacklevel=1)

    def adapt_to_windows(self) -> None:
        spills = UNALIGNED_SPILLS if self.accepts(UNALIGNED_SPILLS) else []
        for built in self.extensions:
            built.extra_compile_args += ["-DMS_WIN64=", "-D_USE_MATH_DEFINES", *spills]
            built.extra_link_args += ["-static", "-s"]  # needs none of MinGW's DLLs
            built.libraries += ["python3"] if STABLE_ABI else []

    def generate_cpp(self) -> None:
        """Runs Cython once for each source file: the builds of a table differ only in flags."""
        sources = dict.fromkeys(Path(built.sources[0]) for built in self.extensions)
        cythonize(
            [Extension(module_of(source), [str(source)], language="c++") for source in sources],
            build_dir=str(GENERATED),
            compiler_directives=DIRECTIVES,
            nthreads=self.parallel,
            quiet=True,
        )
        for built in self.extensions:
            generated = GENERATED / Path(built.sources[0]).with_suffix(".cpp")
            built.depends.append(str(generated))
            built.sources = [
                str(renamed(generated, built.name) if built.name in TABLES else generated)
            ]

    def accepts(self, flags: list[str], program: str = "int n;\n") -> bool:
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


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        ext_modules=extensions(),
        cmdclass={"build_ext": BuildExtensions},
        options={"bdist_wheel": {"py_limited_api": "cp311" if STABLE_ABI else False}},
    )
