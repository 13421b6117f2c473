"""The sweep's shortcut must not let one wrong result through."""

import runpy

import numpy as np
import pytest

import fastact as fa
from helpers import ROOT
from reference.errors import Curve

sweep = runpy.run_path(str(ROOT / "tools" / "sweep.py"))

FAULTS = {
    "9 ULP more": lambda y: y + 9 * np.spacing(max(y, np.float32(1e-30))),
    "9 ULP less": lambda y: y - 9 * np.spacing(max(y, np.float32(1e-30))),
    "the other sign": lambda y: -y - 1e-30,
    "infinity": lambda y: np.inf,
    "NaN": lambda y: 0 if np.isnan(y) else np.nan,
}


def worst_around(x):
    """(by the shortcut, by the oracle alone)"""
    run, count = sweep["RUN"], 2 * sweep["BATCH"]
    first = int(x.view(np.uint32)) // (run * count) * (run * count)
    curve, none = Curve("sigmoid", "value"), sweep["Worst"]()
    every = sweep["floats"](first + np.arange(run * count))
    with np.errstate(all="ignore"):
        screened = sweep["worst_in_runs"](curve, first + run * np.arange(count), none)
        return screened, sweep["measure"](curve, every, none)


@pytest.mark.parametrize("x", [0.3, -1.0986, -70.1, 1e-20, 1e20])
def test_the_shortcut_finds_the_worst_error(x):
    screened, judged = worst_around(np.float32(x))
    assert screened.ulp == pytest.approx(judged.ulp, abs=sweep["TOLERANCE"])


@pytest.mark.parametrize(
    ("x", "fault"),
    [
        *((x, f) for x in (0.3, -1.0986, -50.1, 1e-20, 1e20, -200.1) for f in FAULTS),
        (np.nan, "NaN"),
    ],
)
def test_the_shortcut_finds_one_wrong_result(x, fault, monkeypatch):
    x, sigmoid = np.float32(x), fa.sigmoid

    def faulty(inputs, out=None):
        y = sigmoid(inputs, out=out)
        y[inputs.view(np.uint32) == x.view(np.uint32)] = FAULTS[fault](sigmoid(x))
        return y

    monkeypatch.setattr(fa, "sigmoid", faulty)
    screened, _ = worst_around(x)
    assert screened.ulp > 4
    np.testing.assert_equal(screened.at, x)
