"""Puts fastact's kernels in the place of PyTorch's CPU kernels, and takes them out again."""

import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from . import _log_sigmoid
from ._forms import kernels_of
from ._kernel import Kernel
from ._operators import COMPUTE
from ._tensors import OLDEST_PYTORCH, is_pytorch_supported

OPERATORS = (*COMPUTE, "log_sigmoid_forward", "log_sigmoid_backward")


class Registration:
    """These kernels are PyTorch's until `remove` is called."""

    def __init__(self, kernels: dict[str, Kernel]) -> None:
        self.kernels = kernels
        self.library: Any = torch.library.Library("aten", "IMPL")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for form, kernel in kernels.items():
                self.library.impl(form, kernel, "CPU")
        # Another thread may have entered a kernel, and be waiting for the GIL, when it is removed.
        self.handles = [torch.library.get_kernel(f"aten::{form}", "CPU") for form in kernels]

    def remove(self) -> None:
        self.library = None  # PyTorch removes a library's kernels with its last reference


class Backend:
    """It is enabled while anyone asks for it: `enable`, or a block of `always_fastact`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.requests: set[object] = set()
        self.current = self.previous = Registration({})

    def request(self, who: object) -> None:
        if not is_pytorch_supported():
            raise RuntimeError(
                f"fastact needs PyTorch {OLDEST_PYTORCH} or later, but this is {torch.__version__}"
            )
        with self.lock:
            if not self.requests:
                self.switch_to(all_kernels)
            self.requests.add(who)

    def withdraw(self, who: object) -> None:
        with self.lock:
            if self.requests == {who}:
                self.switch_to(_log_sigmoid.kernels_after_disable)
            self.requests.discard(who)

    def switch_to(self, make_kernels: Callable[[], dict[str, Kernel]]) -> None:
        self.current.remove()  # first, so that the new kernels find PyTorch's own to fall back on
        self.previous, self.current = self.current, Registration(make_kernels())


def all_kernels() -> dict[str, Kernel]:
    kernels = _log_sigmoid.kernels()
    for name, compute in COMPUTE.items():
        kernels |= kernels_of(name, compute)
    return kernels


backend = Backend()


def enable() -> None:
    """From now on the CPU operators in `OPERATORS` run on fastact, in every model and thread."""
    backend.request(enable)


def disable() -> None:
    """Give the operators back to PyTorch, as soon as no `always_fastact` block is open."""
    backend.withdraw(enable)


@contextmanager
def always_fastact() -> Iterator[None]:
    """`enable` for the time of one block, in all threads."""
    block = object()
    backend.request(block)
    try:
        yield
    finally:
        backend.withdraw(block)


def call_counts() -> Counter[str]:
    """How many calls of each operator fastact has computed since it was enabled."""
    counts: Counter[str] = Counter()
    if backend.requests:
        for form, kernel in backend.current.kernels.items():
            counts[form.partition(".")[0].removesuffix("_")] += kernel.calls
    return +counts
