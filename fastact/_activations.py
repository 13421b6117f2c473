"""The elementwise activations and their backward passes.

`f(x, bias=b)` is `f(x + b)` in one pass, for a b that broadcasts to x. `f_backward` returns
`grad * f'(x)` from exactly one of `x=`, the forward input, and `y=`, the forward output. Where f is
constant it returns 0, whatever `grad` holds. `out` may be any input, and is returned.
"""

from __future__ import annotations

from numpy.typing import ArrayLike

from ._description import NONNEGATIVE, NONZERO, NUMBER, POSITIVE, Flush, Parameter
from ._families import activation
from ._typing import Array, Number, Result

_relu, _relu_backward = activation("relu")


def relu(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """max(x, 0).

    >>> relu([-2, 0.5, 4]).round(4)
    array([0. , 0.5, 4. ])
    """
    return _relu(x, bias, out)


def relu_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `relu`: 1 above 0; 0 at 0 and below.

    >>> relu_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0., 1., 1.])
    """
    return _relu_backward(grad, x, y, bias, out)


_relu6, _relu6_backward = activation("relu6")


def relu6(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """min(max(x, 0), 6).

    >>> relu6([-2, 0.5, 4]).round(4)
    array([0. , 0.5, 4. ])
    """
    return _relu6(x, bias, out)


def relu6_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `relu6`: 1 between 0 and 6; 0 at both corners and beyond.

    >>> relu6_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0., 1., 1.])
    """
    return _relu6_backward(grad, x, y, bias, out)


_leaky_relu, _leaky_relu_backward = activation(
    "leaky_relu", Parameter("negative_slope"), y_needs=NONNEGATIVE
)


def leaky_relu(
    x: ArrayLike,
    negative_slope: Number = 0.01,
    *,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """x above 0, and negative_slope * x elsewhere.

    See `prelu` for a slope that is learnt.

    >>> leaky_relu([-2, 0.5, 4]).round(4)
    array([-0.02,  0.5 ,  4.  ])
    """
    return _leaky_relu(x, bias, out, negative_slope)


def leaky_relu_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    negative_slope: Number = 0.01,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `leaky_relu`: 1 above 0; negative_slope at 0 and below.

    `y=` needs a slope of at least 0.

    >>> leaky_relu_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.01, 1.  , 1.  ])
    """
    return _leaky_relu_backward(grad, x, y, bias, out, negative_slope)


_elu, _elu_backward = activation("elu", Parameter("alpha"), y_needs=POSITIVE)


def elu(
    x: ArrayLike, alpha: Number = 1.0, *, bias: ArrayLike | None = None, out: Array | None = None
) -> Result:
    """x above 0, and alpha * (exp(x) - 1) elsewhere.

    >>> elu([-2, 0.5, 4]).round(4)
    array([-0.8647,  0.5   ,  4.    ])
    """
    return _elu(x, bias, out, alpha)


def elu_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    alpha: Number = 1.0,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `elu`: 1 above 0; alpha * exp(x) at 0 and below.

    `y=` needs an alpha above 0.

    >>> elu_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.1353, 1.    , 1.    ])
    """
    return _elu_backward(grad, x, y, bias, out, alpha)


_celu, _celu_backward = activation("celu", Parameter("alpha", NONZERO), y_needs=POSITIVE)


def celu(
    x: ArrayLike, alpha: Number = 1.0, *, bias: ArrayLike | None = None, out: Array | None = None
) -> Result:
    """x above 0, and alpha * (exp(x / alpha) - 1) elsewhere.

    Unlike `elu`, it has a continuous slope for every alpha, which must not be 0.

    >>> celu([-2, 0.5, 4]).round(4)
    array([-0.8647,  0.5   ,  4.    ])
    """
    return _celu(x, bias, out, alpha)


def celu_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    alpha: Number = 1.0,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `celu`: 1 above 0, and exp(x / alpha) elsewhere.

    `y=` needs an alpha above 0.

    >>> celu_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.1353, 1.    , 1.    ])
    """
    return _celu_backward(grad, x, y, bias, out, alpha)


_selu, _selu_backward = activation("selu")


def selu(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """1.0507 * elu(x, 1.6733), which keeps the mean at 0 and the variance at 1.

    >>> selu([-2, 0.5, 4]).round(4)
    array([-1.5202,  0.5254,  4.2028])
    """
    return _selu(x, bias, out)


def selu_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `selu`: 1.0507 above 0; 1.7581 * exp(x) at 0 and below.

    >>> selu_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.2379, 1.0507, 1.0507])
    """
    return _selu_backward(grad, x, y, bias, out)


