"""Print the tables from what is in build/bench/: every target, and every cell that fastact loses.

python bench/report.py
python bench/report.py --manual   # also write them to docs/performance.md, and draw its chart
"""

import argparse
import platform
import re
import sys
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

import results
from results import NOT_SLOWER, mean
from suites import SUITES
from tables import table
from targets import LARGE, pick, targets

DOCS = Path(__file__).parents[1] / "docs"
PACKAGES = {
    "numpy": "NumPy",
    "torch": "PyTorch",
    "jax": "JAX",
    "onnxruntime": "ONNX Runtime",
    "ai-edge-litert": "LiteRT",
}
NAMES = {"onnx": "ONNX Runtime", "xnnpack": "XNNPACK", "torch_compile": "torch.compile"} | PACKAGES


def grouped(cells, key):
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return groups


def average(cells):
    return f"{mean(cells):.2f}" if cells else ""


def versions():
    listed = ", ".join(f"{name} {version(package)}" for package, name in PACKAGES.items())
    return f"Python {platform.python_version()}, {listed}.\n"


def summary(cells):
    rows = []
    for name, suite in SUITES.items():
        for threads, group in sorted(grouped(pick(cells, suite=name), lambda c: c.threads).items()):
            small = pick(group, size=("100", "one row"))
            large = [cell for cell in group if cell not in small]
            means = [average(pick(group, size=size)) for size in LARGE]
            worst = f"{min(cell.ratio for cell in group):.2f}"
            headline = f"**{average(large)}**" if large else ""
            rows.append([suite.title, threads, headline, *means, average(small), worst, len(group)])
    return table(["suite", "threads", "mean", *LARGE, "small calls", "worst", "cells"], rows)


def real_shapes(cells):
    on_two = {cell.name: f"{cell.ratio:.2f}" for cell in pick(cells, suite="real", threads=2)}
    rows = [
        [c.name, *figures(c), on_two.get(c.name, "")] for c in pick(cells, suite="real", threads=1)
    ]
    return table(["case, on one thread", *FIGURES, "ratio on two threads"], rows)


FIGURES = ["µs", "over a plain pass", "fastest peer", "ratio"]


def figures(cell):
    plain = f"{cell.over_plain:.2f}" if "plain" in cell.seconds else ""
    return [f"{cell.ours * 1e6:,.2f}", plain, NAMES[cell.peer], f"{cell.ratio:.2f}"]


def lost(cells):
    rows = [[c.suite, c.name, c.threads, *figures(c)] for c in cells if c.ratio < NOT_SLOWER]
    words = f"These are the {len(rows)} of {len(cells)} cells below {NOT_SLOWER}.\n\n"
    return words + table(["suite", "case", "threads", *FIGURES], rows)


def surveyed(cells):
    if not cells:
        return ""
    worst = sorted((cell for cell in cells if cell.ratio < 0.9), key=lambda cell: cell.ratio)
    words = (
        f"With {cells[0].suite}, the geometric mean of {len(cells)} calls is {average(cells)}, and "
        f"{len(worst)} are below 0.9.\n"
    )
    rows = [[c.name, f"{c.ours * 1e6:,.2f}", NAMES[c.peer], f"{c.ratio:.2f}"] for c in worst[:15]]
    return (
        words + "\n" + table(["the worst calls", "µs", "faster peer", "ratio"], rows)
        if rows
        else words
    )


def yardsticks(records):
    rows = []
    for record in {record["title"]: record for record in records}.values():
        ratios, target = record["ratios"], record["target"]
        worst = max(ratios, key=ratios.get)
        found = [f"{median(ratios.values()):.2f}", f"{ratios[worst]:.2f}", worst]
        rows.append([record["title"], target, *found, verdict(ratios[worst] <= target)])
    return table(["time", "target", "median", "worst", "which", "met"], rows)


def halves(cells):
    """A 16-bit array's time over that of the same float32 array."""
    core = pick(cells, suite="core", threads=1, dtype="float32")
    singles, rows = {(cell.function, cell.size): cell.ours for cell in core}, []
    for kind, group in sorted(
        grouped(pick(cells, suite="halves"), lambda c: (c.dtype, c.size)).items()
    ):
        pairs = [(cell, singles.get((cell.function, cell.size))) for cell in group]
        if ratios := [cell.ours / single for cell, single in pairs if single]:
            rows.append([*kind, f"{geometric_mean(ratios):.2f}", f"{max(ratios):.2f}"])
    return table(["dtype", "size", "mean", "worst"], rows)


def verdict(met):
    return "yes" if met else "**no**"


def write_manual(blocks, cells):
    import chart  # only this needs Matplotlib

    page = DOCS / "performance.md"
    text = page.read_text()
    for name, block in blocks.items():
        start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
        before, _, after = re.split(f"{start}|{end}", text)
        text = f"{before}{start}\n{block}\n{end}{after}"
    page.write_text(text)
    chart.draw(pick(cells, suite="core"), DOCS / "pictures" / "speed.png")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--manual", action="store_true")
    parser.add_argument("--folder", type=Path, default=results.FOLDER)
    options = parser.parse_args()
    found = [results.cells_in(options.folder / f"{name}.jsonl") for name in ("cells", "survey")]
    cells, survey = ([c for c in group if c.peer and not c.faults] for group in found)
    judged = list(targets(cells, survey))
    rows = [[*row[:-1], verdict(row[-1])] for row, _ in judged]
    blocks = {
        "versions": versions(),
        "means": summary(cells),
        "real shapes": real_shapes(cells),
        "lost cells": lost(cells),
        "survey": surveyed(survey),
        "16-bit time": halves(cells),
        "yardsticks": yardsticks(results.records(options.folder / "yardsticks.jsonl")),
        "targets": table(["what", "target", "measured", "met"], rows),
    }
    for name, block in blocks.items():
        print(f"## {name}\n\n{block}")
    for (title, target, *_), misses in judged:
        for ratio, cell in sorted(misses, key=lambda miss: miss[0]):
            print(f"{title}, {target}: {ratio:.2f} in {cell.name}")
    faulty = [cell for group in found for cell in group if cell.faults]
    print(*faulty, f"{len(faulty)} cells have faults, and count in no table", sep="\n")
    if options.manual:
        write_manual(blocks, cells)
    sys.exit(len(faulty) > 0)


if __name__ == "__main__":
    main()
