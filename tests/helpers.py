"""Arrays as users hold them, calls of every function, and fresh interpreters."""

import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import fastact as fa
from fastact._threads import team
from reference.activations import ACTIVATIONS, GATED_UNITS

ROOT = Path(__file__).parents[1]
HALVES = [np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)]
WIDE = [np.dtype(np.float32), np.dtype(np.float64)]
FLOATS = WIDE + HALVES
NO_ORACLE = pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="no wider type")
with_oracle = pytest.mark.parametrize(
    "dtype", [WIDE[0], pytest.param(WIDE[1], marks=NO_ORACLE)], ids=str
)
every_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)
# AddressSanitizer holds freed memory back, and has an allocator of its own.
plain_malloc = pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="sanitizer")


def normal(shape, dtype=np.float32, seed=0, sigma=3.0):
    return np.asarray(np.random.default_rng(seed).standard_normal(shape) * sigma).astype(dtype)


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def assert_same_bits(got, expected):
    """But for the sign and payload of a NaN."""
    for a, b in zip(as_tuple(got), as_tuple(expected), strict=True):
        assert a.dtype.newbyteorder("=") == b.dtype.newbyteorder("=")
        assert a.shape == b.shape
        with np.errstate(invalid="ignore"):
            a, b = a.astype(np.float64), b.astype(np.float64)
        np.testing.assert_array_equal(a, b)
        assert (np.signbit(a) == np.signbit(b))[a == a].all()


def inside(array, outer_shape, index):
    view = np.zeros(outer_shape, array.dtype)[index]
    view[...] = array
    return view


def offset_by(array, offset):
    """A contiguous copy that starts so many bytes after a 64-byte boundary."""
    room = np.zeros(array.nbytes + 64 + offset, np.uint8)
    start = -room.ctypes.data % 64 + offset
    view = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


def swapped(array):
    return array if array.dtype.kind == "V" else array.astype(array.dtype.newbyteorder())


LAYOUTS = {
    "c": lambda a: a.copy(),
    "fortran": lambda a: a.copy(order="F"),
    "rolled": lambda a: np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0),
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "stepped": lambda a: inside(a, [2 * n for n in a.shape], (slice(None, None, 2),) * a.ndim),
    "window": lambda a: inside(a, [n + 3 for n in a.shape], (slice(1, -2),) * a.ndim),
    "shifted": lambda a: offset_by(a, 3 * a.itemsize),
    "unaligned": lambda a: offset_by(a, 1),
    "swapped": swapped,
}


@dataclass(frozen=True)
class Call:
    """A public function, with `inputs` arrays of one shape and `outputs` that `out=` can take."""

    name: str
    inputs: int
    run: object
    outputs: int = 1
    elementwise: bool = True

    def __str__(self):
        return self.name

    def __call__(self, *arrays, out=None):
        return self.run(*arrays, **({} if out is None else {"out": out}))

    def arrays(self, shape, dtype=np.float32):
        """The last lies in [0, 1], so that it can be a y or a target."""
        arrays = [normal(shape, dtype, seed) for seed in range(self.inputs)]
        if self.inputs > 1:
            arrays[-1] = np.asarray(np.random.default_rng(9).random(shape)).astype(dtype)
        return arrays

    def into(self, outs, *arrays):
        return self(*arrays, out=tuple(outs) if self.outputs == 2 else outs[0])

    def shaped(self, result):
        """The results that have the inputs' shape."""
        result = as_tuple(result)
        return result[-1:] if self.name.endswith("with_grad") else result[: self.outputs]


def slopes(x):
    return np.linspace(-1, 1, np.shape(x)[-1])


def labels(x):
    shape = np.shape(x)
    return np.arange(np.prod(shape[:-1], dtype=int)).reshape(shape[:-1]) * 7 % shape[-1]


def mask(x):
    return np.arange(np.shape(x)[-1]) % 3 != 1


def both_passes(name):
    """An activation and its backward pass, with values for parameters that have no default."""
    functions = getattr(fa, name), getattr(fa, name + "_backward")
    return [partial(function, **ACTIVATIONS[name].required) for function in functions]


def activation_calls(name):
    forward, backward = both_passes(name)
    yield Call(name, 1, forward)
    yield Call(name + "_backward", 2, lambda g, x, **k: backward(g, x=x, **k))
    if ACTIVATIONS[name].slope_y:
        yield Call(name + "_backward_y", 2, lambda g, y, **k: backward(g, y=y, **k))