_sigmoid, _sigmoid_backward = activation("sigmoid")


def sigmoid(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """1 / (1 + exp(-x)).

    For its logarithm use `log_sigmoid`, which does not underflow.

    >>> sigmoid([-2, 0.5, 4]).round(4)
    array([0.1192, 0.6225, 0.982 ])
    """
    return _sigmoid(x, bias, out)


def sigmoid_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `sigmoid`: sigmoid(x) * sigmoid(-x).

    From `y=` it is y * (1 - y), which is 0 once y has rounded to 1.

    >>> sigmoid_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.105 , 0.235 , 0.0177])
    """
    return _sigmoid_backward(grad, x, y, bias, out)


_log_sigmoid, _log_sigmoid_backward = activation("log_sigmoid")


def log_sigmoid(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """log(sigmoid(x)) = -softplus(-x).

    >>> log_sigmoid([-2, 0.5, 4]).round(4)
    array([-2.1269, -0.4741, -0.0181])
    """
    return _log_sigmoid(x, bias, out)


def log_sigmoid_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `log_sigmoid`: sigmoid(-x).

    >>> log_sigmoid_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.8808, 0.3775, 0.018 ])
    """
    return _log_sigmoid_backward(grad, x, y, bias, out)


_tanh, _tanh_backward = activation("tanh")


def tanh(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """The hyperbolic tangent.

    >>> tanh([-2, 0.5, 4]).round(4)
    array([-0.964 ,  0.4621,  0.9993])
    """
    return _tanh(x, bias, out)


def tanh_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `tanh`: 1 / cosh(x)^2.

    From `y=` it is 1 - y^2, which is 0 once y has rounded to 1 or -1.

    >>> tanh_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.0707, 0.7864, 0.0013])
    """
    return _tanh_backward(grad, x, y, bias, out)


_softsign, _softsign_backward = activation("softsign")


def softsign(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """x / (1 + |x|).

    >>> softsign([-2, 0.5, 4]).round(4)
    array([-0.6667,  0.3333,  0.8   ])
    """
    return _softsign(x, bias, out)


def softsign_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `softsign`: 1 / (1 + |x|)^2.

    >>> softsign_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.1111, 0.4444, 0.04  ])
    """
    return _softsign_backward(grad, x, y, bias, out)


_hardsigmoid, _hardsigmoid_backward = activation("hardsigmoid")


def hardsigmoid(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """relu6(x + 3) / 6.

    >>> hardsigmoid([-2, 0.5, 4]).round(4)
    array([0.1667, 0.5833, 1.    ])
    """
    return _hardsigmoid(x, bias, out)


def hardsigmoid_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `hardsigmoid`: 1/6 between -3 and 3; 0 at both corners and beyond.

    >>> hardsigmoid_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.1667, 0.1667, 0.    ])
    """
    return _hardsigmoid_backward(grad, x, y, bias, out)


_softplus, _softplus_backward = activation("softplus", Parameter("beta", POSITIVE))


def softplus(
    x: ArrayLike, beta: Number = 1.0, *, bias: ArrayLike | None = None, out: Array | None = None
) -> Result:
    """log(1 + exp(beta * x)) / beta, for beta above 0.

    There is no threshold above which it becomes x: it is accurate everywhere.

    >>> softplus([-2, 0.5, 4]).round(4)
    array([0.1269, 0.9741, 4.0181])
    """
    return _softplus(x, bias, out, beta)


def softplus_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    beta: Number = 1.0,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `softplus`: sigmoid(beta * x).

    >>> softplus_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.1192, 0.6225, 0.982 ])
    """
    return _softplus_backward(grad, x, y, bias, out, beta)


_hardtanh, _hardtanh_backward = activation(
    "hardtanh",
    Parameter("min_val", NUMBER, rounded=True),
    Parameter("max_val", NUMBER, rounded=True, at_least="min_val"),
)


