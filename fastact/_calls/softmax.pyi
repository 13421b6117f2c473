from collections.abc import Callable
from typing import Any

from .._typing import Axes

class Normaliser:
    forward: Callable[..., Any]
    backward: Callable[..., Any]

softmax: Normaliser
log_softmax: Normaliser

def logsumexp(x: Any, axis: Axes, bias: Any, where: Any, keepdims: bool, out: Any) -> Any: ...
def logsumexp_backward(grad: Any, x: Any, axis: Axes, bias: Any, where: Any, out: Any) -> Any: ...
