"""Each function beside its NumPy twin: `pytest bench`. In a group's table, the figure in brackets
is the ratio to the faster of the two.
"""

import pytest

from cases import FUNCTIONS, SIZES, Case
from libraries import fastact, numpy
from timing import seconds

SHAPES = [(1, 64), SIZES["16K"], SIZES["256K"], SIZES["16M"]]
CASES = [
    Case(f, backward, shape) for f in FUNCTIONS for backward in (False, True) for shape in SHAPES
]


@pytest.mark.parametrize("library", [fastact, numpy], ids=["fastact", "numpy"])
@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.benchmark(max_time=0.05, min_rounds=3, warmup=False)
def test_speed(benchmark, case, library):
    benchmark.group = str(case)
    forms = list(library.forms(case, case.arrays(), None))
    best = min(forms, key=seconds) if len(forms) > 1 else forms[0]
    best()
    assert benchmark(best) is not None
