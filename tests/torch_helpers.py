"""What the tests of fastact.torch share. Importing it skips a test file if there is no PyTorch."""

import contextlib
import importlib

import pytest

torch = pytest.importorskip("torch")
ft = importlib.import_module("fastact.torch")
F, nn, aten = torch.nn.functional, torch.nn, torch.ops.aten

DTYPES = [torch.float64, torch.float32, torch.float16, torch.bfloat16]
every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def tensor(*shape, seed=0, dtype=torch.float32):
    """Every dtype holds these values exactly."""
    values = torch.randn(shape, generator=torch.Generator().manual_seed(seed))
    return (2 * values).bfloat16().half().to(dtype)


def with_gradient(function, *inputs):
    leaves = [x.detach().requires_grad_() for x in inputs]
    y = function(*leaves)
    return y.detach(), *torch.autograd.grad(y, leaves, tensor(*y.shape, seed=1, dtype=y.dtype))


def assert_rounded(got, exact, dtype):
    """Within a few roundings of the largest of the exact values."""
    for ours, theirs in zip(got, exact, strict=True):
        tolerance = torch.finfo(dtype).eps * (2 if dtype.itemsize == 2 else 16)
        size = float(theirs.nan_to_num(0, 0, 0).abs().max())
        assert ours.dtype == dtype
        torch.testing.assert_close(ours.double(), theirs, rtol=tolerance, atol=tolerance * size)


@contextlib.contextmanager
def reaching(*operators):
    """A block on fastact, in which these operators must get there."""
    with ft.always_fastact():
        before = ft.call_counts()
        yield
        assert {*operators} <= (ft.call_counts() - before).keys()


def assert_same_both_ways(run, *operators, **tolerances):
    expected = run()
    with reaching(*operators):
        got = run()
    torch.testing.assert_close(got, expected, check_stride=True, **tolerances)
