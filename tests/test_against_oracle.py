"""Seeded calls that mix layouts, dtypes, options and special values, each held to the oracle."""

import numpy as np
import pytest

import fastact as fa
from helpers import FLOATS, LAYOUTS, NO_ORACLE
from reference import bounds, rows, statistics
from reference.errors import assert_within, curves

pytestmark = [pytest.mark.usefixtures("quiet_oracle"), NO_ORACLE]
SIZES = [1, 2, 3, 5, 8, 16, 17, 31, 33, 64, 65, 130, 300, 512, 1030, 4099, 17_001]
SPECIALS = [np.inf, -np.inf, -np.inf, np.nan, 0.0, -0.0, 6e4, -200.0]
CURVES = [curve for curve in curves() if curve.kind != "slope_y"]


class Draw:
    """Operands as a user might hold them, each with the clean array that it stands for."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.shape = (10**6,)
        while np.prod(self.shape, dtype=float) > 40_000:
            self.shape = tuple(self.rng.choice(SIZES, self.rng.integers(1, 5)).tolist())
        self.dtype = self.pick(FLOATS)
        self.real = self.dtype if self.dtype.itemsize > 2 else np.dtype(np.float32)
        self.axis = int(self.rng.integers(len(self.shape)))
        self.held, self.clean = {}, {}

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def maybe(self):
        return self.rng.random() < 0.4

    def keep(self, name, values, clean_dtype):
        self.held[name] = self.pick(list(LAYOUTS.values()))(values) if values.ndim else values
        self.clean[name] = values.astype(clean_dtype)

    def lead(self, name):
        values = self.rng.standard_normal(self.shape) * self.pick([0.1, 3, 20])
        for _ in range(self.pick([0, 0, 1, 5])):
            values.flat[self.rng.integers(values.size)] = self.pick(SPECIALS)
        self.keep(name, values.astype(self.dtype), self.real)

    def numbers(self, name, shape, low, high):
        values = np.asarray(self.rng.uniform(low, high, shape))
        dtype = self.pick([*FLOATS, np.dtype(np.int32)] if high - low > 1 else FLOATS)
        self.keep(name, values.astype(dtype), self.real)

    def broadcast_shape(self):
        shape = [self.pick([1, size, size]) for size in self.shape]
        return shape[self.rng.integers(len(shape)) :]

    def score_options(self, names):
        if "temperature" in names and self.maybe():
            shape = [1 if k == self.axis else size for k, size in enumerate(self.shape)]
            self.numbers("temperature", self.pick([(), shape]), *self.pick([(0.1, 1), (1, 9)]))
        if "bias" in names and self.maybe():
            self.numbers("bias", self.broadcast_shape(), -4, 4)
        if self.maybe():
            mask = self.rng.random(self.broadcast_shape()) < 0.8
            self.keep("where", mask.astype(self.pick([bool, np.uint8, np.int64])), bool)

    def out(self, shape=None):
        """In the computation's precision, so that 16-bit calls are held to its bounds."""
        empty = np.zeros(self.shape if shape is None else shape, self.real)
        return self.pick(list(LAYOUTS.values()))(empty) if empty.ndim else empty

    def check(self, got, exact, allowed):
        assert_within(np.asarray(got).astype(self.real), exact, allowed, self.real)


def activation(draw):
    curve = draw.pick(CURVES)
    draw.lead("x")
    if draw.maybe():
        draw.numbers("bias", draw.broadcast_shape(), -4, 4)
    x = draw.clean.pop("x") + draw.clean.get("bias", draw.real.type(0))
    exact = curve.exact(x)
    allowed = curve.allowed(x, exact)
    if curve.kind == "slope":
        draw.keep("grad", draw.rng.integers(-3, 4, draw.shape).astype(np.int8), draw.real)
        grad = draw.clean["grad"]
        exact = exact * grad
        allowed = allowed * np.abs(grad) + bounds.PRODUCT_ULP * bounds.ulp(exact, draw.real)
        allowed += 3 * bounds.NEGLIGIBLE[draw.real]
    draw.check(curve.evaluate(fa, **draw.held, out=draw.out()), exact, allowed)


def softmax(draw):
    name = draw.pick(["softmax", "log_softmax", "logsumexp", "softmax_entropy"])
    draw.lead("x")
    draw.score_options(["bias"] if name == "logsumexp" else ["temperature", "bias"])
    oracle = rows.Rows(axis=draw.axis, **draw.clean)
    if name == "softmax_entropy":
        expected = [np.squeeze(each, draw.axis) for each in statistics.entropy(oracle)]
    else:
        expected = getattr(oracle, name)()
    out = draw.out(expected[0].shape)
    draw.check(getattr(fa, name)(**draw.held, axis=draw.axis, out=out), *expected)


def cross_entropy(draw):
    draw.lead("logits")
    draw.score_options(["temperature", "bias"])
    classes, per_row = draw.shape[draw.axis], np.delete(draw.shape, draw.axis).astype(int)
    if draw.maybe():
        draw.numbers("target", draw.shape, *draw.pick([(0, 1), (0, 3)]))
    else:
        labels = np.where(
            draw.rng.random(per_row) < 0.1, -100, draw.rng.integers(classes, size=per_row)
        )
        draw.keep("target", labels.astype(draw.pick(["i2", "i8", "f4", "f8"])), int)
    if draw.maybe():
        draw.numbers("weight", classes, 0, 3)
    if draw.maybe():
        draw.numbers("sample_weight", per_row, 0, 3)
    options = {
        "axis": draw.axis,
        "label_smoothing": draw.pick([0, 0, 0.25]),
        "reduction": draw.pick(["mean", "sum", "none"]),
    }
    results = fa.cross_entropy_with_grad(**draw.held, **options, out=draw.out())
    for got, expected in zip(results, rows.cross_entropy(**draw.clean, **options), strict=True):
        draw.check(got, *expected)


def binary_cross_entropy(draw):
    draw.lead("logits")
    draw.numbers("target", draw.shape, 0, 1)
    for name in ("weight", "pos_weight"):
        if draw.maybe():
            draw.numbers(name, draw.broadcast_shape(), 0, 3)
    reduction = draw.pick(["mean", "sum", "none"])
    results = fa.binary_cross_entropy_with_grad(**draw.held, reduction=reduction, out=draw.out())
    oracle = rows.binary_cross_entropy(**draw.clean, reduction=reduction)
    for got, expected in zip(results, oracle, strict=True):
        draw.check(got, *expected)


@pytest.mark.parametrize("family", [activation, softmax, cross_entropy, binary_cross_entropy])
@pytest.mark.parametrize("seed", range(200))
def test_a_random_call_is_within_its_bound(family, seed):
    family(Draw([seed, len(family.__name__)]))
