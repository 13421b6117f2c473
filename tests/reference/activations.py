"""The oracle of each activation: cancellation-free formulas, evaluated in a wider type.

This table drives the tests, the accuracy sweep and the benchmarks.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import erfc


def constant(digits, like):
    return like.dtype.type(digits)


def decay(x):
    """exp(-|x|). Beyond the clip it is far below what the narrower type can hold."""
    return np.exp(-np.minimum(np.abs(x), 300 if x.dtype == np.float64 else 3000))


def sigmoid(x):
    e = decay(x)
    return np.where(x < 0, e, 1) / (1 + e)


def sigmoid_slope(x):
    e = decay(x)
    return e / (1 + e) ** 2


def softplus(x):
    return np.maximum(x, 0) + np.log1p(decay(x))


def density(x):
    return decay(x * x / 2) * constant("0.39894228040143267793994605993438186848", x)


def normal_cdf(x):
    if x.dtype == np.float64:
        return erfc(-x / np.sqrt(2)) / 2
    # SciPy has no long double: a series near 0, and Laplace's continued fraction beyond.
    near, far = np.minimum(np.abs(x), 1.5), np.maximum(np.abs(x), 1.5)
    series, fraction = np.zeros_like(x), far
    for k in range(40, -1, -1):
        series = (1 + series * near * near) / (2 * k + 1)
    for k in range(300, 0, -1):
        fraction = far + k / fraction
    tail = np.where(np.abs(x) < 1.5, 0.5 - density(x) * near * series, density(x) / fraction)
    return np.where(x < 0, tail, 1 - tail)


def cubic(x, weight=1):
    linear = constant("1.5957691216057307117597842397375274739", x)
    return linear * (x + weight * constant("0.044715", x) * x * x * x)


def gate(x):
    """x for the purpose of a gate, which has long been 0 or 1 at the clip."""
    return np.clip(x, -2000, 2000)


def gated(x, opening):
    return np.maximum(x, -2000) * opening(gate(x))


def pieces(left, x, right, corner=0):
    """PyTorch's convention: at the corner, the left piece."""
    return np.where(x > corner, right, left)


def inside(x, low, high, slope=1):
    return np.where((x > low) & (x < high), slope, 0).astype(x.dtype)


def elu(x, alpha=1.0, stretch=1.0):
    return pieces(alpha * np.expm1(np.minimum(x, 0) / stretch), x, x)


def elu_slope(x, alpha=1.0):
    return pieces(alpha * decay(x), x, 1)


def selu_scale(x):
    return constant("1.0507009873554804934193349852946", x)


def selu_alpha(x):
    return constant("1.6732632423543772848170429916717", x)


def mish_slope(x):
    ramp = softplus(gate(x))
    return np.tanh(ramp) + gate(x) * sigmoid(x) * 4 * sigmoid_slope(2 * ramp)


def tanhshrink(x):
    """Lambert's continued fraction near 0, where the difference would cancel."""
    z, fraction = np.minimum(x * x, 1), 0
    for odd in range(25, 1, -2):
        fraction = z / (odd + fraction)
    return np.where(np.abs(x) < 1, x * fraction / (1 + fraction), x - np.tanh(x))


def shrink_slope(x, lambd=0.5):
    return step(np.abs(x) - lambd, 0)


def squareplus(x, b=4.0):
    root = np.sqrt(x * x + b)
    return np.where(x < 0, b / (root - x), root + x) / 2


def squareplus_slope(x, b=4.0):
    return np.where(x == np.inf, 1, squareplus(x, b) / np.sqrt(x * x + b))


def stretched(x, beta):
    return beta * x if beta else np.zeros_like(x)


def silu(x, beta=1.0):
    u = stretched(x, beta)
    return np.where(u < -2000, 0, x) * sigmoid(u)


def silu_slope(x, beta=1.0):
    u = gate(stretched(x, beta))
    return sigmoid(u) + u * sigmoid_slope(u)