def hardtanh(
    x: ArrayLike,
    min_val: Number = -1.0,
    max_val: Number = 1.0,
    *,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """x clamped to [min_val, max_val].

    The bounds are first rounded to the dtype of x.

    >>> hardtanh([-2, 0.5, 4]).round(4)
    array([-1. ,  0.5,  1. ])
    """
    return _hardtanh(x, bias, out, min_val, max_val)


def hardtanh_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    min_val: Number = -1.0,
    max_val: Number = 1.0,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `hardtanh`: 1 between the bounds; 0 at both and beyond.

    >>> hardtanh_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0., 1., 0.])
    """
    return _hardtanh_backward(grad, x, y, bias, out, min_val, max_val)


_gelu, _gelu_backward = activation("gelu")


def gelu(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """x * Phi(x), where Phi is the normal distribution function.

    This is the exact form. GPT-2 and its kin were trained with `gelu_tanh`.

    >>> gelu([-2, 0.5, 4]).round(4)
    array([-0.0455,  0.3457,  3.9999])
    """
    return _gelu(x, bias, out)


def gelu_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `gelu`: Phi(x) + x * phi(x).

    It needs `x=`: the output does not determine the slope.

    >>> gelu_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([-0.0852,  0.8675,  1.0005])
    """
    return _gelu_backward(grad, x, y, bias, out)


_gelu_tanh, _gelu_tanh_backward = activation("gelu_tanh")


def gelu_tanh(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))).

    It approximates `gelu` to within 5e-4.

    >>> gelu_tanh([-2, 0.5, 4]).round(4)
    array([-0.0454,  0.3457,  3.9999])
    """
    return _gelu_tanh(x, bias, out)


def gelu_tanh_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `gelu_tanh`: that of the tanh formula, not of the exact `gelu`.

    It needs `x=`: the output does not determine the slope.

    >>> gelu_tanh_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([-0.0861,  0.8674,  1.0003])
    """
    return _gelu_tanh_backward(grad, x, y, bias, out)


_silu, _silu_backward = activation("silu", Parameter("beta"))


def silu(
    x: ArrayLike, beta: Number = 1.0, *, bias: ArrayLike | None = None, out: Array | None = None
) -> Result:
    """x * sigmoid(beta * x), also called swish. With beta = 1.702 it is CLIP's quick GELU.

    >>> silu([-2, 0.5, 4]).round(4)
    array([-0.2384,  0.3112,  3.9281])
    """
    return _silu(x, bias, out, beta)


def silu_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    beta: Number = 1.0,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `silu`: sigmoid(u) * (1 + u * sigmoid(-u)), u = beta * x.

    It needs `x=`: the output does not determine the slope.

    >>> silu_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([-0.0908,  0.74  ,  1.0527])
    """
    return _silu_backward(grad, x, y, bias, out, beta)


_mish, _mish_backward = activation("mish")


def mish(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """x * tanh(softplus(x)).

    >>> mish([-2, 0.5, 4]).round(4)
    array([-0.2525,  0.3752,  3.9974])
    """
    return _mish(x, bias, out)


def mish_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `mish`: t + x * sigmoid(x) * (1 - t^2), with t = tanh(softplus(x)).

    It needs `x=`: the output does not determine the slope.

    >>> mish_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([-0.1084,  0.8864,  1.0044])
    """
    return _mish_backward(grad, x, y, bias, out)


_hardswish, _hardswish_backward = activation("hardswish")


