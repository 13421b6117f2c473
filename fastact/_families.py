"""What the descriptions of many functions have in common."""

from collections.abc import Callable
from typing import Any, TypeAlias

from ._calls.binder import bind
from ._description import (
    POSITIVE,
    Description,
    Domain,
    Flush,
    Holds,
    Operand,
    Option,
    Output,
    Parameter,
    Refused,
    Shape,
)
from ._engine.builds import KERNELS

Function: TypeAlias = Callable[..., Any]

GRAD = Operand("grad", scalar=True)
BIAS = Operand("bias", Shape.BROADCAST, Holds.ADDENDS, optional=True)
WHERE = Operand("where", Shape.BROADCAST, Holds.MASK, optional=True)
TEMPERATURE = Operand("temperature", Shape.ROW_BROADCAST, Holds.NUMBERS, domain=POSITIVE, neutral=1)


def activation(
    name: str, *parameters: Parameter, y_needs: Domain | None = None, flush: Flush = Flush.ALL
) -> tuple[Function, Function]:
    """f(x, bias, out, *parameters) and f_backward(grad, x, y, bias, out, *parameters).

    `y=` is taken if there is a kernel for it, and the first parameter lies in `y_needs`. A function
    whose result can turn on a subnormal input, as at a step, says so with `flush`.
    """
    backward = f"{name}_backward"
    one_of = f"{backward} takes exactly one of x= (the forward input) and y= (the forward output)"
    x = Operand("x", missing=one_of)

    def form(function: str, kernel: str, *operands: Operand | Refused) -> Description:
        return Description(function, kernel, (*operands, Option.OUT, *parameters), flush=flush)

    no_y = Refused("y", ValueError, f"{name}'s output y does not determine its derivative: pass x=")
    from_x = form(backward, backward, GRAD, x, no_y, BIAS)
    forward = form(name, name, Operand("x"), BIAS)
    if f"{backward}_y" in KERNELS:
        if y_needs:
            domain = y_needs._replace(advice="for others, y does not determine the slope: pass x=")
            parameters = (parameters[0]._replace(domain=domain), *parameters[1:])
        no_x = Refused("x", TypeError, one_of)
        no_bias = Refused("bias", ValueError, "bias goes with x=; the output y already includes it")
        from_y = form(backward, f"{backward}_y", GRAD, no_x, Operand("y", stream="x"), no_bias)
        from_x = from_x._replace(variant=("y", from_y._replace(lead="y")))
    return bind(forward), bind(from_x)


def gated_unit(name: str) -> tuple[Function, Function]:
    """g(gate, value, out) and g_backward(grad, gate, value, out)."""
    backward = f"{name}_backward"
    arguments = (Operand("gate"), Operand("value"), Option.OUT)
    gradients = (Output("grad_gate"), Output("grad_value"))
    return (
        bind(Description(name, name, arguments, lead="gate")),
        bind(Description(backward, backward, (GRAD, *arguments), gradients, lead="gate")),
    )


def loss(alone: Description, with_grad: str, scratch: bool = False) -> tuple[Function, Function]:
    """A loss, and the function that takes `out` as well and also returns the gradient."""
    both = alone._replace(
        function=with_grad,
        arguments=(*alone.arguments, Option.OUT),
        outputs=(*alone.outputs, Output()),
        scratch=scratch,
    )
    return bind(alone), bind(both)
