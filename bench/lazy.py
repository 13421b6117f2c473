"""softmax of a Dask array whose chunks split the rows, beside the formula written in Dask.

python bench/lazy.py
"""

import time

import dask.array as da
import numpy as np

import fastact as fa
from tables import table

CASES = [  # shape, chunks, axis
    ((512, 512), (16, 16), 1),
    ((4096, 4096), (1024, 1024), 1),
    ((4096, 4096), (1024, 1024), 0),
    ((1_000_000, 16), (250_000, 4), 1),
    ((16_000_000,), (1_000_000,), 0),
]


def formula(x, axis):
    exponentials = da.exp(x - x.max(axis, keepdims=True))
    return exponentials / exponentials.sum(axis, keepdims=True)


def seconds(function, x, axis):
    """To build the graph and compute every chunk."""
    start = time.perf_counter()
    function(x, axis).persist()
    return time.perf_counter() - start


def main():
    rows = []
    for shape, chunks, axis in CASES:
        x = da.random.default_rng(0).standard_normal(shape, dtype="f4", chunks=chunks).persist()
        runs = [[seconds(each, x, axis) for each in (fa.softmax, formula)] for _ in range(3)]
        ours, plain = np.min(runs, axis=0)
        rows.append([shape, x.npartitions, axis, f"{ours * 1e3:.0f}", f"{plain / ours:.2f}"])
    print(table(["shape", "chunks", "axis", "fastact, ms", "times as fast as the formula"], rows))


if __name__ == "__main__":
    main()
