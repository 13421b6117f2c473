"""fastact against its own yardsticks: a tiny ufunc call, a pass over memory, ordinary values.

    python bench/scaling.py

Every figure is a ratio of times, and lower is better.
"""

import sys
import timeit
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import fastact as fa
from cases import ACTIVATIONS, CORE, SIZES, Case
from libraries import fastact as calls
from tables import table
from timing import as_written, seconds

DEFAULT_THREADS = fa.get_num_threads()


def time(case, threads=1):
    return seconds(next(calls.forms(case, case.arrays(), threads)), 0.05)


def row(title, target, ratios):
    worst = max(ratios, key=ratios.get)
    return [title, target, f"{np.median(list(ratios.values())):.2f}", f"{ratios[worst]:.2f}", worst]


def small_calls():
    x = np.linspace(-3, 3, 64, dtype=np.float32)
    yardstick = seconds(as_written(np.tanh, x, out=x.copy()))
    for title, target, names in [
        ("activations", 1, ACTIVATIONS),
        ("softmax", 2, ["softmax", "log_softmax"]),
    ]:
        cases = [Case(name, backward, (64,)) for name in names for backward in (False, True)]
        ratios = {case.name: time(case) / yardstick for case in cases}
        yield row(f"64 elements, {title}, over `np.tanh(x, out=out)`", target, ratios)


def in_place():
    fresh = Case("relu", False, SIZES["16M"]).arrays().x
    x = fresh.copy()

    def best(function):
        timer = timeit.Timer(lambda: function(x, out=x), setup=lambda: np.copyto(x, fresh))
        return min(timer.repeat(7, 1))

    for threads in (1, DEFAULT_THREADS):
        fa.set_num_threads(threads)
        ratios = {name: best(getattr(fa, name)) / best(np.negative) for name in ACTIVATIONS}
        yield row(f"16M in place, {threads} thread(s), over `np.negative(x, out=x)`", 1.25, ratios)


def hostile_values():
    cases = [Case(name, backward, SIZES["16K"]) for name in CORE for backward in (False, True)]
    cases = [case for case in cases if not case.from_y]
    for values in ("half -inf", "sigma 30", "near 1e-20", "subnormal"):
        ratios = {case.name: time(replace(case, values=values)) / time(case) for case in cases}
        yield row(f"values {values}, over normal ones", 1.3, ratios)


def tenfold():
    cases = [
        Case(name, False, (10_007, 1001)) for name in ("relu", "gelu", "softmax", "cross_entropy")
    ]
    for title, shape in [("rows", (100_070, 1001)), ("row length", (10_007, 10_010))]:
        ratios = {case.name: time(replace(case, shape=shape)) / time(case) for case in cases}
        yield row(f"ten times the {title}, from 10M elements", 11, ratios)


def loss_allocation():
    a = Case("cross_entropy", True, (512, 50257)).arrays()
    tracemalloc.start()
    fa.cross_entropy_with_grad(a.x, a.target, out=a.x)
    return tracemalloc.get_traced_memory()[1]


if __name__ == "__main__":
    rows = [*small_calls(), *in_place(), *hostile_values(), *tenfold()]
    print(table(["time", "target", "median", "worst", "which"], rows))
    print(
        f"The loss on 512x50257 with out=logits allocates {loss_allocation()} bytes through Python."
    )
