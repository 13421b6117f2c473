from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

from torch import Tensor

class Layout(IntEnum):
    POINTWISE = 0
    PRESERVED = 1
    CONTIGUOUS = 2

def result_of_shape(
    shape: Sequence[int], x: Tensor, out: Tensor | None, layout: Layout
) -> Tensor: ...

class SameShape:
    def __init__(self, function: Callable[..., Any], layout: Layout = ...) -> None: ...
    def __call__(self, *arguments: Any, **options: Any) -> Tensor | None: ...
