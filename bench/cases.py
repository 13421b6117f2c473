"""What is timed: each case is one job that every library does in its own best way."""

from dataclasses import dataclass
from itertools import product
from types import SimpleNamespace

import ml_dtypes  # noqa: F401 (makes "bfloat16" a NumPy dtype)
import numpy as np

from reference import twins
from reference.activations import ACTIVATIONS, GATED_UNITS

# Odd row lengths, so that no library meets only whole vectors.
SIZES = {"100": (3, 33), "16K": (33, 497), "256K": (255, 1027), "16M": (4093, 4099)}
CORE = [
    *("relu", "leaky_relu", "elu", "sigmoid", "tanh", "softplus"),
    *("gelu", "gelu_tanh", "silu", "mish", "softmax", "log_softmax"),
]
LOSSES = ["cross_entropy", "binary_cross_entropy"]
FUNCTIONS = [*ACTIVATIONS, "prelu", *GATED_UNITS, "softmax", "log_softmax", "logsumexp", *LOSSES]


@dataclass(frozen=True)
class Case:
    function: str
    backward: bool  # for a loss: with its gradient
    shape: tuple
    dtype: str = "float32"
    output: str = "out"  # or "in place", "new"
    layout: str = "contiguous"  # or one of those in _lay_out
    values: str = "normal"
    axis: int = -1
    temperature: float = 1.0
    bias: bool = False
    causal: bool = False

    @property
    def name(self):
        return (
            self.function
            + ("_with_grad" if self.function in LOSSES else "_backward") * self.backward
        )

    def __str__(self):
        plain = Case(self.function, self.backward, self.shape, self.dtype)
        notes = [
            key if value is True else value if isinstance(value, str) else f"{key} {value:g}"
            for key, value in vars(self).items()
            if value != getattr(plain, key)
        ]
        return ", ".join([f"{self.name} {'x'.join(map(str, self.shape))} {self.dtype}", *notes])

    @property
    def from_y(self):
        return self.backward and self.function in (*twins.FROM_Y, "softmax", "log_softmax")

    def arrays(self):
        """x is the input, or y for a backward pass from the output; if a view, then of `base`."""
        x = _values(self.values, self.shape)
        if self.from_y:
            axis = (self.axis,) if "softmax" in self.function else ()
            getattr(twins, self.function)(x, *axis, x)
        a = SimpleNamespace(x=x.astype(self.dtype), bias=None, where=None, base=None)
        a.out = np.ones_like(a.x)
        if self.backward:
            a.grad = np.flip(_values("normal", self.shape)).astype(self.dtype, order="C")
        if self.function in GATED_UNITS:
            a.base = np.concatenate([np.flip(a.x), a.x], -1)  # in the order of PyTorch's glu
            a.value, a.x = np.split(a.base, 2, -1)
            a.outs = tuple(np.split(np.ones_like(a.base), 2, -1)[::-1])
        if self.function == "logsumexp" and self.backward:
            a.grad = a.grad.take(0, self.axis)
        if self.function == "prelu":
            a.weight = np.linspace(0.1, 0.3, self.shape[-1]).astype(self.dtype)
        if self.function == "cross_entropy":
            a.target = np.random.default_rng(1).integers(self.shape[-1], size=self.shape[:-1])
        if self.function == "binary_cross_entropy":
            a.target = (np.flip(x) > 0).astype(self.dtype, order="C")
        if self.bias:
            shape = self.shape[-1:] if self.function in ACTIVATIONS else self.shape[-2:]
            a.bias = (_values("normal", shape) / 8).astype(self.dtype)
        if self.causal:
            a.where = np.tri(*self.shape[-2:], dtype=bool)
        _lay_out(a, self.layout)
        if self.output == "in place":
            a.out = a.grad if self.backward and self.function not in LOSSES else a.x
        return a


def _values(kind, shape):
    size = int(np.prod(shape))
    rng = np.random.default_rng(0)
    x = np.resize(rng.standard_normal(min(size, 1_000_003), np.float32), shape)
    if kind == "half -inf":
        return np.where(np.resize(rng.random(min(size, 1_000_003)) < 0.5, shape), -np.inf, x)
    if kind == "GPT-2 inputs":
        return np.clip(x**3, -27, 40)
    return x * np.float32(
        {"normal": 1, "sigma 30": 30, "near 1e-20": 1e-20, "subnormal": 1e-40}[kind]
    )


