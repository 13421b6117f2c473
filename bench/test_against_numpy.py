"""Every public function beside its NumPy twin: `pytest bench`. In a group's table, the figure in
brackets is the ratio to the faster of the two.
"""

import numpy as np
import pytest

from cases import SIZES
from catalogue import FUNCTIONS, usual
from libraries import fastact, numpy
from same_job import difference, fingerprint
from timing import seconds

SHAPES = {"1x64": (1, 64), "16K": SIZES["16K"], "256K": SIZES["256K"]}


def answer(case, arguments, form):
    case.reset(arguments)
    return fingerprint(case, arguments, form())


@pytest.mark.parametrize("library", [fastact, numpy], ids=["fastact", "numpy"])
@pytest.mark.parametrize("size", SHAPES)
@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.benchmark(max_time=0.02, min_rounds=3, warmup=False)
def test_speed(benchmark, function, size, library):
    case = usual(function, SHAPES[size])
    arguments = case.make()
    expected = answer(case, arguments, next(fastact.forms(case, arguments, None)))
    forms = list(library.forms(case, arguments, None))
    for form in forms:
        assert difference(case, expected, answer(case, arguments, form)) is None
    benchmark.group = str(case)
    benchmark(min(forms, key=lambda form: seconds(form, 0.002)) if len(forms) > 1 else forms[0])


@pytest.mark.parametrize("wrong", [0, np.nan, 1e-3])
def test_the_check_sees_a_wrong_gradient_beside_a_right_loss_on_1x64(wrong):
    case = usual("cross_entropy_with_grad", (1, 64))
    right = fingerprint(case, {}, (1e3, np.linspace(-1e-3, 1e-3, 64)))
    got = fingerprint(case, {}, (1e3, np.full(64, wrong)))
    assert "result 2" in difference(case, right, got)
    assert wrong == 1e-3 or "result 2" in difference(case, got, got)
