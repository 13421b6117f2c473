"""The manual's picture of the core functions' ratios."""

import matplotlib.pyplot as plt
from matplotlib.colors import LogNorm

from cases import SIZES
from results import mean


def draw(cells, path):
    names = list(dict.fromkeys(cell.function for cell in cells))
    kinds = sorted({(cell.dtype, cell.threads) for cell in cells})
    figure, panels = plt.subplots(
        1,
        len(kinds),
        figsize=(2 + 2.2 * len(kinds), 7.5),
        sharey=True,
        squeeze=False,
        layout="constrained",
    )
    for panel, (dtype, threads) in zip(panels[0], kinds, strict=True):
        group = [cell for cell in cells if (cell.dtype, cell.threads) == (dtype, threads)]
        ratios = {(cell.function, cell.size): cell.ratio for cell in group}
        grid = [[ratios.get((name, size), float("nan")) for size in SIZES] for name in names]
        panel.imshow(grid, cmap="RdBu", norm=LogNorm(1 / 12, 12), aspect="auto")
        for (name, size), ratio in ratios.items():
            place = list(SIZES).index(size), names.index(name)
            color = "white" if ratio > 4 else "black"
            panel.text(*place, f"{ratio:.1f}", ha="center", va="center", color=color, fontsize=9)
        title = f"{dtype}, {threads} thread{'s' * (threads > 1)}"
        if large := [cell for cell in group if cell.size != "100"]:
            title += f"\n{mean(large):.2f}x from 16K up"
        panel.set_title(title, fontsize=10)
        panel.set_xticks(range(len(SIZES)), SIZES)
        panel.set_yticks(range(len(names)), names)
    figure.suptitle(
        "Times faster than the fastest of NumPy, PyTorch, JAX, ONNX Runtime and XNNPACK"
    )
    figure.supxlabel("elements", fontsize=10)
    figure.savefig(path, dpi=100)