def _lay_out(a, layout):
    if layout == "strided":
        a.x = np.repeat(a.x, 2, -1)[..., ::2]
    elif layout == "transposed":
        a.x, a.out = np.asfortranarray(a.x), np.asfortranarray(a.out)
    elif layout == "mixed order":
        a.x = np.asfortranarray(a.x)
    elif layout == "unaligned":
        a.x = np.frombuffer(bytearray(1) + a.x.tobytes(), a.x.dtype, offset=1).reshape(a.x.shape)
    elif layout == "sliced":
        a.base = np.concatenate([a.x, a.x[:, :1]], 1)
        a.x = a.base[:, :-1]
    elif layout == "broadcast grad":
        a.grad = np.broadcast_to(np.ones((), a.x.dtype), a.x.shape)


def grid(functions, sizes=SIZES, passes=(False, True), **choices):
    return [
        Case(function, backward, SIZES[size], **dict(zip(choices, choice, strict=True)))
        for choice in product(*choices.values())
        for size, function, backward in product(sizes, functions, passes)
    ]


MLP = [(32, 128), (1797, 256)]
MIXTURE = [((100_000, 3), -1), ((100_000, 8), -1), ((8, 100_000), 0)]
MARKOV = [((8, 8), 0), ((64, 64), 0), ((256, 16, 16), 1)]
REAL = [
    Case("softmax", False, (12, 512, 512), values="sigma 30", temperature=8, causal=True),
    Case("gelu_tanh", False, (512, 3072), values="GPT-2 inputs", bias=True),
    *(Case("cross_entropy", grad, (512, 50257)) for grad in (False, True)),
    Case("cross_entropy", False, (2, 255, 50257), layout="sliced"),
    Case("softmax", False, (12, 1, 520)),
    Case("softmax", False, (50257,), temperature=0.2),
    Case("gelu_tanh", False, (1, 3072)),
    *(Case("swiglu", backward, (512, 1408)) for backward in (False, True)),
    *(Case("relu", False, shape, output="in place", bias=True) for shape in MLP),
    *(Case("relu", True, shape, output="in place") for shape in MLP),
    *(Case("cross_entropy", True, (rows, 10)) for rows in (32, 1797)),
    *(
        Case(function, False, shape, "float64", axis=axis)
        for function in ("logsumexp", "softmax")
        for shape, axis in MIXTURE
    ),
    *(Case("logsumexp", False, shape, "float64", axis=axis, bias=True) for shape, axis in MARKOV),
    Case("gelu", True, (512, 3072), layout="broadcast grad"),
]
STRONGEST = ["sigmoid", "tanh", "gelu", "silu", "softmax"]
# Applied again and again in place, these keep their values ordinary.
STABLE = ["relu", "sigmoid", "tanh", "softplus", "softmax"]
FORWARD = (False,)


@dataclass(frozen=True)
class Suite:
    title: str
    cases: list
    threads: tuple = (1,)
    isa: str = ""  # the best
    libraries: tuple = ("fastact", "numpy", "torch", "jax", "onnx", "copy")


SUITES = {
    "core": Suite("twelve core functions", grid(CORE, dtype=["float32", "float64"]), (1, 2)),
    "others": Suite(
        "all other functions",
        grid([f for f in FUNCTIONS if f not in CORE], dtype=["float32", "float64"]),
    ),
    "real": Suite("shapes from real programs", REAL, (1, 2)),
    "halves": Suite("float16 and bfloat16", grid(CORE, dtype=["float16", "bfloat16"])),
    "outputs": Suite(
        "in place and allocating", grid(STABLE, SIZES, FORWARD, output=["in place", "new"])
    ),
    "layouts": Suite(
        "strided, transposed, mixed order, unaligned",
        grid(
            ["relu", *STRONGEST],
            SIZES,
            FORWARD,
            layout=["strided", "transposed", "mixed order", "unaligned"],
        ),
    ),
    "avx2": Suite("core functions, AVX2", grid(CORE), isa="avx2"),
    "autograd": Suite(
        "fastact.torch, forward and backward",
        grid(FUNCTIONS, ["16K", "256K", "16M"], FORWARD),
        (1, 2),
        libraries=("fastact_autograd", "torch_autograd"),
    ),
}
