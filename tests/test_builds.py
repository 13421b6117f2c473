import importlib
import shutil
from pathlib import Path

import pytest

import fastact as fa
from helpers import ROOT, python, run_script

ISAS = fa.info()["available_isas"]
REGISTER_BYTES = {"baseline": 16, "avx2": 32, "avx512": 64}
KERNEL_TESTS = ["activations", "softmax", "losses", "arrays", "known_faults", "properties"]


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
    script = (
        "import sys, fastact; print(*(m.split('_')[2] for m in sys.modules if '_kernels.' in m))"
    )
    assert run_script(script, FASTACT_ISA=isa).split() == [isa] * 5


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


def test_an_unbuilt_tree_says_what_to_do(tmp_path):
    package = Path(fa.__file__).parent
    shutil.copytree(package, tmp_path / "fastact", ignore=shutil.ignore_patterns("*.so"))
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import fastact"
    assert "pip install -e ." in python("-c", script, check=False).stderr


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
