"""Measures errors against the oracle."""

from dataclasses import dataclass, field

import numpy as np

from . import bounds
from .activations import ACTIVATIONS

KINDS = ("value", "slope", "slope_y")


@np.errstate(all="ignore")
def error(got, exact, dtype, negligible=None):
    """|got - exact|; 0 for a negligible result returned as 0, and inf for a wrong inf or NaN."""
    negligible = bounds.NEGLIGIBLE[np.dtype(dtype)] if negligible is None else negligible
    distance = np.asarray(np.abs(got - exact))
    distance[(got == 0) & (np.abs(exact) < negligible)] = 0
    if (special := ~np.isfinite(distance)).any():
        agree = (got == exact.astype(dtype)) | (np.isnan(got) & np.isnan(exact))
        distance[special] = np.where(agree[special], 0, np.inf)
    return distance


def assert_within(got, exact, allowed, dtype, negligible=None):
    got, exact = np.asarray(got), np.asarray(exact)
    assert got.shape == exact.shape
    assert got.dtype == dtype
    distance = error(got, exact, dtype, negligible)
    allowed = np.broadcast_to(allowed, got.shape)
    bad = np.isinf(distance) | ((distance != 0) & ~(distance <= allowed))
    assert not bad.any(), (
        f"{bad.sum()} of {bad.size} are off, the first at {np.argwhere(bad)[0]}: "
        f"{got[bad][0]!r} for {exact[bad][0]!r}, allowed {allowed[bad][0]!r}"
    )


@dataclass(frozen=True)
class Curve:
    """An activation, or one of its derivatives, with its parameters."""

    name: str
    kind: str
    parameters: dict = field(default_factory=dict)

    def __str__(self):
        return "-".join([self.name, self.kind, *map(str, self.parameters.values())])

    @property
    def arguments(self):
        return ACTIVATIONS[self.name].required | self.parameters

    @property
    def ulps(self):
        return bounds.elementwise_ulp(self.name, self.kind, not self.parameters)[0]

    def stored(self, dtype):
        wide = bounds.wider(dtype).type
        return {name: wide(np.dtype(dtype).type(value)) for name, value in self.arguments.items()}

    def negligible(self, dtype):
        return bounds.NEGLIGIBLE[np.dtype(dtype)] / min(1, abs(self.parameters.get("beta", 1)) or 1)

    @np.errstate(all="ignore")
    def exact(self, x, dtype=None):
        dtype = dtype or x.dtype
        function = getattr(ACTIVATIONS[self.name], self.kind)
        result = function(x.astype(bounds.wider(dtype)), **self.stored(dtype))
        return np.where(np.isnan(x), np.nan, result)

    @np.errstate(all="ignore")
    def slack(self, x, exact):
        """The error allowed on top of `ulps`: the input's share, and more near a zero crossing."""
        share = np.zeros_like(exact)
        if bounds.elementwise_ulp(self.name, self.kind, not self.parameters)[1]:
            wide = x.astype(exact.dtype)
            reach = bounds.INPUT_ULP * bounds.ulp(wide, x.dtype)
            for moved in (wide - reach, wide + reach):
                share = np.fmax(share, np.abs(self.exact(moved, x.dtype) - exact))
            for corner in ACTIVATIONS[self.name].corners(**self.stored(x.dtype)):
                share[np.abs(wide - corner) <= reach] = 0
        share[self.near_crossing(x)] += bounds.CROSSING_EPS * bounds.eps(x.dtype)
        return share

    def near_crossing(self, x):
        u = x * self.parameters.get("beta", 1)
        return (self.kind == "slope" and self.name in bounds.CROSSING) & (u > -2) & (u < 0)

    def allowed(self, x, exact):
        return self.ulps * bounds.ulp(exact, x.dtype) + self.slack(x, exact)

    def evaluate(self, library, x, grad=None, **options):
        if self.kind == "value":
            return getattr(library, self.name)(x, **self.arguments, **options)
        point = {"x" if self.kind == "slope" else "y": x}
        return getattr(library, self.name + "_backward")(
            np.ones_like(x) if grad is None else grad, **point, **self.arguments, **options
        )


def curves(with_variants=False):
    for name, reference in ACTIVATIONS.items():
        for parameters in [{}, *reference.variants] if with_variants else [{}]:
            invertible = parameters.get("alpha", 1) > 0 and parameters.get("negative_slope", 0) >= 0
            for kind in KINDS if reference.slope_y and invertible else KINDS[:2]:
                yield Curve(name, kind, parameters)


def dense_sample(dtype, count, seed):
    """Equal parts of all bit patterns, of the range where functions bend, and of their tails."""
    rng = np.random.default_rng(seed)
    third = count // 3
    patterns = np.frombuffer(rng.bytes(third * np.dtype(dtype).itemsize), dtype)
    bends = rng.standard_normal(third) * 10 ** rng.uniform(-3, 1, third)
    reach = np.log(np.finfo(dtype).max) * 1.1
    tails = rng.uniform(-reach, reach, third) * rng.choice([1, 0.5, 0.15, 0.05], third)
    return np.concatenate([patterns, bends, tails], dtype=dtype)
