"""fastact against its own yardsticks: a tiny ufunc call, a pass over memory, a plainer call.

    python bench/yardsticks.py [spellings groups ...]

Every figure is a ratio of times, and lower is better. They go to build/bench/yardsticks.jsonl.
"""

import argparse
import timeit
from itertools import pairwise
from math import prod
from pathlib import Path

import numpy as np

import fastact as fa
import results
from cases import SIZES
from catalogue import FUNCTIONS, call, form_for, usual
from libraries import fastact as calls
from suites import CORE, uneven
from timing import as_written, ratio

DEFAULT_THREADS = fa.get_num_threads()
ACTIVATIONS = [
    name
    for name in FUNCTIONS
    if [operand.name for operand in form_for(name, ()).operands] == ["x", "bias"]
]
LARGER = [SIZES["16K"], SIZES["256K"]]


def form(case):
    return next(calls.forms(case, case.make(), 1))


def over(pairs):
    """Each case's time over that of its partner."""
    return {str(case): ratio(form(case), form(partner), 3) for case, partner in pairs}


def small_calls():
    x = np.linspace(-3, 3, 64, dtype=np.float32)
    ufunc = as_written(np.tanh, x, out=x.copy())
    for title, target, names in [
        ("activations", 1, ACTIVATIONS),
        ("softmax", 2, ["softmax", "log_softmax"]),
    ]:
        cases = [call(name + suffix, (64,)) for name in names for suffix in ("", "_backward")]
        ratios = {case.function: ratio(form(case), ufunc, 3, 0.001) for case in cases}
        yield f"64 elements, {title}, over `np.tanh(x, out=out)`", target, ratios
    pairs = [(call(name, (64,), bias=True), call(name, (64,))) for name in ACTIVATIONS]
    yield "64 elements with a bias, over none", 1.5, over(pairs)
    numbers = {"0.5": 0.5, "np.float32(0.5)": np.float32(0.5)}
    ratios = {
        f"tanh({text})": ratio(as_written(fa.tanh, number), as_written(np.tanh, number))
        for text, number in numbers.items()
    }
    yield "one number, over `np.tanh`", 2, ratios


def spellings():
    x, ratios = np.linspace(-3, 3, 64, dtype=np.float32).reshape(2, 32), {}
    for function, one, other in [
        (fa.elu, 1, 1.0),
        (fa.leaky_relu, np.float32(0.25), 0.25),
        (fa.softmax, 1, -1),
        (fa.log_softmax, np.int64(1), -1),
    ]:
        found = ratio(as_written(function, x, one), as_written(function, x, other))
        ratios[f"{function.__name__}(x, {one!r}) and {other}"] = max(found, 1 / found)
    yield "the slower of two spellings, over the faster", 1.2, ratios


def channels():
    pairs = [
        (call(name, shape, bias={"shape": (shape[1], 1, 1)}), call(name, shape))
        for shape in [(16, 64, 28, 28), (8, 256, 7, 7), (1, 32, 112, 112)]
        for name in ("relu", "silu")
    ]
    yield "a bias per channel of NCHW, over none", 1.2, over(pairs)


def groups():
    pairs = [
        (uneven(name, prod(shape), "float32", **kind), call(name, shape))
        for shape in LARGER
        for name in ("softmax", "softmax_backward")
        for kind in [{}, {"sizes": "power law"}, {"heads": 8}]
    ]
    yield "`offsets=`, over long rows of as many elements", 4, over(pairs)


def weights():
    for option, target, names in [
        ("b", 1.4, ["logsumexp"]),
        ("sample_weight", 1.1, ["cross_entropy", "cross_entropy_with_grad"]),
        ("temperature", 1.1, ["softmax", "log_softmax"]),
    ]:
        pairs = [
            (call(name, shape, **{option: True}), call(name, shape))
            for shape in [*LARGER, (4096, 10)]
            for name in names
        ]
        yield f"an array as `{option}=`, over none", target, over(pairs)


def sparsemax():
    cases = [call("sparsemax", (400_000 // n, n)) for n in (100_000, 10_000, 1000, 100)]
    yield "`sparsemax`, as many elements in rows ten times as long", 1.1, over(pairwise(cases))


def in_place():
    fresh = call("relu", SIZES["16M"]).make()["x"]
    x = fresh.copy()

    def best(function):
        return min(timeit.Timer(function, setup=lambda: np.copyto(x, fresh)).repeat(3, 1))

    for threads in sorted({1, DEFAULT_THREADS}):
        fa.set_num_threads(threads)
        ratios = {}
        for name in ACTIVATIONS:
            arguments = call(name, x.shape).arguments | {"x": x, "out": x}
            plain = best(as_written(np.negative, x, out=x))
            ratios[name] = best(as_written(getattr(fa, name), **arguments)) / plain
        yield f"16M in place, {threads} thread(s), over `np.negative(x, out=x)`", 1.25, ratios


def hostile_values():
    names = [name for name in CORE if usual(name, (2, 2)).lead == "x"]
    for values in ("half -inf", "sigma 30", "near 1e-20", "subnormal"):
        pairs = [(call(n, SIZES["16K"], values=values), call(n, SIZES["16K"])) for n in names]
        yield f"values {values}, over normal ones", 1.3, over(pairs)


def tenfold():
    names = ("relu", "gelu", "softmax", "cross_entropy")
    for title, shape in [("rows", (100_070, 1001)), ("row length", (10_007, 10_010))]:
        pairs = [(call(name, shape), call(name, (10_007, 1001))) for name in names]
        yield f"ten times the {title}, from 10M elements", 11, over(pairs)


PARTS = [small_calls, spellings, channels, groups, weights, sparsemax]
PARTS += [in_place, hostile_values, tenfold]


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(parts))
    parser.add_argument("--folder", type=Path, default=results.FOLDER)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in options.parts or parts:
        for title, target, ratios in parts[name]():
            record = {"title": title, "target": target, "ratios": ratios}
            results.append(options.folder / "yardsticks.jsonl", record)
            worst = max(ratios, key=ratios.get)
            print(f"{title}: at most {ratios[worst]:.2f} ({worst}), target {target}")
            for which, found in ratios.items():
                if found > target:
                    print(f"    {found:.2f}  {which}")


if __name__ == "__main__":
    main()
