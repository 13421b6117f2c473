from typing import Any

from .._typing import Number

def cross_entropy(
    logits: Any,
    target: Any,
    axis: int | None,
    weight: Any,
    ignore_index: int,
    label_smoothing: Number,
    reduction: str,
    with_grad: bool,
    out: Any,
    upstream: float = 1,
) -> Any: ...
def binary_cross_entropy(
    logits: Any,
    target: Any,
    weight: Any,
    pos_weight: Any,
    reduction: str,
    with_grad: bool,
    out: Any,
    upstream: float = 1,
) -> Any: ...
