"""A call of every form of every function, with a name on each axis of each operand."""

import inspect
from dataclasses import dataclass, replace

import numpy as np
import pytest

import fastact as fa
from fastact._description import DESCRIPTIONS, Axis, Holds, Option, Parameter, Shape, Walk
from helpers import as_tuple

SIZE = 4  # of every axis, so that no shape gives away arrays that are paired by position


@dataclass(frozen=True)
class Case:
    """The lead has the dimensions `dims`. `axis` is among them, or a tuple of them."""

    description: object
    operands: tuple
    dims: str = "abc"
    axis: object = "b"

    def __str__(self):
        operands = [
            each.name + "_indices" * (each.holds is Holds.INDICES) for each in self.operands
        ]
        return "-".join([self.description.function, *operands, "".join(self.axis)])

    def takes(self, argument):
        return argument in self.description.arguments

    @property
    def has_axis(self):
        return any(map(self.takes, Axis))

    @property
    def rows(self):
        if self.takes(Axis.CHANNELS):
            return self.dims.replace(self.axis, "")
        return "".join(self.axis) if self.has_axis else ""

    def dims_of(self, array):
        """Those of an operand or an output. A cell's gates end in a longer one, "g"."""
        others = [dim for dim in self.dims if dim not in self.rows]
        dims = {
            Shape.FULL: self.dims,
            Shape.BROADCAST: self.dims[::2] if len(self.dims) > 2 else self.dims[-1],
            Shape.PER_ROW: others,
            Shape.ROW_BROADCAST: others,
            Shape.PER_COLUMN: self.rows,
        }[array.shape]
        return (*dims[:-1], "g") if array.blocks > 1 else tuple(dims)

    def values(self, operand, dtype=np.float32):
        """With just the operand's own dimensions."""
        random = np.random.default_rng(self.operands.index(operand))
        shape = [SIZE * (operand.blocks if dim == "g" else 1) for dim in self.dims_of(operand)]
        if operand.holds is Holds.MASK:
            return random.permutation(np.arange(np.prod(shape)) % 4 > 0).reshape(shape)
        if operand.holds is Holds.INDICES:
            return random.integers(0, SIZE, shape)
        signed = operand.holds in (Holds.DATA, Holds.ADDENDS) and operand.name != "y"
        return random.uniform(-2 if signed else 0.1, 2 if signed else 0.9, shape).astype(dtype)

    def plain_dims(self, operand):
        """Those of an operand that is placed by position, and so may need some of length 1."""
        broadcasts = operand.shape in (Shape.BROADCAST, Shape.ROW_BROADCAST)
        return tuple(self.dims) if broadcasts else self.dims_of(operand)

    def plain(self, dtype=np.float32):
        arrays = {}
        for each in self.operands:
            own = self.dims_of(each)
            index = tuple(slice(None) if dim in own else None for dim in self.plain_dims(each))
            arrays[each.name] = self.values(each, dtype)[index]
        return arrays

    def __call__(self, arrays, **options):
        function = getattr(fa, self.description.function)
        parameters = inspect.signature(function).parameters
        fixed = {
            each.name: 0.25
            for each in self.description.arguments
            if isinstance(each, Parameter)
            and parameters[each.name].default in (inspect.Parameter.empty, 0)
        }
        if self.has_axis:
            numbers = tuple(map(self.dims.index, self.axis))
            fixed["axis"] = numbers if isinstance(self.axis, tuple) else numbers[0]
        for option, value in [
            (Option.SEED, 7),
            (Option.REDUCTION, "none"),
            (Option.RETURN_SIGN, True),
        ]:
            if self.takes(option):
                fixed[option.value] = value
        return as_tuple(function(**{**fixed, **arrays, **options}))

    def required(self):
        """The same call without the operands that it can do without."""
        needed = [each for each in self.operands if not each.optional and each.neutral is None]
        return replace(self, operands=tuple(needed))


def _cases(description):
    operands = tuple(description.operands)
    forms = {operands, tuple(each.otherwise or each for each in operands)}
    axes = ["b", ("a", "c")] if Axis.ROWS in description.arguments else ["b"]
    return [Case(description, form, axis=axis) for form in forms for axis in axes]


CASES = sorted((case for each in DESCRIPTIONS for case in _cases(each)), key=str)
LAZY_CASES = [case for case in CASES if case.description.walk is not Walk.INDEXED_ITEMS]
TABLE_CASES = [replace(case, dims="ab") for case in CASES if case.axis == "b"]


def one_of_each_kind(cases):
    """Functions that differ only in their formula take the same way through the containers."""
    kinds = {}
    for case in cases:
        description = case.description
        rows = description.function if case.has_axis else ""
        operands = tuple(each._replace(missing="") for each in case.operands)
        kinds.setdefault((operands, description.outputs, case.axis, rows), case)
    return list(kinds.values())


def for_each_case(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


def assert_close(got, expected, ulps=32):
    """Rows may be summed in another order."""
    for a, b in zip(as_tuple(got), as_tuple(expected), strict=True):
        a = np.asarray(a)
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        step = {2: 2.0**-7 if b.dtype.kind == "V" else 2.0**-10, 4: ulps * 2.0**-23}
        tolerance = step.get(b.itemsize, ulps * 2.0**-52)
        a, b = a.astype(float), np.asarray(b).astype(float)
        size = np.abs(b[np.isfinite(b)]).max(initial=0)
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance * size / 4)
