"""Threads and instruction sets."""

import operator
from typing import TypedDict

from ._engine import builds
from ._threads import limits, pools
from ._version import __version__


class Info(TypedDict):
    version: str
    isa: str
    available_isas: list[str]
    openmp: bool
    num_threads: int


def set_num_threads(n: int) -> None:
    """Use at most n threads, in every Python thread. A lower limit of OpenMP's still holds."""
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"n must be an integer, not {type(n).__name__}")
    if not 1 <= n <= limits.MAX_THREADS:
        raise ValueError(f"n must be from 1 to {limits.MAX_THREADS}, not {n}")
    limits.set_limit(operator.index(n))


def get_num_threads() -> int:
    """The most threads that a call from this thread may use. Small calls use fewer."""
    return limits.get_limit()


def info() -> Info:
    """The version, the instruction set in use and those that could be, and the threading.

    >>> sorted(info())
    ['available_isas', 'isa', 'num_threads', 'openmp', 'version']
    """
    return {
        "version": __version__,
        "isa": builds.isa,
        "available_isas": list(builds.available_isas),
        "openmp": pools.HAS_OPENMP,
        "num_threads": get_num_threads(),
    }
