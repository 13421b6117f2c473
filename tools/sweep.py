"""Put every float32 through every activation and derivative, and report the worst errors.

    python tools/sweep.py                  # all 2^32 inputs, on every instruction set of this CPU
    python tools/sweep.py --stride 1021    # every 1021st
    python tools/sweep.py --isa avx2 --only gelu mish

Every float16 and bfloat16 is checked too, and float64 on a seeded sample. Exits with 1 if any
error exceeds its bound.

The oracle is a hundred times slower than the kernels. So it is asked at a few nodes in each *run*
of consecutive floats, and every result is compared with the polynomial through them. That gives
each run a ceiling on its error. Where the ceiling exceeds the worst error so far, the oracle judges
every input of the run itself. So it does at corners, and where the polynomial is in doubt.
"""

import argparse
import multiprocessing
import os
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
from tqdm import tqdm

import fastact

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "bench"))
from reference import bounds, errors
from reference.activations import ACTIVATIONS
from tables import table

RUN = 1 << 13  # consecutive floats
BATCH = 8  # runs in one call: few enough to stay in the cache
PART = 1 << 13  # runs that are planned at once
TOLERANCE = 0.01  # ULP by which the true worst error may exceed the one reported

DEGREE = 4
# Chebyshev's extrema. The even ones fix the polynomial, and the odd ones test it.
NODES = np.rint((RUN - 1) * np.sin(np.linspace(0, np.pi / 2, 2 * DEGREE + 1)) ** 2).astype(int)
POWERS = np.vander(np.linspace(0, 1, RUN), DEGREE + 1).T
WEIGHTS = np.linalg.solve(POWERS[:, NODES[::2]], POWERS)  # of each even node, at each input


@dataclass(order=True)
class Worst:
    ulp: float = 0.0  # beyond the slack that the bound allows, if it allows any
    at: float = 0.0


def floats(patterns: np.ndarray) -> np.ndarray:
    return patterns.astype(np.uint32).view(np.float32)


def impossible(curve: errors.Curve, x: np.ndarray) -> np.ndarray:
    """Where x stands for an output that the function never gives."""
    low, high = np.array(ACTIVATIONS[curve.name].outputs, x.dtype)
    return (curve.kind == "slope_y") & ((x < low) | (x > high))


def measure(curve: errors.Curve, x: np.ndarray, worst: Worst) -> Worst:
    """Judge each input by the oracle."""
    x = x[~impossible(curve, x)]
    exact = curve.exact(x)
    distance = errors.error(curve.evaluate(fastact, x), exact, x.dtype)
    spacing = bounds.ulp(exact, x.dtype)
    suspects = np.flatnonzero((distance > worst.ulp * spacing) | np.isinf(distance))
    if suspects.size:
        x = x[suspects]
        excess = (distance[suspects] - curve.slack(x, exact[suspects])) / spacing[suspects]
        excess[np.isinf(distance[suspects])] = np.inf
        return max(worst, Worst(float(excess.max()), float(x[excess.argmax()])))
    return worst


