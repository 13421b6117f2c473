"""Every promised error bound, once. The tests apply them, and the manual's table is `table()`."""

import numpy as np

FORWARD_ULP = 4
WIDER_ULP = {"mish": 6, "tanhshrink": 6, "gelu": 8}
SENSITIVE_ULP = 6
DERIVATIVE_ULP = 8
INPUT_ULP = 2
CROSSING_EPS = 2
PRODUCT_ULP = 1
SOFTMAX_ULP = 8
SOFTMAX_ULP_PER_GAP = 4
LOG_EPS = 4
BINARY_TERM_ULP = 8
NORM_EPS = 6
DROPOUT_ULP = 2
SUM_EPS = 16
DIVERGENCE_EPS = 8
SPARSEMAX_EPS = 8
NEGLIGIBLE_SHARE = {np.dtype(np.float32): 1e-25, np.dtype(np.float64): 1e-290}
NEGLIGIBLE = {np.dtype(np.float32): 1e-35, np.dtype(np.float64): 1e-300}

SENSITIVE = ("gelu_tanh",)
PLAIN_SLOPES = ("gelu",)  # held to their bound without the input's share
CROSSING = ("gelu", "gelu_tanh", "silu", "mish", "hardswish")


def table():
    def names(functions):
        return ", ".join(f"`{name}`" for name in functions)

    share = "+ the input's share"
    wider_ones = ", ".join(f"`{name}` {ulps}" for name, ulps in WIDER_ULP.items())
    rows = {
        "an activation, on every finite input": f"{FORWARD_ULP} ULP; {wider_ones}",
        f"{names(SENSITIVE)}, and any with other than default parameters": (
            f"{SENSITIVE_ULP} ULP {share}"
        ),
        "a derivative, from `x=` or from the stored `y=`": f"{DERIVATIVE_ULP} ULP {share}",
        f"the derivative of {names(PLAIN_SLOPES)}": f"{DERIVATIVE_ULP} ULP",
        f"the derivatives of {names(CROSSING)} for -2 < x < 0 (βx in `silu`), where they "
        "cross zero": (f"{CROSSING_EPS} eps more"),
        "a product with `grad` or `value`": (
            f"the error of f or f' times that factor, + {PRODUCT_ULP} ULP per product"
        ),
        "softmax p, with z = score - max, for rows of any length on any axis": (
            f"{SOFTMAX_ULP} + {SOFTMAX_ULP_PER_GAP} (abs(z) + Σ p abs(z)) ULP"
        ),
        "log_softmax, or one row's cross-entropy, r": f"{LOG_EPS} eps (1 + abs(r))",
        "logsumexp r": f"{LOG_EPS} eps (1 + abs(r) + abs(max))",
        "logsumexp r of the terms t = b exp(score)": (
            f"{LOG_EPS} eps (abs(r) + abs(max) + c), "
            "with c = Σ abs(t) (2 + abs(z) + abs(log abs(b))) / abs(Σ t)"
        ),
        "its gradient, for a `grad` of 1, g = t / Σ t": (
            f"{LOG_EPS} eps abs(g) (2 + abs(z) + abs(log abs(b)) + c); "
            "a g below {:.0e}, or {:.0e} in float64, may be 0".format(*NEGLIGIBLE_SHARE.values())
        ),
        "softmax_entropy H": f"{SUM_EPS} eps H + Σ (the error of p) abs(log p)",
        "its gradient, for a `grad` of 1": (
            f"(the error of p + {SUM_EPS} eps p) (abs(log p) + H) + p (the error of H)"
        ),
        f"one row's divergence, with m = max(p, q) and s = {DIVERGENCE_EPS} eps (1 + abs(log m))": (
            "Σ s (abs(p - q) + p abs(log(p / q)) + s m)"
        ),
        "its gradient q - p": "s m",
        "sparsemax y": f"{SPARSEMAX_EPS} eps max(y)",
        "each softplus term of the binary loss": f"{BINARY_TERM_ULP} ULP",
        "a normalised item z, before `weight` and `bias`": (
            f"{NORM_EPS} eps (1 + abs(z)); `rms_norm` {NORM_EPS} eps abs(z)"
        ),
        "a norm's `grad_x`, with g = grad * weight, u = 1 + abs(z) and the row's divisor s": (
            f"{NORM_EPS} eps (abs(g) + u mean(abs(g) u)) / s"
        ),
        "an item that `dropout` keeps": f"{DROPOUT_ULP} ULP",
        "an LSTM or GRU cell, forward and backward": (
            "the errors of its sigmoids, tanhs and their derivatives, carried through the formula, "
            f"+ {PRODUCT_ULP} ULP per operation"
        ),
        "a sum: backward rows, losses and their gradients, `grad_weight`": (
            f"the terms' errors + {SUM_EPS} eps Σ abs(term)"
        ),
        "float16 and bfloat16": "the float32 result, rounded to nearest even",
    }
    return "| what | bound |\n|---|---|\n" + "".join(f"| {a} | {b} |\n" for a, b in rows.items())


def elementwise_ulp(name, kind, default_parameters=True):
    """(ULP allowed, whether the input's share comes on top)"""
    if kind != "value":
        return DERIVATIVE_ULP, name not in PLAIN_SLOPES
    if name in SENSITIVE or not default_parameters:
        return SENSITIVE_ULP, True
    return WIDER_ULP.get(name, FORWARD_ULP), False


def wider(dtype):
    return np.dtype(np.float64 if dtype == np.float32 else np.longdouble)


def ulp(exact, dtype):
    """The spacing of dtype at each exact value."""
    info = np.finfo(dtype)
    size = np.clip(np.abs(exact), info.tiny, info.max)
    if size.dtype == np.float64:  # several times faster than frexp, which the sweep needs
        return (size.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64) * info.eps
    return np.ldexp(size.dtype.type(info.eps), np.frexp(size)[1] - 1)


def eps(dtype):
    return float(np.finfo(dtype).eps)
