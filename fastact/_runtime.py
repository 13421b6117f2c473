"""Threads and instruction sets."""

import operator
from typing import TypedDict

from ._engine import builds, policy
from ._version import __version__


class Info(TypedDict):
    version: str
    isa: str
    available_isas: list[str]
    openmp: bool
    num_threads: int


def set_num_threads(n: int) -> None:
    """Use at most n threads, in calls from any Python thread. No other library is affected."""
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"n must be an integer, not {type(n).__name__}")
    if not 1 <= n <= policy.MAX_THREADS:
        raise ValueError(f"n must be from 1 to {policy.MAX_THREADS}, not {n}")
    policy.set_limit(operator.index(n))


def get_num_threads() -> int:
    """The most threads that a call from this thread may use. Small calls use fewer."""
    return policy.get_limit()


def info() -> Info:
    """The version, the instruction set in use and those this CPU has, and the threading.

    >>> sorted(info())
    ['available_isas', 'isa', 'num_threads', 'openmp', 'version']
    """
    return {
        "version": __version__,
        "isa": builds.isa,
        "available_isas": list(builds.available_isas),
        "openmp": policy.HAS_OPENMP,
        "num_threads": get_num_threads(),
    }
