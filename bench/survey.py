"""Time calls that nobody has tuned for, drawn from the functions' descriptions, on one thread.

    python bench/survey.py --calls 1000                       # on a fresh seed
    python bench/survey.py --seed 7 --functions "softmax|relu_backward"

It lists the worst against NumPy and PyTorch, and writes all to build/bench/survey.jsonl.
"""

import argparse
import random
import re
import sys
import time
from collections import defaultdict
from itertools import count
from math import prod
from pathlib import Path

import results
from arrays import Groups
from catalogue import FROM_Y, FUNCTIONS, call, forms, required, row_axes, sized
from fastact._description import Axis, Holds, Option, Parameter, Shape
from measure import measure, started
from tables import table

DTYPES = {"float32": 12, "float64": 5, "float16": 2, "bfloat16": 1}
NARROWER = {"float32": ["float16"], "float64": ["float32", "float16"]}
INTEGERS = ["bool", "uint8", "int32", "int64"]
# Each layout, and the fewest axes that it needs.
LAYOUTS = dict.fromkeys(["strided", "reversed", "unaligned", "byte-swapped"], 1)
LAYOUTS |= {"transposed": 2, "mixed order": 2, "sliced": 2, "cropped": 2, "channels last": 3}
SOMETIMES = 0.25


def draw_shape(rng):
    items = 10 ** rng.uniform(2, 6)
    lengths = []
    for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3])):
        room = max(2, items / prod(lengths) / 2)
        short = rng.choice([2, 3, 4, 8, 10, 16, 32, 64])
        lengths.append(
            min(short, int(room)) if rng.random() < 0.5 else int(2 * (room / 2) ** rng.random())
        )
    lengths.append(max(2, int(items / prod(lengths))))
    return tuple(rng.sample(lengths, len(lengths)))


def draw_axis(rng, description, kind, ndim):
    several = kind is Axis.ROWS and ndim > 2 and "sparsemax" not in description.function
    if several and rng.random() < SOMETIMES:
        return tuple(sorted(rng.sample(range(ndim), 2)))
    return -1 if rng.random() < 0.5 else rng.randrange(ndim)


def draw_operand(rng, operand, shape, axes):
    if operand.shape is Shape.BROADCAST:
        kept = [rng.random() < 0.5 for _ in shape]
        kept[rng.choice(axes if operand.holds is Holds.MASK else range(len(shape)))] = True
        lengths = [length if keep else 1 for length, keep in zip(shape, kept, strict=True)]
        return {"shape": tuple(lengths[kept.index(True) :])}
    return rng.choice([True, 0.75]) if operand.shape is Shape.ROW_BROADCAST else True


def draw_mix(rng, operands, dtype):
    """One operand, and another dtype for it that leaves the results' dtype alone."""
    operand = rng.choice(operands)
    if operand.holds is not Holds.DATA:
        if operand.name == "target" and not operand.otherwise:
            return operand.name, {"values": "normal", "dtype": "bool"}
        return operand.name, {"dtype": "float32" if dtype == "float64" else "float64"}
    if operand.name == "x" and "weight" in [each.name for each in operands]:
        return "x", None  # without negative numbers, a slope would have no gradient
    if sum(each.holds is Holds.DATA for each in operands) > 1:
        choices = NARROWER.get(dtype, []) + INTEGERS * (operand.name != "y")
    else:
        choices = INTEGERS * (dtype == "float64")
    return operand.name, {"dtype": rng.choice(choices)} if choices else None


