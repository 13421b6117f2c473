from collections.abc import Callable
from typing import Any

from .parameters import Domain

class Activation:
    name: str
    parameters: tuple[str, ...]
    from_y: bool | Domain
    forward: Callable[..., Any]
    backward: Callable[..., Any]
    passes: tuple[Callable[..., Any], Callable[..., Any]]
    def __init__(
        self, name: str, *, cost: float, from_y: bool | Domain, **parameters: Domain
    ) -> None: ...

ACTIVATIONS: dict[str, Activation]
