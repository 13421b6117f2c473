"""Threads in real programs: between matrix products, back to back, and beside a busy core.

    python bench/threads.py [products] [crowded] [imports] [torch] [windows]

Every figure is a speed-up: the time with fastact on one thread over that with its default threads.
Each row has a fresh process, in which the two take turns so that drift hits both alike.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module

import numpy as np

from tables import table

FUNCTIONS = ["gelu", "softplus", "softmax"]
LAYERS = [(32, 128), (32, 1024), (64, 1024), (256, 1024), (1024, 1024), (1024, 4096)]
LAYER_NAMES = [f"{rows}x{width}" for rows, width in LAYERS]
DEPTH = 256
CONTEXT = multiprocessing.get_context("spawn")


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, CONTEXT) as pool:
        return pool.submit(function, *arguments).result()


def import_in_order(names):
    fa = {name: import_module(name) for name in names}["fastact"]
    time.sleep(0.2)  # OpenBLAS's threads spin for a while after an import
    return fa


def spin(started):
    started.set()
    while True:
        pass


@contextmanager
def busy_core():
    started = CONTEXT.Event()
    process = CONTEXT.Process(target=spin, args=[started], daemon=True)
    process.start()
    started.wait()
    try:
        yield
    finally:
        process.kill()
        process.join()


def mean_seconds(steps, duration):
    """Runs the steps in a loop, and gives the mean time of each."""
    totals, rounds = [0.0] * len(steps), 0
    start = last = time.perf_counter()
    while last - start < duration:
        for index, step in enumerate(steps):
            step()
            totals[index] -= last - (last := time.perf_counter())
        rounds += 1
    return np.array(totals) / rounds


def in_turns(fa, steps, turns, duration):
    """The steps' times in each turn: on one thread, and on the default threads."""
    default, times = fa.get_num_threads(), []
    for threads in [1, default] * turns:
        fa.set_num_threads(threads)
        times.append(mean_seconds(steps, duration))
    return np.array(times[::2]), np.array(times[1::2])


def layer_speedups(imports, name, library="numpy", as_operator=False):
    """For product, function, product: the speed-up of the function, and that of all three."""
    fa, module, rng = import_in_order(imports), import_module(library), np.random.default_rng(0)
    import_module("fastact._threads.limits").set_torch_calling(as_operator)
    cells = []
    for rows, width in LAYERS:
        shapes = [(rows, DEPTH), (DEPTH, width), (rows, width), (width, DEPTH), (rows, DEPTH)]
        x, up, hidden, down, out = (module.asarray(rng.random(s, np.float32) - 0.5) for s in shapes)
        steps = [
            partial(module.matmul, x, up, out=hidden),
            partial(getattr(fa, name), np.asarray(hidden), out=np.asarray(hidden)),
            partial(module.matmul, hidden, down, out=out),
        ]
        mean_seconds(steps, 0.1)
        one, default = in_turns(fa, steps, 9, 0.03)
        function, layer = one[:, 1] / default[:, 1], one.sum(axis=1) / default.sum(axis=1)
        cells.append(f"{np.median(function):.2f} ({np.median(layer):.2f})")
    return cells


def window_speedups(name):
    """On 1M elements with nothing between the calls, in windows of 0.1 s."""
    fa = import_in_order(["fastact"])
    x = np.random.default_rng(0).standard_normal((1024, 1024), np.float32)
    steps = [partial(getattr(fa, name), x, out=x.copy())]

    default = fa.get_num_threads()

    def times(threads, windows):
        fa.set_num_threads(threads)
        return [mean_seconds(steps, 0.1) for _ in range(windows)]

    def speedups(windows):
        """The default threads have their windows in one run, as they would in a program."""
        before, run, after = times(1, 3), times(default, windows), times(1, 3)
        return np.median(before + after) / np.ravel(run)

    idle = speedups(20)
    with busy_core():
        busy = speedups(15)
    time.sleep(1)
    figures = [np.median(idle), np.quantile(idle, 0.1), busy.mean(), speedups(3).mean()]
    return [f"{figure:.2f}" for figure in figures]


def products():
    rows = [[name, *in_fresh_process(layer_speedups, ["fastact"], name)] for name in FUNCTIONS]
    return table(["between NumPy's products", *LAYER_NAMES], rows)


def crowded():
    with busy_core():
        row = ["one core busy", *in_fresh_process(layer_speedups, ["fastact"], "gelu")]
    return table(["`gelu` between NumPy's products", *LAYER_NAMES], [row])


def imports():
    rows = [
        [", ".join(order), *in_fresh_process(layer_speedups, order, "gelu")]
        for other in ("torch", "sklearn.cluster")
        for order in ([other, "fastact"], ["fastact", other])
    ]
    return table(["`gelu`, after importing", *LAYER_NAMES], rows)


def torch():
    rows = [
        [
            f"{', '.join(order)}: {'as an operator' if as_operator else 'on a NumPy view'}",
            *in_fresh_process(layer_speedups, order, "gelu", "torch", as_operator),
        ]
        for order in (["torch", "fastact"], ["fastact", "torch"])
        for as_operator in (True, False)
    ]
    return table(["`gelu` between PyTorch's products", *LAYER_NAMES], rows)


def windows():
    rows = [[name, *in_fresh_process(window_speedups, name)] for name in FUNCTIONS]
    return table(["back to back", "median", "nine in ten", "one core busy", "1 s later"], rows)


if __name__ == "__main__":
    for section in (products, crowded, imports, torch, windows):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            print(section(), flush=True)