class Screen:
    """Ceilings on the errors of the runs that begin at `starts`. Arrays have a column per run."""

    def __init__(self, curve: errors.Curve, starts: np.ndarray) -> None:
        self.curve, self.starts = curve, starts
        self.x = floats(starts + NODES[:, None])
        self.exact = curve.exact(self.x)
        self.spacing = bounds.ulp(self.exact, np.float32)
        # Within one binade, floats differ by as many ULP as their bit patterns do.
        first = self.exact[0].astype(np.float32)
        self.base = first.view(np.int32)
        self.rise = (np.abs(self.exact) - np.abs(first)) / self.spacing[0]
        self.spread = np.ptp(self.rise, axis=0)
        self.level = (self.spread < TOLERANCE / 4) | ~np.isfinite(self.exact.astype("f4")).any(0)
        self.negligible = (np.abs(self.exact) < curve.negligible(np.float32)).all(0)
        self.skipped = impossible(curve, self.x).all(0)

    def ceilings(self) -> np.ndarray:
        ends = self.x[[0, -1]]
        slack = (self.curve.slack(ends, self.exact[[0, -1]]) / self.spacing[[0, -1]]).min(0)
        results, misses = self.extremes()
        ceilings = np.fmin(self.level_ceilings(results), self.curved_ceilings(misses))
        ceilings = np.nan_to_num(ceilings, nan=np.inf, posinf=np.inf)
        ceilings -= np.nan_to_num(slack, posinf=0)
        for corner in ACTIVATIONS[self.curve.name].corners(**self.curve.stored(np.float32)):
            ceilings[(ends.min(0) <= corner) & (corner <= ends.max(0))] = np.inf
        return np.where(self.skipped, 0, ceilings)

    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        """Run the kernel on every input.

        Returns the least and greatest result of each level run, and of each other run the least and
        greatest distance from its polynomial, in ULP.
        """
        results, misses = np.full((2, 2, len(self.starts)), np.nan, np.float32)
        skipped, level, negligible, undefined = (
            flags.reshape(-1, BATCH).all(1).tolist()
            for flags in (self.skipped, self.level, self.negligible, np.isnan(self.exact).all(0))
        )
        rise = np.ascontiguousarray(self.rise[::2].T, np.float32)
        weights = WEIGHTS.astype(np.float32)
        x, y, grad = np.ones((3, BATCH, RUN), np.float32)
        counting = np.arange(BATCH * RUN, dtype=np.uint32).reshape(BATCH, RUN)
        patterns, bits = x.view(np.uint32), y.view(np.int32)
        for batch in np.flatnonzero(np.logical_not(skipped)).tolist():
            runs = slice(batch * BATCH, (batch + 1) * BATCH)
            np.add(counting, int(self.starts[runs.start]), out=patterns)
            self.curve.evaluate(fastact, x, grad, out=y)
            if undefined[batch]:
                results[:, runs] = np.where(np.isnan(y).all(1), np.nan, 0)
            elif level[batch] or (negligible[batch] and y[0, 0] == 0):
                results[:, runs] = y.min(1), y.max(1)
            else:
                np.subtract(bits, self.base[runs, None], out=bits)
                x[:] = bits
                x -= np.matmul(rise[runs], weights, out=y)
                misses[:, runs] = x.min(1), x.max(1)
        return results, misses

    def level_ceilings(self, results: np.ndarray) -> np.ndarray:
        """The worst error of any result, taken at any node."""
        got, exact = np.broadcast_arrays(results[:, None], self.exact)
        distance = errors.error(got, exact, np.float32).max((0, 1))
        return np.where(distance == 0, 0, distance / self.spacing.min(0))

    def curved_ceilings(self, misses: np.ndarray) -> np.ndarray:
        misfit = np.abs(WEIGHTS[:, NODES[1::2]].T @ self.rise[::2] - self.rise[1::2]).max(0)
        rounding = 4 * bounds.eps(np.float32) * np.abs(self.rise).max(0)
        steps = np.copysign(self.spacing, self.exact)
        in_one_binade = (steps == steps[0]).all(0)
        return np.where(in_one_binade, np.abs(misses).max(0) + 2 * misfit + rounding, np.inf)


def worst_in_runs(curve: errors.Curve, starts: np.ndarray, worst: Worst) -> Worst:
    ceilings = Screen(curve, starts).ceilings()
    for run in np.argsort(-ceilings):
        if ceilings[run] <= worst.ulp + TOLERANCE:
            break
        worst = measure(curve, floats(starts[run] + np.arange(RUN)), worst)
    return worst


