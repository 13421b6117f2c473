"""Changing an import from scipy.special to fastact.special changes no result."""

import doctest
import inspect

import numpy as np
import pytest

from fastact import special
from helpers import WIDE, as_tuple, normal

scipy_special = pytest.importorskip("scipy.special")


def check(name, *arguments, **options):
    got, expected = (
        as_tuple(getattr(each, name)(*arguments, **options)) for each in (special, scipy_special)
    )
    for a, b in zip(got, expected, strict=True):
        assert (type(a), a.dtype, a.shape) == (type(b), b.dtype, b.shape)
        np.testing.assert_allclose(a, b, rtol=2e-5, atol=1e-6)


@pytest.mark.parametrize("name", special.__all__)
def test_the_defaults_are_scipys(name):
    for x in (*(normal((4, 5), dtype) for dtype in WIDE), [[1, 2], [3, 5]], 0.5):
        check(name, x)
    (example,) = doctest.DocTestFinder().find(getattr(special, name), globs=dict(vars(special)))
    assert doctest.DocTestRunner().run(example) == (0, 1)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp"])
def test_the_arguments_are_scipys(name):
    ours, theirs = (inspect.signature(getattr(each, name)) for each in (special, scipy_special))
    assert [(p.name, p.kind, p.default) for p in ours.parameters.values()] == [
        (p.name, p.kind, p.default) for p in theirs.parameters.values()
    ]
    for axis in (0, -1, (0, 2)):
        check(name, normal((3, 4, 5)), axis)


@pytest.mark.parametrize("name", ["expit", "log_expit", "softplus"])
def test_out_is_written(name):
    x, out = normal(5), np.empty(5, np.float32)
    assert getattr(special, name)(x, out=out) is out
    np.testing.assert_allclose(out, getattr(scipy_special, name)(x), rtol=1e-5)


@pytest.mark.parametrize("b", [2.0, -1, [1, -2, 0], normal((4, 1), np.float64), normal((2, 4, 3))])
def test_weights_broadcast_and_promote(b):
    for a in (normal((4, 3)), normal(3, np.float64), [1, 2, 3]):
        check("logsumexp", a, -1, b, True, True)
        check("logsumexp", a, b=b)