def draw(rng, functions):
    function = rng.choice(functions)
    description, selectors = rng.choice(list(forms(function)))
    shape = tuple(max(2, length) for length in sized(function, draw_shape(rng)))
    (dtype,) = rng.choices(list(DTYPES), DTYPES.values())
    needed, arguments = required(description), description.arguments
    given = {description.lead: True} if "y" in selectors or function in FROM_Y else {}
    uneven = [option.value for option in (Option.OFFSETS, Option.GROUPS) if option in arguments]
    if uneven and (selectors or rng.random() < SOMETIMES):
        name, sizes = rng.choice(uneven), rng.choice(["sizes 2 to 12", "power law"])
        heads = min(shape[-1], 16)
        shape = (prod(shape),) if len(shape) == 1 else (prod(shape) // heads + 2, heads)
        given |= {"axis": 0, name: Groups(shape[0], sizes, name == "groups")}
    for argument in arguments:
        if isinstance(argument, Axis):
            given.setdefault("axis", draw_axis(rng, description, argument, len(shape)))
        elif argument is Option.REDUCTION and rng.random() < SOMETIMES:
            given["reduction"] = "none"
        elif isinstance(argument, Parameter) and not selectors and rng.random() < SOMETIMES:
            given[argument.name] = 0.75 if argument.at_least else rng.choice([0.125, 0.25])
    axes = row_axes(description, len(shape), given.get("axis", -1))
    for operand in description.operands:
        if operand.otherwise and rng.random() < SOMETIMES:
            given[operand.name] = {"values": "softmax"}
        elif operand.holds is Holds.MASK and {"offsets", "groups"} & set(given):
            continue  # it would empty some groups, where the peers give NaN
        elif operand.name not in needed and rng.random() < SOMETIMES:
            given[operand.name] = draw_operand(rng, operand, shape, axes)

    floats = [
        operand
        for operand in description.operands
        if isinstance(given.get(operand.name, operand.name in needed or None), dict | bool)
        and operand.holds is not Holds.MASK
        and (operand.name in given or not operand.otherwise)
    ]
    if rng.random() < SOMETIMES:
        name, mix = draw_mix(rng, floats, dtype)
        if mix:
            given[name] = (given[name] if isinstance(given.get(name), dict) else {}) | mix
    layouts = [layout for layout, ndim in LAYOUTS.items() if len(shape) >= ndim]
    layout = rng.choice(layouts) if rng.random() < 0.4 else "contiguous"
    output = rng.choice(["out", "out", "new"])
    return call(function, shape, dtype, output=output, layout=layout, **given)


def kinds_of(cell):
    """What a cell has in common with others."""
    last = "last axis up to 16" if cell.shape[-1] <= 16 else "long last axis"
    notes = [re.sub(r" -?[\d(][\dx., )]*", " ", note).strip() for note in cell.notes]
    notes += ["another axis"] * any(re.match(r"axis [^-]", note) for note in cell.notes)
    return {cell.function, cell.dtype, last, *notes} - {"axis", "x", "y"}


def worst_kinds(cells, most=12):
    kinds = defaultdict(list)
    for cell in cells:
        for kind in kinds_of(cell):
            kinds[kind].append(cell.ratio)
    lost = {kind: sum(ratio < 0.9 for ratio in ratios) for kind, ratios in kinds.items()}
    ranked = sorted(filter(lost.get, kinds), key=lambda kind: -lost[kind] / (len(kinds[kind]) + 3))
    rows = [[kind, len(kinds[kind]), lost[kind], f"{min(kinds[kind]):.2f}"] for kind in ranked]
    return table(["kind", "calls", "below 0.9", "worst"], rows[:most])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**6))
    add("--calls", type=int, default=300)
    add("--seconds", type=float, default=float("inf"), help="stop after so long")
    add("--functions", default=".*", help="a pattern for whole names")
    add("--match", default="", help="time only those of the calls whose name has this pattern")
    add("--worst", type=int, default=20, help="how many calls to list")
    add("--folder", type=Path, default=results.FOLDER)
    options = parser.parse_args()
    if not (functions := [name for name in FUNCTIONS if re.fullmatch(options.functions, name)]):
        parser.error("no function has such a name")
    path, deadline = options.folder / "survey.jsonl", time.monotonic() + options.seconds
    path.unlink(missing_ok=True)

    rng, cells, faults = random.Random(options.seed), [], 0
    with started(["fastact", "numpy", "torch"], 1) as workers:
        for drawn in count():
            if (
                len(cells) == options.calls
                or drawn > 100 * options.calls
                or time.monotonic() > deadline
            ):
                break
            case = draw(rng, functions)
            if not re.search(options.match, str(case)):
                continue
            cell = measure(f"seed {options.seed}", "", case, workers, 1, {}, rounds=2)
            if cell.faults:
                faults += 1
                print(cell, flush=True)
            if cell.faults or cell.peer:  # some options have no twin
                results.append(path, cell)
            if cell.peer and not cell.faults:
                cells.append(cell)
    print(*sorted(cells, key=lambda cell: cell.ratio)[: options.worst], "", sep="\n")
    print(worst_kinds(cells))
    lost = sum(cell.ratio < 0.9 for cell in cells)
    print(f"Seed {options.seed}: {lost} of {len(cells)} calls below 0.9; {faults} more with faults")
    sys.exit(faults > 0 or not cells)


if __name__ == "__main__":
    main()