def worst_single(curve: errors.Curve, stride: int) -> Worst:
    # A good first guess spares most runs the oracle.
    worst = measure(curve, errors.dense_sample(np.float32, 1 << 18, 0), Worst())
    if stride == 1:
        for starts in np.arange(0, 1 << 32, RUN).reshape(-1, PART):
            worst = worst_in_runs(curve, starts, worst)
    else:
        for start in range(0, 1 << 32, RUN * stride):
            patterns = np.arange(start, min(start + RUN * stride, 1 << 32), stride)
            worst = measure(curve, floats(patterns), worst)
    return worst


def worst_double(curve: errors.Curve, samples: int) -> Worst:
    worst = Worst()
    for seed in range(-(-samples >> 16)):
        worst = measure(curve, errors.dense_sample(np.float64, 1 << 16, seed), worst)
    return worst


def wrong_halves(curve: errors.Curve) -> int:
    """How many 16-bit inputs do not give the float32 result, rounded."""
    wrong = 0
    for dtype in (np.float16, ml_dtypes.bfloat16):
        x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
        got = curve.evaluate(fastact, x).astype(np.float32)
        expected = curve.evaluate(fastact, x.astype(np.float32)).astype(dtype).astype(np.float32)
        wrong += np.count_nonzero((got != expected) & ~(np.isnan(got) & np.isnan(expected)))
    return int(wrong)


@np.errstate(all="ignore")
def sweep(curve: errors.Curve, stride: int, samples: int) -> tuple[Worst, Worst, int]:
    return worst_single(curve, stride), worst_double(curve, samples), wrong_halves(curve)


def main() -> None:
    isas = fastact.info()["available_isas"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--isa", nargs="+", choices=isas, default=isas[::-1])
    parser.add_argument(
        "--only", nargs="+", choices=ACTIVATIONS, default=ACTIVATIONS, metavar="NAME"
    )
    parser.add_argument("--stride", type=int, default=1, help="take every n-th float32")
    parser.add_argument("--samples", type=int, default=1 << 20, help="float64 inputs per function")
    parser.add_argument("--processes", type=int, default=fastact.get_num_threads())
    options = parser.parse_args()

    curves = [curve for curve in errors.curves() if curve.name in options.only]
    columns = [(dtype, kind) for dtype in ("float32", "float64") for kind in errors.KINDS]
    cells: dict[str, dict[tuple[str, str], float]] = {curve.name: {} for curve in curves}
    failed = False
    print(f"{'':29} bound  float32 {'at':15} float64 {'at':24} wrong 16-bit")
    for isa in options.isa:
        # A process chooses its instruction set when it imports fastact.
        os.environ.update(FASTACT_ISA=isa, OPENBLAS_NUM_THREADS="1")
        context = multiprocessing.get_context("spawn")
        with context.Pool(options.processes, fastact.set_num_threads, (1,)) as pool:
            results = pool.imap(
                partial(sweep, stride=options.stride, samples=options.samples), curves
            )
            for curve, (single, double, wrong) in zip(tqdm(curves, isa), results, strict=True):
                bad = max(single.ulp, double.ulp) > curve.ulps or wrong > 0
                failed |= bad
                tqdm.write(
                    f"{isa:8} {curve!s:20} {curve.ulps:5} {single.ulp:8.2f} {single.at:<15.9g} "
                    f"{double.ulp:7.2f} {double.at:<24.17g} {wrong}{'  OUT OF BOUNDS' * bad}"
                )
                for dtype, worst in [("float32", single), ("float64", double)]:
                    row, column = cells[curve.name], (dtype, curve.kind)
                    row[column] = max(row.get(column, 0), worst.ulp)

    print("\nThe worst of these in ULP, beyond the input's share where the bound allows one\n")
    slopes = ["f' from x", "f' from y"]
    rows = [
        [name, *(f"{row[column]:.2f}" if column in row else "" for column in columns)]
        for name, row in cells.items()
    ]
    print(table(["function", "float32 f", *slopes, "float64 f", *slopes], rows))
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
