"""Tables and a chart from the timings. A ratio is the fastest peer's time over fastact's."""

import csv
from collections import defaultdict
from dataclasses import dataclass, replace
from math import prod
from statistics import geometric_mean

from cases import CORE, SIZES, SUITES, Case
from tables import table

SIZE_NAMES = {shape: name for name, shape in SIZES.items()}
NOT_SLOWER = 0.95  # allows for noise


@dataclass(frozen=True)
class Cell:
    suite: str
    case: Case
    threads: int
    seconds: dict  # by library, fastact's first

    @property
    def ours(self):
        return next(iter(self.seconds.values()))

    @property
    def peer(self):
        return min(
            (name for name in list(self.seconds)[1:] if name != "copy"), key=self.seconds.get
        )

    @property
    def ratio(self):
        return self.seconds[self.peer] / self.ours

    @property
    def size(self):
        return SIZE_NAMES.get(self.case.shape)

    def __str__(self):
        per_item = {name: time * 1e9 / prod(self.case.shape) for name, time in self.seconds.items()}
        times = " ".join(f"{name} {time:.3g}" for name, time in per_item.items())
        return f"{self.ratio:6.2f}x  {self.case}, {self.threads} thread(s); ns per item: {times}"


def grouped(cells, key):
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return groups


def mean(cells):
    return f"{geometric_mean(cell.ratio for cell in cells):.2f}" if cells else ""


def summary(cells):
    rows = [
        [
            SUITES[suite].title,
            threads,
            f"**{mean(group)}**",
            *(mean([cell for cell in group if cell.size == size]) for size in SIZES),
            f"{min(cell.ratio for cell in group):.2f}",
            len(group),
        ]
        for (suite, threads), group in grouped(cells, lambda c: (c.suite, c.threads)).items()
    ]
    return table(["suite", "threads", "all", *SIZES, "worst", "cells"], rows)


def listing(cells):
    rows = [
        [c.suite, c.case, c.threads, f"{c.ours * 1e6:,.2f}", c.peer, f"{c.ratio:.2f}"]
        for c in cells
    ]
    return table(["suite", "case", "threads", "fastact, µs", "fastest peer", "ratio"], rows)


def against_float32(cells):
    """A 16-bit array's time over that of the same float32 array."""
    singles = {c.case: c.ours for c in cells if c.suite == "core" and c.threads == 1}
    rows = []
    for (dtype, size), group in grouped(
        [c for c in cells if c.suite == "halves"], lambda c: (c.case.dtype, c.size)
    ).items():
        twins = [(c, singles.get(replace(c.case, dtype="float32"))) for c in group]
        if ratios := [cell.ours / single for cell, single in twins if single]:
            rows.append([dtype, size, f"{geometric_mean(ratios):.2f}", f"{max(ratios):.2f}"])
    return table(["dtype", "size", "mean", "worst"], rows)


def chart(cells, path):
    import matplotlib.pyplot as plt
    from matplotlib.colors import LogNorm

    groups = grouped(cells, lambda cell: (cell.case.dtype, cell.threads))
    names = [name + suffix for name in CORE for suffix in ("", "_backward")]
    figure, panels = plt.subplots(
        1,
        len(groups),
        figsize=(2 + 2.2 * len(groups), 7.5),
        sharey=True,
        squeeze=False,
        layout="constrained",
    )
    for panel, ((dtype, threads), group) in zip(panels[0], sorted(groups.items()), strict=True):
        ratios = {(cell.case.name, cell.size): cell.ratio for cell in group}
        grid = [[ratios.get((name, size), float("nan")) for size in SIZES] for name in names]
        panel.imshow(grid, cmap="RdBu", norm=LogNorm(1 / 12, 12), aspect="auto")
        for (name, size), ratio in ratios.items():
            place = list(SIZES).index(size), names.index(name)
            color = "white" if ratio > 4 else "black"
            panel.text(*place, f"{ratio:.1f}", ha="center", va="center", color=color, fontsize=9)
        panel.set_title(
            f"{dtype}, {threads} thread{'s' * (threads > 1)}: {mean(group)}x", fontsize=10
        )
        panel.set_xticks(range(len(SIZES)), SIZES)
        panel.set_yticks(range(len(names)), names)
    figure.suptitle(
        "How many times faster than the fastest of NumPy, PyTorch, JAX and ONNX Runtime"
    )
    figure.supxlabel("elements", fontsize=10)
    figure.savefig(path, dpi=100)


def write(cells, folder):
    sections = {
        "Geometric means": summary(cells),
        "Real shapes": listing(cell for cell in cells if cell.suite == "real"),
        "16-bit time over float32 time": against_float32(cells),
        f"Cells below {NOT_SLOWER}": listing(cell for cell in cells if cell.ratio < NOT_SLOWER),
    }
    text = "\n".join(f"## {title}\n\n{body}" for title, body in sections.items())
    (folder / "report.md").write_text(text)
    print(text)

    libraries = list({name: None for cell in cells for name in cell.seconds})
    with open(folder / "cells.csv", "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["suite", "case", "threads", "ratio", "ratio to copy", *(f"{n} µs" for n in libraries)]
        )
        for c in cells:
            to_copy = f"{c.seconds['copy'] / c.ours:.2f}" if "copy" in c.seconds else ""
            times = [f"{c.seconds[n] * 1e6:.2f}" if n in c.seconds else "" for n in libraries]
            writer.writerow([c.suite, c.case, c.threads, f"{c.ratio:.2f}", to_copy, *times])
    if core := [cell for cell in cells if cell.suite == "core"]:
        chart(core, folder / "speed.png")