def hardswish(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """x * hardsigmoid(x).

    >>> hardswish([-2, 0.5, 4]).round(4)
    array([-0.3333,  0.2917,  4.    ])
    """
    return _hardswish(x, bias, out)


def hardswish_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `hardswish`: 0 up to -3, 1 from 3 on, and x / 3 + 1/2 between.

    It needs `x=`: the output does not determine the slope.

    >>> hardswish_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([-0.1667,  0.6667,  1.    ])
    """
    return _hardswish_backward(grad, x, y, bias, out)


_relu_squared, _relu_squared_backward = activation("relu_squared", flush=Flush.RESULTS)


def relu_squared(
    x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None
) -> Result:
    """max(x, 0) ** 2.

    >>> relu_squared([-2, 0.5, 4]).round(4)
    array([ 0.  ,  0.25, 16.  ])
    """
    return _relu_squared(x, bias, out)


def relu_squared_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `relu_squared`: 2 * max(x, 0).

    >>> relu_squared_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0., 1., 8.])
    """
    return _relu_squared_backward(grad, x, y, bias, out)


_softshrink, _softshrink_backward = activation(
    "softshrink", Parameter("lambd", NONNEGATIVE), flush=Flush.RESULTS
)


def softshrink(
    x: ArrayLike, lambd: Number = 0.5, *, bias: ArrayLike | None = None, out: Array | None = None
) -> Result:
    """x moved towards 0 by lambd, and 0 where abs(x) <= lambd.

    >>> softshrink([-2, 0.5, 4]).round(4)
    array([-1.5,  0. ,  3.5])
    """
    return _softshrink(x, bias, out, lambd)


def softshrink_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    lambd: Number = 0.5,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `softshrink`: 0 where abs(x) <= lambd, and 1 elsewhere.

    >>> softshrink_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([1., 0., 1.])
    """
    return _softshrink_backward(grad, x, y, bias, out, lambd)


_hardshrink, _hardshrink_backward = activation(
    "hardshrink", Parameter("lambd", NONNEGATIVE, rounded=True), flush=Flush.RESULTS
)


def hardshrink(
    x: ArrayLike, lambd: Number = 0.5, *, bias: ArrayLike | None = None, out: Array | None = None
) -> Result:
    """0 where abs(x) <= lambd, and x elsewhere. lambd is rounded to the input's dtype.

    >>> hardshrink([-2, 0.5, 4]).round(4)
    array([-2.,  0.,  4.])
    """
    return _hardshrink(x, bias, out, lambd)


def hardshrink_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    lambd: Number = 0.5,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `hardshrink`: 0 where abs(x) <= lambd, and 1 elsewhere.

    >>> hardshrink_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([1., 0., 1.])
    """
    return _hardshrink_backward(grad, x, y, bias, out, lambd)


_tanhshrink, _tanhshrink_backward = activation("tanhshrink")


def tanhshrink(x: ArrayLike, *, bias: ArrayLike | None = None, out: Array | None = None) -> Result:
    """x - tanh(x), with all its digits also near 0.

    >>> tanhshrink([-2, 0.5, 4]).round(4)
    array([-1.036 ,  0.0379,  3.0007])
    """
    return _tanhshrink(x, bias, out)


def tanhshrink_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `tanhshrink`: tanh(x) ** 2.

    It needs `x=`: the output does not determine the slope.

    >>> tanhshrink_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.9293, 0.2136, 0.9987])
    """
    return _tanhshrink_backward(grad, x, y, bias, out)


_threshold, _threshold_backward = activation(
    "threshold", Parameter("threshold", NUMBER), Parameter("value", NUMBER), flush=Flush.RESULTS
)


def threshold(
    x: ArrayLike,
    threshold: Number,
    value: Number,
    *,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """x above threshold, and value elsewhere.

    >>> threshold([-2, 0.5, 4], threshold=1, value=-2).round(4)
    array([-2., -2.,  4.])
    """
    return _threshold(x, bias, out, threshold, value)


def threshold_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    threshold: Number,
    value: Number,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `threshold`: 1 above threshold; 0 at it and below.

    It needs `x=`: the output does not determine the slope.

    >>> threshold_backward([1, 1, 1], x=[-2, 0.5, 4], threshold=1, value=-2).round(4)
    array([0., 0., 1.])
    """
    return _threshold_backward(grad, x, y, bias, out, threshold, value)


_squareplus, _squareplus_backward = activation("squareplus", Parameter("b", POSITIVE))


def squareplus(
    x: ArrayLike, b: Number = 4.0, *, bias: ArrayLike | None = None, out: Array | None = None
) -> Result:
    """(x + sqrt(x ** 2 + b)) / 2: a smooth ramp that nears 0 more slowly than `softplus`.

    >>> squareplus([-2, 0.5, 4]).round(4)
    array([0.4142, 1.2808, 4.2361])
    """
    return _squareplus(x, bias, out, b)


def squareplus_backward(
    grad: ArrayLike,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    b: Number = 4.0,
    bias: ArrayLike | None = None,
    out: Array | None = None,
) -> Result:
    """grad times the slope of `squareplus`: (1 + x / sqrt(x ** 2 + b)) / 2.

    >>> squareplus_backward([1, 1, 1], x=[-2, 0.5, 4]).round(4)
    array([0.1464, 0.6213, 0.9472])
    """
    return _squareplus_backward(grad, x, y, bias, out, b)
