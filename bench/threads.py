"""Threads in real programs: beside NumPy's matrix products, other libraries and a busy core.

    python bench/threads.py

Every figure compares the default thread count with fastact on one thread, each in a fresh process.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module

import numpy as np

from tables import table
from timing import seconds

LAYERS = [(32, 128), (64, 1024), (256, 1024), (1024, 1024), (1024, 4096)]
IMPORTS = {
    "alone": ["fastact"],
    "torch first": ["torch", "fastact"],
    "torch after": ["fastact", "torch"],
    "scikit-learn first": ["sklearn.cluster", "fastact"],
    "scikit-learn after": ["fastact", "sklearn.cluster"],
}
CONTEXT = multiprocessing.get_context("spawn")


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, CONTEXT) as pool:
        return pool.submit(function, *arguments).result()


def spin():
    while True:
        pass


@contextmanager
def busy_core():
    process = CONTEXT.Process(target=spin, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def mean_seconds(function, duration):
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < duration:
        function()
        calls += 1
    return elapsed / calls


def layer_ratios(imports, turns=8):
    """Mean time of product, activation, product with the default threads, over that with one."""
    fa = {name: import_module(name) for name in imports}["fastact"]
    default, rng, ratios = fa.get_num_threads(), np.random.default_rng(0), []
    for rows, width in LAYERS:
        x, up, down = (
            rng.random(s, np.float32) - 0.5 for s in [(rows, 256), (256, width), (width, 256)]
        )
        hidden, out = x @ up, x.copy()

        def layer(x=x, up=up, down=down, hidden=hidden, out=out):
            np.matmul(fa.gelu(np.matmul(x, up, out=hidden), out=hidden), down, out=out)

        times = {1: 0, default: 0}
        for threads in [*times] * turns:  # in turns, so that drift hits both alike
            fa.set_num_threads(threads)
            times[threads] += mean_seconds(layer, 0.125)
        ratios.append(f"{times[default] / times[1]:.2f}")
    return ratios


def speedups():
    """Two threads over one on 1M elements: alone, beside a busy core, and a second after."""
    import fastact as fa

    x = np.random.default_rng(0).standard_normal((1024, 1024), np.float32)
    out = x.copy()
    time.sleep(1)  # OpenBLAS's threads spin for a while after NumPy's import

    def speedup(function, measure):
        times = []
        for threads in (2, 1):
            fa.set_num_threads(threads)
            times.append(measure(lambda: function(x, out=out), 0.5))
        return f"{times[1] / times[0]:.2f}"

    rows = []
    for function in (fa.softplus, fa.softmax):
        alone = [speedup(function, measure) for measure in (seconds, mean_seconds)]
        with busy_core():
            contended = speedup(function, mean_seconds)
        time.sleep(1)
        rows.append([function.__name__, *alone, contended, speedup(function, mean_seconds)])
    return rows


def main():
    rows = [[name, *in_fresh_process(layer_ratios, imports)] for name, imports in IMPORTS.items()]
    with busy_core():  # BLAS's own times then swing widely, so this takes more turns
        rows.append(["one core busy", *in_fresh_process(layer_ratios, IMPORTS["alone"], 40)])
    print(table(["time over one thread's", *(f"{r}x{w}" for r, w in LAYERS)], rows))
    header = ["speed-up on two threads", "best", "mean", "one core busy", "1 s later"]
    print(table(header, in_fresh_process(speedups)))


if __name__ == "__main__":
    main()
