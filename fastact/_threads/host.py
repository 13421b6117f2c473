"""What the environment and Linux's files say about the threads that this process may use.

Other systems have none of these files, and so no quota and no dead pool.
"""

import os
from collections.abc import Iterator

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC
_UNITS = {"B": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def requested_threads() -> int | None:
    """OMP_NUM_THREADS, which may be a list for nested regions."""
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) if first.isdecimal() and int(first) > 0 else None


def requested_stack() -> int:
    """The bytes of stack that OpenMP is told to give each thread, or 0."""
    size = (os.environ.get("OMP_STACKSIZE") or os.environ.get("GOMP_STACKSIZE", "")).strip().upper()
    number, unit = (size[:-1].strip(), size[-1]) if size[-1:] in _UNITS else (size, "K")
    return min(int(number) * _UNITS[unit], 1 << 62) if number.isdecimal() else 0


def _cgroup_folders(root: str) -> Iterator[str]:
    """This process's CPU cgroup and its ancestors. In a container only the top one may exist."""
    for entry in _read(f"{root}/proc/self/cgroup").splitlines():
        controllers, _, group = entry.partition(":")[2].partition(":/")
        if not controllers or "cpu" in controllers.split(","):
            mount = f"{root}/sys/fs/cgroup{'/cpu' if controllers else ''}"
            names = group.split("/") if group else []
            yield from ("/".join([mount, *names[:depth]]) for depth in range(len(names) + 1))


def cpu_quota(root: str = "") -> int | None:
    """The CPUs that the tightest cgroup quota (v1 or v2) pays for, rounded up."""
    quotas = []
    for folder in _cgroup_folders(root):
        words = _read(f"{folder}/cpu.max").split() or [
            _read(f"{folder}/cpu.cfs_{name}_us").strip() for name in ("quota", "period")
        ]
        if words[0].isdecimal():  # "max" and "-1" mean no quota
            quotas.append(-(-int(words[0]) // int(words[1])))
    return min(quotas, default=None)


def _is_forked_child() -> bool:
    fields = _read("/proc/self/stat").rpartition(")")[2].split()
    return bool(fields and int(fields[6]) & _FORKED_WITHOUT_EXEC)


# A fork copies GNU OpenMP's pool without its threads, and a team would wait for them forever.
# fastact ends the pool before each fork that it sees, but this one came before its import.
MAY_HAVE_DEAD_POOL = _is_forked_child() and "/libgomp" in _read("/proc/self/maps")
