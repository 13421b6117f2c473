"""Time fastact against NumPy, PyTorch, JAX and ONNX Runtime (Linux; run nothing else meanwhile).

python bench/compare.py                   # every suite; writes build/bench/
python bench/compare.py core real --match "softmax.*float32"
"""

import argparse
import re
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import report
from cases import SUITES
from workers import Worker

CLOSE = 1.2  # below this ratio noise could pick the winner, so both get two more rounds


def check_same_job(case, answers):
    """Guards against timing the wrong thing; it is no test of accuracy."""
    ours = next(iter(answers.values()))[1][0]
    for library, (_, marks) in answers.items():
        for mark in marks[: 1 if case.output == "in place" else None]:
            if library == "copy" or (library, case.dtype) == ("numpy", "bfloat16"):
                continue  # NumPy's bfloat16 sums stall
            tolerance = 0.05 if "16" in case.dtype else 2e-3
            if np.abs(mark - ours).max() > tolerance * np.abs(ours).max():
                raise RuntimeError(f"{library} gives another result for {case}")


def run_suite(name, threads, pattern):
    suite = SUITES[name]
    with ExitStack() as stack:
        workers = {
            library: stack.enter_context(closing(Worker(library, threads, suite.isa)))
            for library in suite.libraries
        }
        for case in suite.cases:
            if not re.search(pattern, str(case)):
                continue
            answers = {library: worker.time(case) for library, worker in workers.items()}
            answers = {library: answer for library, answer in answers.items() if answer}
            check_same_job(case, answers)
            times = {library: answer[0] for library, answer in answers.items()}
            cell = report.Cell(name, case, threads, times)
            if cell.ratio < CLOSE:
                for library in [cell.peer, suite.libraries[0]] * 2:
                    again = workers[library].time(case)[0]
                    cell.seconds[library] = min(cell.seconds[library], again)
            print(cell, flush=True)
            yield cell


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suites", nargs="*", metavar="suite", help=", ".join(SUITES))
    parser.add_argument("--match", default="", help="only the cases whose name has this pattern")
    parser.add_argument("--threads", type=int, nargs="+", help="instead of each suite's own counts")
    parser.add_argument("--folder", type=Path, default=Path("build/bench"))
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    cells = [
        cell
        for name in options.suites or SUITES
        for threads in options.threads or SUITES[name].threads
        for cell in run_suite(name, threads, options.match)
    ]
    options.folder.mkdir(parents=True, exist_ok=True)
    report.write(cells, options.folder)


if __name__ == "__main__":
    main()
