from collections.abc import Callable
from typing import Any

from .._description import Description

def bind(description: Description) -> Callable[..., Any]: ...
