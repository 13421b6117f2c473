"""The project's targets for speed, each as a row: what, the target, the figure, and if met."""

from statistics import geometric_mean

from results import NOT_SLOWER, mean

CACHED = ("16K", "256K")
LARGE = (*CACHED, "16M")
RIVALLED = ("sigmoid", "tanh", "gelu", "gelu_tanh", "silu", "elu")
FLAT = ("relu", "relu6", "hardtanh", "hardsigmoid", "hardswish", "reglu")
NOISE = 1.1  # in one cell, between two processes


def pick(cells, **wanted):
    def fits(found, allowed):
        return found in allowed if isinstance(allowed, tuple) else found == allowed

    return [c for c in cells if all(fits(getattr(c, key), wanted[key]) for key in wanted)]


def in_the_mean(title, cells, target):
    if cells:
        yield [title, f"{target} in the mean", f"{mean(cells):.2f}", mean(cells) >= target], []


def each(title, cells, target, plain=None, ratio=lambda cell: cell.ratio):
    """The row, and the cells that miss."""
    if cells:
        missed = [c for c in cells if ratio(c) < target and not (plain and c.over_plain <= plain)]
        words = f"{target} each" + (f", or {plain} times a plain pass" if plain else "")
        figure = f"{len(missed)} of {len(cells)} miss; worst {min(map(ratio, missed or cells)):.2f}"
        yield [title, words, figure, not missed], [(ratio(cell), cell) for cell in missed]


def against_rivals(cell):
    """Where both sat out or lack the call, the fastest peer stands in."""
    times = [cell.seconds[name] for name in ("xnnpack", "onnx") if name in cell.seconds]
    return min(times) / cell.ours if times else cell.ratio


def against_baseline(cell):
    return cell.seconds["baseline"] / cell.ours


def on_threads(cells, threads):
    cells, on = pick(cells, threads=threads), f", {threads} thread{'s' * (threads > 1)}"
    core = pick(cells, suite="core")
    singles = pick(core, dtype="float32", size=LARGE)
    yield from in_the_mean("core from 16K up, float32" + on, singles, 2.6)
    doubles = pick(core, dtype="float64", size=LARGE)
    yield from in_the_mean("core from 16K up, float64" + on, doubles, 3.6)
    softmax = pick(singles, function=("softmax", "log_softmax"), size=CACHED)
    yield from in_the_mean("softmax and log_softmax, 16K and 256K, float32" + on, softmax, 1.8)
    yield from each("softmax and log_softmax, 16K and 256K, float32" + on, softmax, 1.5)
    title = "six activations against XNNPACK and ONNX Runtime" + on
    yield from each(title, pick(singles, function=RIVALLED), 1.25, 1.25, against_rivals)
    yield from in_the_mean("real shapes" + on, pick(cells, suite="real"), 3.5)
    yield from each("real shapes" + on, pick(cells, suite="real"), 1.5, 1.15)


def of_baseline(cells):
    cells = [cell for cell in cells if "baseline" in cell.seconds]
    flat = pick(cells, function=tuple(f"{name}_backward" for name in FLAT), size=LARGE)
    for title, group in [("all functions", cells), ("backward passes with flat pieces", flat)]:
        if group:
            title += " against the other build"
            average = geometric_mean(map(against_baseline, group))
            yield [title, "0.98 in the mean", f"{average:.2f}", average >= 0.98], []
            yield from each(title, group, round(1 / NOISE, 2), ratio=against_baseline)


def of_survey(cells):
    if cells:
        share = sum(cell.ratio < 0.9 for cell in cells) / len(cells)
        figure = f"{share:.1%} of {len(cells)}"
        yield ["the survey", "under 2% below 0.9", figure, share < 0.02], []
        yield from each("the survey", cells, 0.6)


def targets(cells, survey):
    """(row, misses) for each target that has cells."""
    for threads in (1, 2):
        yield from on_threads(cells, threads)
    yield from each(
        "softmax's backward passes, rows of 16 to 4096", pick(cells, suite="rows"), 1.2, 1.15
    )
    yield from each("16M elements, 2 threads", pick(cells, size="16M", threads=2), NOT_SLOWER)
    statistics, layers = pick(cells, suite="statistics"), pick(cells, suite="layers")
    yield from in_the_mean("groups, weights, entropy, KL, sparsemax", statistics, 4)
    yield from each("groups, weights, entropy, KL, sparsemax", statistics, 1.5)
    yield from in_the_mean("norms, dropout and cells", layers, 3.5)
    yield from each("norms, dropout and cells", layers, 1.5, 1.25)
    yield from of_survey(survey)
    yield from of_baseline(cells)
