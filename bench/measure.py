"""Times one case after another in every library, in interleaved rounds."""

from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from results import NOT_PEERS, Cell
from same_job import difference
from workers import Worker

ROUNDS = 3
CLOSE = 1.2  # below this ratio noise could pick the winner, so the rounds are doubled
BEHIND = 1.5  # a peer this far behind the fastest one gets no further round


@contextmanager
def started(libraries, threads, isa="", baseline=None):
    """Workers by library. `baseline` is the folder of another build of fastact."""
    with ExitStack() as stack:
        workers = {name: Worker(name, threads, isa) for name in libraries}
        if baseline:
            if not (Path(baseline) / "fastact").is_dir():
                raise SystemExit(f"there is no fastact in {baseline}")
            workers["baseline"] = Worker("fastact", threads, isa, baseline)
        for worker in workers.values():
            stack.enter_context(closing(worker))
        for worker in workers.values():
            worker.answer()
        yield workers


def _first_round(cell, case, workers, forecast):
    expected = None
    for library in sorted(workers, key=lambda name: (name != "fastact", forecast.get(name, 0))):
        if library not in NOT_PEERS and cell.peer:
            least = forecast.get(library, 0) * case.items / (CLOSE * cell.threads)
            if least > cell.seconds[cell.peer]:
                continue
        answer = workers[library].ask("start", case)
        if isinstance(answer, Exception):
            cell.faults.append(f"{library}: {answer}")
        elif answer:
            cell.seconds[library], marks = answer
            expected = expected or marks[0]
            found = {difference(case, expected, mark) for mark in marks} - {None}
            cell.faults += [f"{library}: {fault}" for fault in found]
        if "fastact" not in cell.seconds:
            return


def _is_close(cell):
    slower_than_before = cell.ours > 1.05 * cell.seconds.get("baseline", float("inf"))
    return slower_than_before or (cell.peer and cell.ratio < CLOSE)


def measure(suite, size, case, workers, threads, forecasts, rounds=ROUNDS):
    """`forecasts` remembers seconds per item, so that hopeless peers sit out the largest arrays."""
    cell = Cell(
        suite, str(case), case.function, case.dtype, size, case.shape, case.notes, threads, {}, []
    )
    kind = case.function, case.dtype, case.notes, len(case.shape)
    _first_round(cell, case, workers, forecasts.get(kind, {}) if size == "16M" else {})
    for done in range(1, 2 * rounds if cell.seconds else 0):
        if done >= rounds and not _is_close(cell):
            break
        for library, best in list(cell.seconds.items()):
            if library in NOT_PEERS or best < BEHIND * cell.seconds[cell.peer]:
                cell.seconds[library] = min(best, workers[library].ask("again"))
    if size == "256K":
        forecasts[kind] = {name: time / case.items for name, time in cell.seconds.items()}
    return cell