def gated_calls(name):
    forward, backward = getattr(fa, name), getattr(fa, name + "_backward")
    yield Call(name, 2, lambda a, b, **k: forward(gate=a, value=b, **k))
    yield Call(name + "_backward", 3, lambda g, a, b, **k: backward(g, gate=a, value=b, **k), 2)


def row_call(name, inputs, run, outputs=1):
    return Call(name, inputs, run, outputs, elementwise=False)


ELEMENTWISE_CALLS = [
    *(call for name in ACTIVATIONS for call in activation_calls(name)),
    *(call for name in GATED_UNITS for call in gated_calls(name)),
    Call("gelu_biased", 1, lambda x, **k: fa.gelu(x, bias=slopes(x), **k)),
    Call("prelu", 1, lambda x, **k: fa.prelu(x, slopes(x), axis=-1, **k)),
]
ROW_CALLS = [
    row_call("softmax", 1, fa.softmax),
    row_call("softmax_first", 1, lambda x, **k: fa.softmax(x, 0, **k)),
    row_call("softmax_all", 1, lambda x, **k: fa.softmax(x, None, **k)),
    row_call(
        "softmax_masked",
        1,
        lambda x, **k: fa.softmax(x, temperature=3, bias=slopes(x), where=mask(x), **k),
    ),
    row_call("log_softmax", 1, fa.log_softmax),
    row_call("logsumexp", 1, lambda x: fa.logsumexp(x, -1), outputs=0),
    row_call("softmax_backward", 2, lambda g, y, **k: fa.softmax_backward(g, y=y, **k)),
    row_call("log_softmax_backward", 2, lambda g, y, **k: fa.log_softmax_backward(g, y=y, **k)),
    row_call("logsumexp_backward", 1, lambda x, **k: fa.logsumexp_backward(2, x=x, **k)),
    row_call(
        "prelu_backward",
        2,
        lambda g, x, **k: fa.prelu_backward(g, x=x, weight=slopes(x), axis=-1, **k),
    ),
    row_call("cross_entropy", 1, lambda x: fa.cross_entropy(x, labels(x), axis=-1), outputs=0),
    row_call(
        "cross_entropy_with_grad",
        1,
        lambda x, **k: fa.cross_entropy_with_grad(x, labels(x), axis=-1, **k),
    ),
    row_call("soft_with_grad", 2, lambda x, t, **k: fa.cross_entropy_with_grad(x, t, axis=-1, **k)),
    row_call("binary_cross_entropy_with_logits", 2, fa.binary_cross_entropy_with_logits, outputs=0),
    row_call("binary_cross_entropy_with_grad", 2, fa.binary_cross_entropy_with_grad),
]
CALLS = ELEMENTWISE_CALLS + ROW_CALLS
# One of each way through the engine, for tests that do not depend on the formula.
SAMPLE_NAMES = {"silu", "tanh_backward", "swiglu", "swiglu_backward", "gelu_biased", "prelu"}
SAMPLE_CALLS = [call for call in ELEMENTWISE_CALLS if call.name in SAMPLE_NAMES] + ROW_CALLS
CALLS_WITH_OUT = [call for call in SAMPLE_CALLS if call.outputs]


def for_each(calls):
    return pytest.mark.parametrize("call", calls, ids=str)


def assert_same_result(call, got, expected):
    """Rows may be summed in another order when their layout changes."""
    if call.elementwise:
        return assert_same_bits(got, expected)
    assert_close(got, expected)


def assert_close(got, expected):
    for a, b in zip(as_tuple(got), as_tuple(expected), strict=True):
        assert a.dtype.newbyteorder("=") == b.dtype
        assert a.shape == b.shape
        tolerance = float(ml_dtypes.finfo(b.dtype).eps) * (1 if b.itemsize == 2 else 32)
        a, b = a.astype(np.float64), b.astype(np.float64)
        size = np.abs(b[np.isfinite(b)]).max(initial=0)
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance * size)


@contextmanager
def exactly_threads(count, pool="openmp"):
    before = team.force(count, pool)
    try:
        yield
    finally:
        team.force(*before)


def python(*arguments, timeout=120, check=True, **variables):
    """Run a fresh interpreter that imports the same fastact as this one."""
    path = os.pathsep.join([str(Path(fa.__file__).parents[1]), str(ROOT / "tests")])
    environment = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"}
    done = subprocess.run(
        [sys.executable, "-P", *map(str, arguments)],
        env={**environment, "PYTHONPATH": path, **variables},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert not check or done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def run_script(source, **options):
    return python("-c", textwrap.dedent(source), **options).stdout.strip()
