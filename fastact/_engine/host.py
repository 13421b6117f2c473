"""What the operating system says about the threads that this process may use."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


def _words(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").split()
    except OSError:
        return []


def requested_threads() -> int | None:
    """OMP_NUM_THREADS, which may be a list for nested regions."""
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) if first.isdecimal() and int(first) > 0 else None


def _cgroup_folders(root: Path) -> Iterator[Path]:
    """This process's CPU cgroup and its ancestors. In a container only the top one may exist."""
    for entry in _words(root / "proc/self/cgroup"):
        controllers, _, group = entry.partition(":")[2].partition(":/")
        if not controllers or "cpu" in controllers.split(","):
            mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
            yield from (mount / folder for folder in (Path(group), *Path(group).parents))


def cpu_quota(root: Path = Path("/")) -> int | None:
    """The CPUs that the tightest cgroup quota (v1 or v2) pays for, rounded up."""
    quotas = []
    for folder in _cgroup_folders(root):
        words = _words(folder / "cpu.max")
        words = words or _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdecimal():  # "max" and "-1" mean no quota
            quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min(quotas, default=None)


def _status(path: str) -> list[bytes]:
    """The fields of a task's stat file that follow its name."""
    with open(path, "rb", buffering=0) as file:
        return file.read(1024).rpartition(b")")[2].split()


def is_forked_child() -> bool:
    """Also true of a child whose parent had not yet imported fastact."""
    with suppress(OSError):
        return bool(int(_status("/proc/self/stat")[6]) & _FORKED_WITHOUT_EXEC)
    return False


def running_threads(ignored: set[int]) -> int:
    """How many other threads of this process are using a CPU right now, or waiting for one."""
    count = 0
    with suppress(OSError):  # there is no /proc, or a thread has just ended
        for name in os.listdir("/proc/self/task"):
            if int(name) not in ignored and int(name) != threading.get_native_id():
                count += _status(f"/proc/self/task/{name}/stat")[0] == b"R"
    return count
