from collections.abc import Callable
from typing import Any

class GatedUnit:
    name: str
    activation: str
    forward: Callable[..., Any]
    def __init__(self, name: str, activation: str, *, cost: float) -> None: ...
    def backward(self, grad: Any, gate: Any, value: Any, out: Any) -> tuple[Any, Any]: ...

GATED_UNITS: dict[str, GatedUnit]
