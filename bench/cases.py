"""A case is one call of fastact, as data. Every library does the same job in its own best way."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

from arrays import Array, Groups

# Odd row lengths, so that no library meets only whole vectors.
SIZES = {"100": (3, 33), "16K": (33, 497), "256K": (255, 1027), "16M": (4093, 4099)}


@lru_cache(maxsize=4)
def _shared(recipe):
    return recipe.make()


@dataclass(frozen=True)
class Case:
    function: str
    shape: tuple
    dtype: str  # of the results
    arguments: dict  # by fastact's keywords: recipes and plain values
    lead: str  # the argument that gives the call its shape
    outs: tuple  # recipes for the results of full size
    output: str = "out"  # or "in place", "new"
    notes: tuple = ()  # how it differs from the function's plainest call

    def __str__(self):
        shape = "x".join(map(str, self.shape))
        return ", ".join([f"{self.function} {shape} {self.dtype}", *self.notes])

    @property
    def items(self):
        return prod(self.arguments[self.lead].shape)

    @property
    def layout(self):
        return self.arguments[self.lead].layout

    @property
    def backward(self):
        return self.function.endswith("_backward")

    @property
    def forward_name(self):
        return self.function.removesuffix("_backward")

    @property
    def overwritten(self):
        """The argument that is `out` too, in place."""
        return "grad" if self.backward else self.lead

    def make(self):
        """The keyword arguments."""
        made = {
            name: _shared(value) if isinstance(value, Array | Groups) else value
            for name, value in self.arguments.items()
        }
        if self.output == "in place":
            made["out"] = made[self.overwritten] = self.arguments[self.overwritten].make()
        elif self.output == "out" and self.outs:
            outs = tuple(map(_shared, self.outs))
            made["out"] = outs if len(outs) > 1 else outs[0]
        return made

    def reset(self, made):
        """Leaves nothing in `out` that an earlier call wrote."""
        if self.output == "in place":
            made["out"][...] = _shared(self.arguments[self.overwritten])
        elif "out" in made:
            for out in made["out"] if len(self.outs) > 1 else [made["out"]]:
                out[...] = float("nan")
