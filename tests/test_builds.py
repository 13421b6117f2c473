import importlib
import re
import shutil
from pathlib import Path

import pytest

import fastact as fa
from helpers import ROOT, python, run_script

ISAS = fa.info()["available_isas"]
REGISTER_BYTES = {"baseline": 16, "avx2": 32, "avx512": 64}
KERNEL_TESTS = [
    "activations",
    "softmax",
    "losses",
    "arrays",
    "known_faults",
    "properties",
    "against_oracle",
    "statistics",
    "groups",
    "norms",
    "dropout",
    "cells",
]


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("table", ["item", "row", "layer"])
def test_each_build_is_what_its_name_says(table, isa, bits):
    build = importlib.import_module(f"fastact._kernels.{table}_{isa}_float{bits}")
    sizes = {(itemsize, register) for _, _, itemsize, _, register in build.KERNELS.values()}
    assert sizes == {(bits // 8, REGISTER_BYTES[isa])}


def test_the_best_instruction_set_is_the_default():
    assert run_script("import fastact; print(fastact.info()['isa'])", FASTACT_ISA="") == ISAS[-1]


@pytest.mark.parametrize("isa", ISAS)
def test_only_the_chosen_builds_are_loaded(isa):
    modules = run_script("import sys, fastact; print(*sys.modules)", FASTACT_ISA=isa)
    assert set(re.findall(r"_kernels\.[a-z]+_(\w+)_float", modules)) == {isa}


@pytest.mark.parametrize("isa", [isa for isa in ISAS if isa != fa.info()["isa"]])
def test_the_kernels_of_another_instruction_set(isa):
    files = [ROOT / "tests" / f"test_{name}.py" for name in KERNEL_TESTS]
    fenced = ["-k", "not leak and not allocation", ROOT / "tests" / "test_memory.py"]
    python(
        "-m", "pytest", "-qx", "-pno:cacheprovider", *files, *fenced, timeout=1500, FASTACT_ISA=isa
    )


def test_a_bad_isa_is_a_clear_error():
    error = python("-c", "import fastact", check=False, FASTACT_ISA="sse9").stderr
    assert "ImportError: FASTACT_ISA is 'sse9'" in error
    assert ", ".join(ISAS) in error


def copy_without(folder, *patterns):
    ignore = shutil.ignore_patterns(*patterns)
    shutil.copytree(Path(fa.__file__).parent, folder / "fastact", ignore=ignore)
    return f"import sys; sys.path.insert(0, {str(folder)!r})\n"


@pytest.mark.skipif(len(ISAS) < 2, reason="one instruction set")
def test_the_loader_chooses_among_the_builds_that_exist(tmp_path):
    start = copy_without(tmp_path, f"*_{ISAS[-1]}_*")
    script = start + "import fastact as fa; print(fa.info()['isa'], *fa.info()['available_isas'])"
    assert run_script(script, FASTACT_ISA="").split() == [ISAS[-2], *ISAS[:-1]]


def test_an_unbuilt_tree_gives_way_to_the_installed_one(tmp_path):
    start = copy_without(tmp_path, "*.so", "*.pyd")
    script = start + "import fastact.special; print(fastact.special.expit(0.0), fastact.__file__)"
    assert run_script(script) == f"0.5 {fa.__file__}"


def test_an_unbuilt_tree_alone_says_what_to_do(tmp_path):
    script = copy_without(tmp_path, "*.so", "*.pyd") + "import fastact"
    assert "pip install -e ." in python("-S", "-c", script, check=False, PYTHONPATH="").stderr


def test_importing_loads_no_other_array_library():
    modules = set(run_script("import sys, fastact; print(*sys.modules)").split())
    assert not modules & {
        "torch",
        "dask",
        "xarray",
        "pandas",
        "ml_dtypes",
        "scipy",
        "threadpoolctl",
    }


def test_the_package_is_marked_as_typed():
    assert (Path(fa.__file__).parent / "py.typed").exists()


def test_the_coefficients_are_those_that_the_script_fits():
    assert python(ROOT / "tools" / "fit_coefficients.py", "--check").returncode == 0
