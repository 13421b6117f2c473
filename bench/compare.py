"""Time fastact against its peers. It needs Linux, and an otherwise idle machine.

    python bench/compare.py --prepare             # compile for the peers, and check their results
    python bench/compare.py --baseline ../older   # every suite, also against another build
    python bench/compare.py core --quick --match "^(gelu|tanh) .*float32"

Each cell is added to build/bench/cells.jsonl as it comes, and replaces an earlier timing of it.
"""

import argparse
import re
import sys
import time
from collections import defaultdict
from pathlib import Path

import results
from measure import ROUNDS, measure, started
from suites import PEERS, SUITES


def parse():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="suite", help=", ".join(SUITES))
    add("--match", default="", help="only the cases whose name has this pattern")
    add("--sizes", nargs="+", help="only these of 100, 16K, 256K and 16M")
    add("--threads", type=int, nargs="+", help="instead of each suite's own counts")
    add("--peers", nargs="*", choices=PEERS, default=PEERS)
    add("--quick", action="store_true", help="without 16M elements and torch.compile")
    add("--baseline", type=Path, help="a folder with another build of fastact")
    add("--prepare", action="store_true", help="fill the compilers' caches, and record nothing")
    add("--folder", type=Path, default=results.FOLDER)
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    return options


def plan(options):
    """The cases for each set of workers."""
    groups = defaultdict(list)
    for name in options.suites or SUITES:
        suite = SUITES[name]
        peers = tuple(peer for peer in suite.peers if peer in options.peers)
        if options.quick:
            peers = tuple(peer for peer in peers if peer != "torch_compile")
        for size, case in suite.cases():
            wanted = size in options.sizes if options.sizes else size != "16M" or not options.quick
            if wanted and re.search(options.match, str(case)):
                for threads in options.threads or suite.threads:
                    groups[threads, suite.isa, peers].append((name, size, case))
    return groups


def main():
    options, start, cells = parse(), time.monotonic(), []
    for (threads, isa, peers), cases in plan(options).items():
        with started(["fastact", "plain", *peers], threads, isa, options.baseline) as workers:
            forecasts, rounds = {}, 0 if options.prepare else ROUNDS
            for name, size, case in cases:
                idle = [] if SUITES[name].with_baseline else ["baseline"]
                if name != "real" and case.dtype != "float32":  # each compilation takes seconds
                    idle.append("torch_compile")
                active = {key: worker for key, worker in workers.items() if key not in idle}
                cells.append(measure(name, size, case, active, threads, forecasts, rounds))
                print(cells[-1], flush=True)
                if not options.prepare:
                    results.append(options.folder / "cells.jsonl", cells[-1])
    faulty = sum(bool(cell.faults) for cell in cells)
    timed = [cell for cell in cells if cell.peer]
    average = f", geometric mean {results.mean(timed):.2f}x" if timed else ""
    print(f"{len(cells)} cells in {time.monotonic() - start:.0f} s, {faulty} with faults{average}")
    sys.exit(faulty > 0 or not cells)


if __name__ == "__main__":
    main()
