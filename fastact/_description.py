"""The words in which a function describes its arguments, its results and its kernel's needs.

The binder checks and plans every call from a `Description`. The code for labelled and lazy arrays,
the tests and the benchmarks read the same ones, in `DESCRIPTIONS`.

One operand, the *lead*, gives a call its shape. `axis` cuts the lead into *rows*: a row is all the
items that differ only along those axes. A *column* is one position in every row.
"""

import math
import sys
from enum import Enum, auto
from typing import NamedTuple, TypeAlias


class Domain(NamedTuple):
    """The numbers from `low` to `high`. NaN is never among them."""

    words: str
    low: float = -sys.float_info.max
    high: float = sys.float_info.max
    has_zero: bool = True
    advice: str = ""


FINITE = Domain("finite")
NONZERO = Domain("finite and not 0", has_zero=False)
NONNEGATIVE = Domain("finite and at least 0", 0)
POSITIVE = Domain("finite and above 0", 0, has_zero=False)
FRACTION = Domain("between 0 and 1", 0, 1)
NUMBER = Domain("a number", -math.inf, math.inf)


class Shape(Enum):
    """How an array's shape follows from the lead's."""

    FULL = auto()  # the same
    BROADCAST = auto()  # any that broadcasts to it
    PER_ROW = auto()  # without the rows' axes, or with them at length 1
    ROW_BROADCAST = auto()  # any that broadcasts to it, and has length 1 along the rows
    PER_COLUMN = auto()  # the rows' axes alone


class Holds(Enum):
    DATA = auto()  # numbers that have a say in the result's dtype
    NUMBERS = auto()  # numbers that are converted to it
    ADDENDS = auto()  # likewise, but booleans are refused: they are a mask in the wrong place
    MASK = auto()  # booleans, or integers that are all 0 or 1
    INDICES = auto()  # whole numbers that name a column


class Operand(NamedTuple):
    """An array that the kernel reads."""

    name: str
    shape: Shape = Shape.FULL
    holds: Holds = Holds.DATA
    optional: bool = False
    scalar: bool = False  # one number may stand for all
    domain: Domain | None = None
    neutral: float | None = None  # a number that changes nothing, so the kernel goes without
    padding: float = 0  # an item that leaves the rest of its row alone
    blocks: int = 1  # so many arrays of its shape, side by side on the last axis
    otherwise: "Operand | None" = None  # what the argument is if it does not have this shape
    stream: str = ""  # the kernel's name for it, if that is another
    missing: str = ""  # what to say if it is None


class Parameter(NamedTuple):
    """One number, which the kernel gets in its own precision."""

    name: str
    domain: Domain = FINITE
    rounded: bool = False  # to the lead's dtype first, so that it can equal a stored item
    at_least: str = ""  # the name of an earlier parameter
    exact: bool = False  # the kernel gets it as a float64 instead


class Axis(Enum):
    """The kinds of `axis` argument."""

    ROWS = auto()  # the rows' axes: an int, a tuple of ints, or None for all
    CLASSES = auto()  # the rows' one axis; None is the last, up to two dimensions
    CHANNELS = auto()  # likewise, but rows run along all other axes; one scalar is one row


class Option(Enum):
    """Arguments that the binder knows by their names."""

    OUT = "out"  # an array, or a tuple of them, for the results that are `placeable`
    KEEPDIMS = "keepdims"
    RETURN_SIGN = "return_sign"  # if false, the last result is left out
    REDUCTION = "reduction"  # unless "none", the first result is summed or averaged
    IGNORE_INDEX = "ignore_index"
    SEED = "seed"
    OFFSETS = "offsets"  # these two cut the one axis of the rows into uneven groups
    GROUPS = "groups"


class Refused(NamedTuple):
    """An argument that must be None."""

    name: str
    error: type[Exception]
    message: str


Argument: TypeAlias = Operand | Parameter | Axis | Option | Refused


def name_of(argument: Argument) -> str:
    """Its keyword in the public function."""
    if isinstance(argument, Axis):
        return "axis"
    return argument.value if isinstance(argument, Option) else argument.name


class Output(NamedTuple):
    """An array that the kernel writes. A PER_COLUMN one is a sum over all rows."""

    name: str = "out"
    shape: Shape = Shape.FULL
    placeable: bool = True  # `out` can take it
    wide: bool = False  # float32 in a 16-bit call
    blocks: int = 1


class Walk(Enum):
    """What the kernel needs to see at once."""

    ITEMS = auto()  # any items, in any order
    INDEXED_ITEMS = auto()  # the same, and their indices in C order
    ROWS = auto()  # whole rows


class Flush(Enum):
    """Which subnormals may count as zero. Intel CPUs are many times slower on them."""

    NOTHING = 0
    RESULTS = 1
    ALL = 2  # inputs too: only if nothing can magnify them


class Description(NamedTuple):
    """One form of a public function, and the kernel behind it."""

    function: str  # its name in `fastact`
    kernel: str
    arguments: tuple[Argument, ...]  # in the order in which the bound function takes them
    outputs: tuple[Output, ...] = (Output(),)  # in the order in which they are returned
    lead: str = "x"
    walk: Walk = Walk.ITEMS
    flush: Flush = Flush.RESULTS
    scratch: bool = False  # between passes the kernel keeps a number in place of each lead item
    pipelined: bool = False  # it can overlap its passes over neighbouring rows
    # An argument's name, and the form that takes the call if that argument is not None.
    variant: "tuple[str, Description] | None" = None

    @property
    def operands(self) -> list[Operand]:
        return [each for each in self.arguments if isinstance(each, Operand)]


DESCRIPTIONS: list[Description] = []  # every form of every function; `bind` adds to it
