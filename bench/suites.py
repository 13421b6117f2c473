"""What `compare.py` times. A case is listed only if this build has its function."""

from dataclasses import dataclass
from itertools import product
from math import prod

from arrays import Groups
from cases import SIZES
from catalogue import FUNCTIONS, call, usual

PEERS = ("numpy", "torch", "torch_compile", "jax", "onnx", "xnnpack")
BOTH = ["float32", "float64"]
CACHED = ["100", "16K", "256K"]


def with_backward(*names):
    return [name + suffix for name in names for suffix in ("", "_backward")]


CORE = with_backward(
    *("relu", "leaky_relu", "elu", "sigmoid", "tanh", "softplus"),
    *("gelu", "gelu_tanh", "silu", "mish", "softmax", "log_softmax"),
)
STATISTICS = [
    *with_backward("softmax_entropy", "sparsemax"),
    "kl_div_with_logits",
    "kl_div_with_grad",
]
LAYERS = with_backward("layer_norm", "rms_norm", "dropout", "lstm_cell", "gru_cell")
OTHERS = [name for name in FUNCTIONS if name not in CORE + STATISTICS + LAYERS]
GROUPED = with_backward("softmax", "log_softmax", "logsumexp")
# Applied again and again in place, these keep their values ordinary.
STABLE = ["relu", "sigmoid", "tanh", "softplus", "softmax"]


def grid(functions, sizes=SIZES, dtypes=("float32",), **given):
    """(size, case) pairs, in the order that lets the workers keep their arrays."""
    for size, dtype, function in product(sizes, dtypes, functions):
        if function in FUNCTIONS:
            yield size, usual(function, SIZES[size], dtype, **given)


def fewer_large(functions, **given):
    yield from grid(functions, CACHED, BOTH, **given)
    yield from grid(functions, ["16M"], **given)


def others():
    yield from grid(OTHERS, ["100"])
    yield from grid(OTHERS, CACHED[1:], BOTH)
    yield from grid(OTHERS, ["16M"])
    yield from grid(["silu"], CACHED, beta=1.702)


def uneven(function, items, dtype, sizes="sizes 2 to 12", heads=None, name="offsets"):
    shape = (items // heads, heads) if heads else (items,)
    return call(function, shape, dtype, axis=0, **{name: Groups(shape[0], sizes, name == "groups")})


def statistics():
    yield from fewer_large(STATISTICS)
    yield from fewer_large(["logsumexp"], b=True)
    yield from fewer_large(["softmax"], temperature=True)
    yield from fewer_large(["cross_entropy_with_grad"], sample_weight=True)
    for size, dtype in [*product(CACHED, BOTH), ("16M", "float32")]:
        items = prod(SIZES[size])
        for function in GROUPED if size != "16M" else GROUPED[:2]:
            yield size, uneven(function, items, dtype)
        for kind in [{"sizes": "power law"}, {"heads": 8}, {"name": "groups"}]:
            if size != "16M" or "name" not in kind:
                yield size, uneven("softmax", items, dtype, **kind)


def layers():
    for function in (name for name in LAYERS if name in FUNCTIONS):
        yield "one row", usual(function, (1, 1024))
    yield from grid(LAYERS, ["16K", "256K"], BOTH)
    yield from grid(LAYERS, ["16M"])


def row_lengths():
    for size, items in [("16K", 1 << 14), ("256K", 1 << 18)]:
        for length, name in product([16, 50, 128, 1000, 4096], ["softmax", "log_softmax"]):
            yield size, call(f"{name}_backward", (items // length, length))


def real():
    causal = {"shape": (512, 512), "values": "causal"}
    layers = [(32, 128), (1797, 256)]
    mixtures = [((100_000, 3), {}), ((100_000, 8), {}), ((8, 100_000), {"axis": 0})]
    chains = [((8, 8), 0), ((64, 64), 0), ((256, 16, 16), 1)]
    cases = [
        call("softmax", (12, 512, 512), values="sigma 30", temperature=8.0, where=causal),
        call("gelu_tanh", (512, 3072), values="GPT-2 inputs", bias={"shape": (3072,)}),
        call("cross_entropy", (512, 50257)),
        call("cross_entropy_with_grad", (512, 50257)),
        call("cross_entropy", (2, 255, 50257), layout="sliced"),
        call("softmax", (12, 1, 520)),
        call("softmax", (50257,), temperature=0.2),
        call("gelu_tanh", (1, 3072)),
        *(call(name, (512, 1408)) for name in with_backward("swiglu")),
        *(call("relu", s, output="in place", bias={"shape": s[1:]}) for s in layers),
        *(call("relu_backward", shape, output="in place") for shape in layers),
        *(call("cross_entropy_with_grad", (rows, 10)) for rows in (32, 1797)),
        *(call(f, s, "float64", **axis) for f in ("logsumexp", "softmax") for s, axis in mixtures),
        *(call("logsumexp", s, "float64", axis=k, bias={"shape": s[-2:]}) for s, k in chains),
        call("gelu_backward", (512, 3072), grad={"layout": "broadcast"}),
    ]
    return [("", case) for case in cases]


def outputs():
    for output in ("in place", "new"):
        yield from grid(STABLE, output=output)


def layouts():
    for layout in ("strided", "transposed", "mixed order", "unaligned"):
        yield from grid(["relu", "sigmoid", "tanh", "gelu", "softmax"], CACHED, layout=layout)
        yield from grid(["relu", "softmax"], ["16M"], layout=layout)


@dataclass(frozen=True)
class Suite:
    title: str
    cases: object  # a function that gives (size, case) pairs
    threads: tuple = (1,)
    isa: str = ""  # the best
    peers: tuple = PEERS
    with_baseline: bool = False


SUITES = {
    "core": Suite("core functions", lambda: grid(CORE, SIZES, BOTH), (1, 2), with_baseline=True),
    "real": Suite("shapes from real programs", real, (1, 2)),
    "statistics": Suite("groups, weights, entropy, KL, sparsemax", statistics),
    "layers": Suite("norms, dropout and cells", layers),
    "others": Suite("all other functions", others, with_baseline=True),
    "rows": Suite("softmax's backward passes, rows of 16 to 4096", row_lengths),
    "halves": Suite("core, 16-bit", lambda: grid(CORE, CACHED[1:], ["float16", "bfloat16"])),
    "outputs": Suite("in place and allocating", outputs),
    "layouts": Suite("strided, transposed, mixed order, unaligned", layouts),
    "avx2": Suite(
        "core, AVX2", lambda: grid(CORE, CACHED[1:]), (1,), "avx2", ("numpy", "torch", "jax")
    ),
}
