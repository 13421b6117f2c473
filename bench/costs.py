"""Measure each kernel's cost, and write fastact/_costs.py.

python bench/costs.py
"""

from collections import defaultdict
from pathlib import Path

from arrays import Groups
from catalogue import FUNCTIONS, call, forms, sized
from libraries import fastact as calls
from timing import seconds

TARGET = Path(__file__).parents[1] / "fastact" / "_costs.py"
SHAPE = (64, 1024)  # about where a second thread begins to pay
PER_REGISTER = 16
HEADER = '''"""Each kernel's nanoseconds per 64-byte register of float32 lead items.

They size thread teams. bench/costs.py measures them and writes this file.
"""

COSTS: dict[str, float] = {
'''


def case_for(description, selectors):
    shape, given = sized(description.function, SHAPE), {description.lead: True}
    for name in selectors:
        if name in ("offsets", "groups"):
            shape = (SHAPE[0] * SHAPE[1],)
            given |= {name: Groups(shape[0], shuffled=name == "groups")}
        else:
            given[name] = True
    return call(description.function, shape, **given)


def main():
    cases = [
        (description.kernel, case_for(description, selectors))
        for function in FUNCTIONS
        for description, selectors in forms(function)
    ]
    costs = defaultdict(list)  # of functions that share a kernel, the cheapest counts
    for kernel, case in cases * 3:
        time = seconds(next(calls.forms(case, case.make(), 1)), 0.003)
        costs[kernel].append(time * 1e9 * PER_REGISTER / case.items)
    lines = [f'    "{kernel}": {min(found):.1f},\n' for kernel, found in sorted(costs.items())]
    TARGET.write_text(HEADER + "".join(lines) + "}\n")
    print(f"Wrote {len(lines)} costs to {TARGET}")


if __name__ == "__main__":
    main()
