"""Put every float32 through every activation and derivative, and report the worst errors.

    python tools/sweep.py                  # all 2^32 inputs, on the best instruction set
    python tools/sweep.py --stride 63      # every 63rd
    FASTACT_ISA=avx2 python tools/sweep.py --only gelu mish

Every float16 and bfloat16 is checked too, and float64 on a seeded sample. Exits with 1 if any
error exceeds its bound.
"""

import argparse
import json
import multiprocessing
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import ml_dtypes
import numpy as np
from tqdm import tqdm

import fastact

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from reference import bounds, errors
from reference.activations import ACTIVATIONS

BLOCK = 1 << 13  # keeps the oracle's temporaries in the cache
BLOCKS_PER_TASK = 1 << 9


@dataclass(order=True)
class Worst:
    ulp: float = 0.0  # beyond the slack that the bound allows, if it allows any
    at: float = 0.0


@np.errstate(all="ignore")
def measure(curve: errors.Curve, x: np.ndarray, worst: Worst) -> Worst:
    if curve.kind == "slope_y":
        low, high = np.array(ACTIVATIONS[curve.name].outputs, x.dtype)
        x = x[~((x < low) | (x > high))]
    exact = curve.exact(x)
    distance = errors.error(curve.evaluate(fastact, x), exact, x.dtype)
    spacing = bounds.ulp(exact, x.dtype)
    suspects = np.flatnonzero(distance > worst.ulp * spacing)
    if suspects.size:
        x = x[suspects]
        excess = (distance[suspects] - curve.slack(x, exact[suspects])) / spacing[suspects]
        return max(worst, Worst(float(excess.max()), float(x[excess.argmax()])))
    return worst


def sweep_part(task: tuple[errors.Curve, str, int, int]) -> tuple[str, str, Worst]:
    curve, dtype, part, stride = task
    worst = Worst()
    if dtype == "float64":
        return str(curve), dtype, measure(curve, errors.dense_sample(dtype, 1 << 16, part), worst)
    span = BLOCK * stride
    for start in range(part * BLOCKS_PER_TASK * span, 1 << 32, span)[:BLOCKS_PER_TASK]:
        patterns = np.arange(start, min(start + span, 1 << 32), stride, dtype=np.uint32)
        worst = measure(curve, patterns.view(np.float32), worst)
    return str(curve), dtype, worst


@np.errstate(all="ignore")
def wrong_halves(curve: errors.Curve) -> int:
    """How many 16-bit inputs do not give the float32 result, rounded."""
    wrong = 0
    for dtype in (np.float16, ml_dtypes.bfloat16):
        x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
        got = curve.evaluate(fastact, x).astype(np.float32)
        expected = curve.evaluate(fastact, x.astype(np.float32)).astype(dtype).astype(np.float32)
        wrong += np.count_nonzero((got != expected) & ~(np.isnan(got) & np.isnan(expected)))
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--stride", type=int, default=1, help="take every n-th float32")
    parser.add_argument("--samples", type=int, default=1 << 22, help="float64 inputs per function")
    parser.add_argument(
        "--only", nargs="+", choices=ACTIVATIONS, default=ACTIVATIONS, metavar="NAME"
    )
    parser.add_argument("--json", type=Path, help="also write the results here")
    options = parser.parse_args()

    curves = [curve for curve in errors.curves() if curve.name in options.only]
    parts = {
        "float32": -(-(1 << 32) // (BLOCK * BLOCKS_PER_TASK * options.stride)),
        "float64": -(-options.samples >> 16),
    }
    tasks = [
        (c, dtype, k, options.stride)
        for c in curves
        for dtype in parts
        for k in range(parts[dtype])
    ]
    results = {str(curve): {dtype: Worst() for dtype in parts} for curve in curves}
    with multiprocessing.Pool(fastact.get_num_threads(), fastact.set_num_threads, (1,)) as pool:
        for name, dtype, worst in tqdm(pool.imap_unordered(sweep_part, tasks), total=len(tasks)):
            results[name][dtype] = max(results[name][dtype], worst)

    print(f"Worst errors in ULP on {fastact.info()['isa']}, beyond any input's share\n")
    print(f"{'':22} bound  float32 {'at':15} float64 {'at':24} wrong 16-bit")
    failed = False
    for curve in curves:
        single, double = results[str(curve)].values()
        wrong = wrong_halves(curve)
        bad = max(single.ulp, double.ulp) > curve.ulps or wrong > 0
        failed |= bad
        print(
            f"{curve!s:22} {curve.ulps:5} {single.ulp:8.2f} {single.at:<15.9g} {double.ulp:7.2f} "
            f"{double.at:<24.17g} {wrong}{'  OUT OF BOUNDS' if bad else ''}"
        )
    if options.json:
        options.json.write_text(json.dumps(results, default=asdict, indent=1))
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
