"""The oracle against mpmath, and the NumPy twins against the oracle."""

import mpmath as mp
import numpy as np
import pytest

from helpers import NO_ORACLE, normal
from reference import rows, twins
from reference.activations import ACTIVATIONS, GATED_UNITS


def logistic(x):
    return 1 / (1 + mp.exp(-x))


def ramp(x):
    return mp.log1p(mp.exp(x))


SMOOTH = {
    "sigmoid": logistic,
    "log_sigmoid": lambda x: -ramp(-x),
    "tanh": mp.tanh,
    "softplus": ramp,
    "elu": lambda x: x if x > 0 else mp.expm1(x),
    "gelu": lambda x: x * mp.ncdf(x),
    "gelu_tanh": lambda x: x * logistic(mp.sqrt(8 / mp.pi) * (x + mp.mpf("0.044715") * x**3)),
    "silu": lambda x: x * logistic(x),
    "mish": lambda x: x * mp.tanh(ramp(x)),
}


@NO_ORACLE
@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize("wide", [np.float64, np.longdouble])
def test_the_oracle_agrees_with_mpmath(name, wide):
    x = np.array([-12, -8.5, -3, -1.75, -1.4375, -0.25, -(2.0**-20), 0.125, 1.5, 4, 17], wide)
    tolerance = {np.float64: 2.0**-40, np.longdouble: 2.0**-56}[
        wide
    ]  # an eighth of the narrower ULP
    with mp.workdps(400):
        for got, order in [(ACTIVATIONS[name].value(x), 0), (ACTIVATIONS[name].slope(x), 1)]:
            for point, value in zip(x.astype(float), got, strict=True):
                exact = mp.diff(SMOOTH[name], mp.mpf(point), order)
                sensitivity = 1 + point**2 * name.startswith("gelu")
                assert abs(mp.fdiv(*value.as_integer_ratio()) / exact - 1) < tolerance * sensitivity


def assert_close(got, expected):
    np.testing.assert_allclose(got, np.asarray(expected, float), atol=1e-12)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation_twins(name):
    x, grad, reference = normal(500, float), normal(500, float, 1), ACTIVATIONS[name]
    y = getattr(twins, name)(x, np.empty(500))
    assert_close(y, reference.value(x))
    point = y if name in twins.FROM_Y else x
    assert_close(twins.backward(name, grad, point, np.empty(500)), grad * reference.slope(x))
    assert_close(getattr(twins, name)(x, x), y)


@pytest.mark.parametrize("activation", GATED_UNITS.values())
def test_gated_twins(activation):
    grad, gate, value, *out = (normal(500, float, seed) for seed in range(5))
    opening, slope = ACTIVATIONS[activation].value(gate), ACTIVATIONS[activation].slope(gate)
    assert_close(twins.gated(activation, gate, value, out[0]), opening * value)
    both = twins.gated_backward(activation, grad, gate, value, out)
    assert_close(both, [grad * value * slope, grad * opening])


def test_row_twins(quiet_oracle):
    x, grad, out = (normal((20, 9), float, seed) for seed in range(3))
    oracle, labels, weight = rows.Rows(x, 1), np.arange(20) % 9, np.linspace(0, 1, 9)
    p, log_p = oracle.p.astype(float), oracle.log_p.astype(float)
    assert_close(twins.softmax(x, 1, out), p)
    assert_close(twins.log_softmax(x, 1, out), log_p)
    assert_close(twins.logsumexp(x, 1), oracle.logsumexp()[0])
    assert_close(twins.softmax_backward(grad, p, 1, out), rows.softmax_backward(grad, p, 1)[0])
    expected = rows.log_softmax_backward(grad, log_p, 1)[0]
    assert_close(twins.log_softmax_backward(grad, log_p, 1, out), expected)
    assert_close(twins.logsumexp_backward(grad[:, 0], x, 1, out), grad[:, :1] * p)
    assert_close(twins.prelu(x, weight, out), np.where(x > 0, x, weight * x))
    grad_x, grad_weight = twins.prelu_backward(grad, x, weight, out)
    assert_close(grad_x, np.where(x > 0, grad, weight * grad))
    assert_close(grad_weight, (np.minimum(x, 0) * grad).sum(0))
    for name, target in [("cross_entropy", labels), ("binary_cross_entropy", p)]:
        for got, (exact, _) in zip(
            getattr(twins, name)(x, target, out), getattr(rows, name)(x, target), strict=True
        ):
            assert_close(got, exact)
