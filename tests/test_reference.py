"""The oracle against mpmath."""

import mpmath as mp
import numpy as np
import pytest

from helpers import NO_ORACLE
from reference.activations import ACTIVATIONS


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
    "tanhshrink": lambda x: x - mp.tanh(x),
    "squareplus": lambda x: (x + mp.sqrt(x * x + 4)) / 2,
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
