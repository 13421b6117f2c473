"""Timed cells, and the files that keep them: one line of JSON each, of which the latest counts."""

import json
from dataclasses import asdict, dataclass
from math import prod
from pathlib import Path
from statistics import geometric_mean

FOLDER = Path("build/bench")
NOT_PEERS = ("fastact", "baseline", "plain")
NOT_SLOWER = 0.95  # allows for noise


@dataclass
class Cell:
    """One case on so many threads. Its ratio is the fastest peer's time over fastact's."""

    suite: str
    name: str
    function: str
    dtype: str
    size: str  # a key of SIZES, or ""
    shape: list
    notes: list
    threads: int
    seconds: dict  # by library
    faults: list  # errors, and failures of the same-job check

    @property
    def key(self):
        return self.suite, self.name, self.threads

    @property
    def ours(self):
        return self.seconds["fastact"]

    @property
    def peer(self):
        peers = [name for name in self.seconds if name not in NOT_PEERS]
        return min(peers, key=self.seconds.get, default=None)

    @property
    def ratio(self):
        return self.seconds[self.peer] / self.ours

    @property
    def over_plain(self):
        return self.ours / self.seconds["plain"]

    def __str__(self):
        title = f"{self.name}, {self.threads} thread(s)"
        faults = "".join(f"\nFAULT {title}: {fault}" for fault in self.faults)
        if "fastact" not in self.seconds:
            return faults.lstrip()
        per_item = {name: time * 1e9 / prod(self.shape) for name, time in self.seconds.items()}
        times = " ".join(f"{name} {time:.3g}" for name, time in per_item.items())
        ratio = f"{self.ratio:6.2f}x" if self.peer else "no peer"
        return f"{ratio}  {title}; ns per item: {times}{faults}"


def mean(cells):
    return geometric_mean(cell.ratio for cell in cells)


def append(path, record):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        print(json.dumps(record if isinstance(record, dict) else asdict(record)), file=file)


def records(path):
    return map(json.loads, path.read_text().splitlines() if path.exists() else [])


def cells_in(path):
    cells = (Cell(**record) for record in records(path))
    return list({cell.key: cell for cell in cells}.values())