def step(x, negative_slope=0.01):
    return pieces(x.dtype.type(negative_slope), x, 1)


@dataclass(frozen=True)
class Reference:
    value: Callable
    slope: Callable
    slope_y: Callable | None = None
    outputs: tuple = (-np.inf, np.inf)  # the range with default parameters
    corners: Callable = lambda **parameters: ()
    variants: list = field(default_factory=list)  # other parameters to test
    required: dict = field(default_factory=dict)  # usual values of parameters without a default
    flat: bool = False  # constant wherever its slope is 0, so that no gradient passes there


def at_zero(**parameters):
    return (0,)


def at_both_lambdas(lambd=0.5):
    return (-lambd, 0, lambd)


def hardtanh_slope(x, min_val=-1.0, max_val=1.0):
    return inside(x, min_val, max_val)


ACTIVATIONS = {
    "relu": Reference(
        lambda x: np.maximum(x, 0),
        lambda x: step(x, 0),
        lambda y: step(y, 0),
        (0, np.inf),
        at_zero,
        flat=True,
    ),
    "relu6": Reference(
        lambda x: np.clip(x, 0, 6),
        lambda x: inside(x, 0, 6),
        lambda y: inside(y, 0, 6),
        (0, 6),
        lambda: (0, 6),
        flat=True,
    ),
    "leaky_relu": Reference(
        lambda x, negative_slope=0.01: pieces(negative_slope * x if negative_slope else 0, x, x),
        step,
        step,
        corners=at_zero,
        variants=[{"negative_slope": slope} for slope in (0.0, 2.0, -0.3, 1e20)],
    ),
    "elu": Reference(
        elu,
        elu_slope,
        lambda y, alpha=1.0: pieces(y + alpha, y, 1),
        (-1, np.inf),
        at_zero,
        [{"alpha": alpha} for alpha in (0.1, 3.0, 0.0, -2.0, 1e20)],
    ),
    "celu": Reference(
        lambda x, alpha=1.0: elu(x, alpha, alpha),
        lambda x, alpha=1.0: np.exp(np.minimum(x, 0) / alpha),
        lambda y, alpha=1.0: pieces((y + alpha) / alpha, y, 1),
        (-1, np.inf),
        at_zero,
        [{"alpha": alpha} for alpha in (0.3, 7.0, -0.001, -2.0, 1e30, 1e-20)],
    ),
    "selu": Reference(
        lambda x: selu_scale(x) * elu(x, selu_alpha(x)),
        lambda x: selu_scale(x) * elu_slope(x, selu_alpha(x)),
        lambda y: pieces(y + selu_scale(y) * selu_alpha(y), y, selu_scale(y)),
        (-1.7580993408473768, np.inf),
        at_zero,
    ),
    "sigmoid": Reference(sigmoid, sigmoid_slope, lambda y: y * (1 - y), (0, 1)),
    "log_sigmoid": Reference(
        lambda x: -softplus(-x), lambda x: sigmoid(-x), lambda y: -np.expm1(y), (-np.inf, 0)
    ),
    "tanh": Reference(
        np.tanh, lambda x: 4 * sigmoid_slope(2 * x), lambda y: (1 - y) * (1 + y), (-1, 1)
    ),
    "softsign": Reference(
        lambda x: np.where(np.isinf(x), np.sign(x), x / (1 + np.abs(x))),
        lambda x: 1 / (1 + np.abs(x)) ** 2,
        lambda y: (1 - np.abs(y)) ** 2,
        (-1, 1),
    ),
    "hardsigmoid": Reference(
        lambda x: np.clip(x + 3, 0, 6) / 6,
        lambda x: inside(x, -3, 3) / 6,
        lambda y: inside(y, 0, 1) / 6,
        (0, 1),
        lambda: (-3, 0, 1, 3),
        flat=True,
    ),
    "softplus": Reference(
        lambda x, beta=1.0: softplus(beta * x) / beta,
        lambda x, beta=1.0: sigmoid(beta * x),
        lambda y, beta=1.0: -np.expm1(-beta * y),
        (0, np.inf),
        variants=[{"beta": beta} for beta in (0.3, 5.0, 1e-12, 1e25)],
    ),
    "hardtanh": Reference(
        lambda x, min_val=-1.0, max_val=1.0: np.clip(x, min_val, max_val),
        hardtanh_slope,
        hardtanh_slope,
        (-1, 1),
        lambda min_val=-1.0, max_val=1.0: (min_val, max_val),
        [{"min_val": 0.0, "max_val": 0.3}, {"min_val": -2.7, "max_val": -2.7}],
        flat=True,
    ),
    "gelu": Reference(
        lambda x: gated(x, normal_cdf),
        lambda x: normal_cdf(gate(x)) + gate(x) * density(gate(x)),
        outputs=(-0.17, np.inf),
    ),
    "gelu_tanh": Reference(
        lambda x: gated(x, lambda x: sigmoid(cubic(x))),
        lambda x: sigmoid(cubic(gate(x))) + cubic(gate(x), 3) * sigmoid_slope(cubic(gate(x))),
        outputs=(-0.1701, np.inf),
    ),
    "silu": Reference(
        silu,
        silu_slope,
        outputs=(-0.2785, np.inf),
        variants=[{"beta": beta} for beta in (1.702, 0.0, -0.7, 1e-12, 1e25)],
    ),
    "mish": Reference(
        lambda x: gated(x, lambda x: np.tanh(softplus(x))), mish_slope, outputs=(-0.3089, np.inf)
    ),
    "hardswish": Reference(
        lambda x: gated(x, lambda x: np.clip(x + 3, 0, 6) / 6),
        lambda x: np.where(x <= -3, 0, np.where(x >= 3, 1, (2 * x + 3) / 6)),
        outputs=(-0.3751, np.inf),
        corners=lambda: (-3, 3),
        flat=True,
    ),
    "relu_squared": Reference(
        lambda x: np.maximum(x, 0) ** 2,
        lambda x: 2 * np.maximum(x, 0),
        lambda y: 2 * np.sqrt(np.maximum(y, 0)),
        (0, np.inf),
        at_zero,
        flat=True,
    ),
    "softshrink": Reference(
        lambda x, lambd=0.5: np.sign(x) * np.maximum(np.abs(x) - lambd, 0),
        shrink_slope,
        lambda y, lambd=0.5: shrink_slope(y, 0),
        corners=at_both_lambdas,
        variants=[{"lambd": lambd} for lambd in (0.0, 0.3, 1e20)],
        flat=True,
    ),
    "hardshrink": Reference(
        lambda x, lambd=0.5: np.where(np.abs(x) > lambd, x, 0),
        shrink_slope,
        lambda y, lambd=0.5: shrink_slope(y, 0),
        corners=at_both_lambdas,
        variants=[{"lambd": lambd} for lambd in (0.0, 0.3, 1e20)],
        flat=True,
    ),
    "tanhshrink": Reference(tanhshrink, lambda x: np.tanh(x) ** 2),
    "threshold": Reference(
        lambda x, threshold, value: pieces(value, x, x, threshold),
        lambda x, threshold, value: step(x - threshold, 0),
        outputs=(-2, np.inf),
        corners=lambda threshold, value: (threshold,),
        variants=[{"threshold": 0.0, "value": 20.0}, {"threshold": -2.7, "value": -np.inf}],
        required={"threshold": 1.0, "value": -2.0},
        flat=True,
    ),
    "squareplus": Reference(
        squareplus,
        squareplus_slope,
        lambda y, b=4.0: 1 / (1 + b / (4 * y * y)),
        (0, np.inf),
        variants=[{"b": b} for b in (0.3, 1.5242, 1e-30, 3e38)],
    ),
}

GATED_UNITS = {
    "glu": "sigmoid",
    "swiglu": "silu",
    "geglu": "gelu",
    "geglu_tanh": "gelu_tanh",
    "reglu": "relu",
}
