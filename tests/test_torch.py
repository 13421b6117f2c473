"""fastact.torch against torch.nn.functional. This is also the comparison of values with PyTorch."""

import copy
import inspect
import io
import itertools

import numpy as np
import pytest

import fastact as fa
from helpers import run_script

torch = pytest.importorskip("torch")
ft = pytest.importorskip("fastact.torch")
F, nn = torch.nn.functional, torch.nn

IN_PLACE = ["relu", "relu6", "leaky_relu", "elu", "celu", "selu", "hardsigmoid", "hardtanh"]
IN_PLACE += ["silu", "mish", "hardswish"]
PLAIN = ["sigmoid", "logsigmoid", "tanh", "softsign", "softplus", "gelu", "glu"]
LABELS = torch.tensor([[0, 3, -100, 1, 2, 2], [1, 1, 0, 3, -100, 2], [2, 0, 0, 1, 3, 3]])


def tensor(*shape, seed=0, dtype=torch.float64):
    values = torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    return (2 * values).to(dtype)


def shares(like, *shape):
    return tensor(*shape or like.shape, seed=5).sigmoid().to(like.dtype)


def gated(name, own):
    def call(lib, x):
        gate, value = x.chunk(2, -1)
        return own(gate) * value if lib is F else getattr(ft, name)(gate=gate, value=value)

    return call


def named(name, *arguments, **options):
    return lambda lib, x: getattr(lib, name)(x, *arguments, **options)


def cross_entropy(soft, weighted, **options):
    return lambda lib, x: lib.cross_entropy(
        x, shares(x) if soft else LABELS, shares(x, 4) if weighted else None, **options
    )


def binary(weighted, **options):
    def call(lib, x):
        weights = {"weight": shares(x, 4, 1), "pos_weight": 3 * shares(x, 6)} if weighted else {}
        return lib.binary_cross_entropy_with_logits(x, shares(x), **weights, **options)

    return call


BOTH, REDUCTIONS = (False, True), ("mean", "sum", "none")
# Each takes the library and a tensor of shape (3, 4, 6).
CASES = {
    **{name: named(name) for name in IN_PLACE + PLAIN},
    "leaky_relu 0.3": named("leaky_relu", 0.3),
    "elu 2": named("elu", alpha=2),
    "celu 0.5": named("celu", 0.5, False),
    "softplus 0.5": named("softplus", beta=0.5),
    "hardtanh -2 0.5": named("hardtanh", -2, max_val=0.5),
    "gelu tanh": named("gelu", approximate="tanh"),
    "glu 1": named("glu", 1),
    "prelu": lambda lib, x: lib.prelu(x, x[0, :, 0]),
    "prelu shared": lambda lib, x: lib.prelu(x, x[0, 0, :1]),
    "swiglu": gated("swiglu", F.silu),
    "geglu": gated("geglu", F.gelu),
    "geglu_tanh": gated("geglu_tanh", lambda x: F.gelu(x, approximate="tanh")),
    "reglu": gated("reglu", F.relu),
    **{
        f"{name} {dim}": named(name, dim=dim)
        for name in ("softmax", "log_softmax")
        for dim in (0, -1)
    },
    "logsumexp": lambda lib, x: (torch if lib is F else ft).logsumexp(x, [0, 2]),
    "logsumexp kept": lambda lib, x: (torch if lib is F else ft).logsumexp(x, 1, keepdim=True),
    "cross_entropy of one row": lambda lib, x: lib.cross_entropy(x[0, 0], torch.tensor(2)),
    **{
        f"cross_entropy {soft} {weighted} {smoothing} {reduction}": cross_entropy(
            soft, weighted, label_smoothing=smoothing, reduction=reduction
        )
        for soft, weighted, smoothing, reduction in itertools.product(
            BOTH, BOTH, (0, 0.2), REDUCTIONS
        )
    },
    **{
        f"binary {weighted} {reduction}": binary(weighted, reduction=reduction)
        for weighted, reduction in itertools.product(BOTH, REDUCTIONS)
    },
}
every_case = pytest.mark.parametrize("case", CASES)


@pytest.fixture(autouse=True)
def small_tensors_too(request):
    if "by_default" in request.node.name:
        yield
    else:
        with ft.always_fastact():
            yield


def is_ours(result):
    return "Differentiable" in result.grad_fn.name()


def value_and_gradient(function, x):
    x = x.detach().requires_grad_()
    y = function(x)
    return y, torch.autograd.grad(y, x, tensor(*y.shape, seed=1, dtype=torch.bfloat16).to(y.dtype))[
        0
    ]


@every_case
@pytest.mark.parametrize(
    "dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16], ids=str
)
def test_values_and_gradients_are_pytorchs(case, dtype):
    x = tensor(6, 4, 3, dtype=dtype).permute(2, 1, 0)
    ours = value_and_gradient(lambda x: CASES[case](ft, x), x)
    assert is_ours(ours[0])
    # PyTorch's float64 hardsigmoid gradient has a float32 1/6.
    tolerance = 1e-7 if case == "hardsigmoid" and dtype == torch.float64 else 0
    tolerance = max(tolerance, torch.finfo(dtype).eps * (4 if x.itemsize == 2 else 32))
    for got, expected in zip(
        ours, value_and_gradient(lambda x: CASES[case](F, x), x.double()), strict=True
    ):
        assert got.dtype == dtype
        size = float(expected.detach().abs().max())
        torch.testing.assert_close(got.double(), expected, rtol=tolerance, atol=tolerance * size)
    with torch.no_grad():
        assert torch.equal(CASES[case](ft, x), ours[0])


@every_case
def test_gradcheck_to_the_second_derivative(case):
    x = tensor(3, 4, 6).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: CASES[case](ft, x), x, check_batched_grad=True)
    if case != "hardsigmoid":  # PyTorch has no second derivative of it, and says so
        assert torch.autograd.gradgradcheck(lambda x: CASES[case](ft, x), x, fast_mode=True)


def test_a_second_derivative_is_never_silently_zero():
    x = tensor(5).requires_grad_()
    results = []
    for lib in (ft, F):
        (slope,) = torch.autograd.grad(lib.mish(x).sum() + (x**2).sum(), x, create_graph=True)
        results.append(torch.autograd.grad(slope.sum(), x))
    torch.testing.assert_close(*results)
    with pytest.raises(RuntimeError, match="inplace=False"):
        torch.autograd.grad(ft.elu(x * 1, inplace=True).sum(), x, create_graph=True)
    assert torch.autograd.gradgradcheck(lambda x: ft.swiglu(gate=x, value=x), x)


def test_corners_are_pytorchs():
    x = torch.tensor([-3.0, -1, 0, 1, 3, 6])
    for name in IN_PLACE:
        ours, theirs = (value_and_gradient(getattr(lib, name), x) for lib in (ft, F))
        torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("name", [*IN_PLACE, "softmax", "log_softmax", "cross_entropy", "glu"])
def test_signatures_are_pytorchs(name):
    ours, theirs = (inspect.signature(getattr(lib, name)).parameters.values() for lib in (ft, F))
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.parametrize("name", IN_PLACE)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_in_place(name, dtype):
    function, x = getattr(ft, name), tensor(50, dtype=dtype)

    def overwrite(x):
        hidden = x * 1
        assert function(hidden, inplace=True) is hidden
        return hidden

    tolerance = {"atol": 8 * torch.finfo(dtype).eps, "rtol": 0}
    torch.testing.assert_close(
        value_and_gradient(overwrite, x), value_and_gradient(function, x), **tolerance
    )

    weight = torch.ones_like(x, requires_grad=True)
    for needed in (x.clone(), x * weight):
        product = (needed * weight).sum()
        function(needed, inplace=True)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            product.backward()

    leaf = x.clone().requires_grad_()
    for target in (leaf, leaf[:9]):
        with pytest.raises(RuntimeError, match="leaf"):
            function(target, inplace=True)
    assert torch.equal(leaf, x)


def test_in_place_with_a_slope_that_loses_the_sign():
    ours = value_and_gradient(lambda x: ft.leaky_relu(x * 1, -0.5, True), tensor(9))
    torch.testing.assert_close(ours, value_and_gradient(lambda x: F.leaky_relu(x, -0.5), tensor(9)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_result_may_be_overwritten_where_pytorch_allows_it(dtype):
    x = tensor(9, dtype=dtype).requires_grad_()
    ft.gelu(x).mul_(2).sum().backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        ft.tanh(x).mul_(2).sum().backward()


def test_tensors_are_not_copied():
    from fastact.torch._autograd import as_array, as_tensor

    for dtype in (torch.float64, torch.float32, torch.float16, torch.bfloat16):
        x = tensor(4, 6, dtype=dtype).requires_grad_()[1:, ::2]
        array = as_array(x)
        assert array.ctypes.data == x.data_ptr() == as_tensor(array, dtype).data_ptr()


def test_a_scaled_float16_loss_keeps_small_gradients():
    x = tensor(4096, 50, dtype=torch.float16).requires_grad_()
    labels = torch.zeros(4096, dtype=torch.int64)
    (got,) = torch.autograd.grad(ft.cross_entropy(x, labels) * 4096, x)
    (expected,) = torch.autograd.grad(F.cross_entropy(x.double(), labels) * 4096, x)
    torch.testing.assert_close(got, expected, rtol=2e-3, atol=1e-7)


def test_what_fastact_cannot_serve_goes_to_pytorch():
    x = tensor(3, 4).requires_grad_()
    assert ft.mish(torch.empty(3, device="meta")).is_meta
    assert ft.relu(torch.tensor([-1, 2])).tolist() == [0, 2]
    assert ft.relu(x.detach().to_sparse()).is_sparse
    assert ft.softmax(x, 1, dtype=torch.float32).dtype == torch.float32
    assert ft.linear is F.linear
    for result in [
        ft.softplus(x, threshold=1),
        ft.swiglu(gate=x, value=x[0]),
        ft.binary_cross_entropy_with_logits(x, x.sigmoid()),
        ft.binary_cross_entropy_with_logits(x, x.detach()),
    ]:
        assert not is_ours(result)
    with pytest.raises(IndexError):
        ft.cross_entropy(x, torch.tensor([0, 1, 4]))
    with pytest.raises(TypeError):
        ft.relu(x, slope=1)

    expected = torch.func.vmap(torch.func.grad(F.mish))(x[0])
    torch.testing.assert_close(torch.func.vmap(torch.func.grad(ft.mish))(x[0]), expected)
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x[0].detach(), torch.ones_like(x[0]))
        torch.testing.assert_close(
            torch.autograd.forward_ad.unpack_dual(ft.mish(dual)).tangent, expected
        )


def test_by_default_only_large_tensors_are_served():
    assert not is_ours(ft.mish(torch.ones(100, requires_grad=True)))
    assert is_ours(ft.mish(torch.ones(100_000, requires_grad=True)))


def network():
    torch.manual_seed(0)
    shared = nn.GELU("tanh")
    return nn.Sequential(
        *(nn.Linear(6, 16), shared, nn.Sequential(nn.PReLU(16), nn.ELU(0.5), shared), nn.GLU()),
        *(nn.Linear(8, 8), nn.ReLU6(True), nn.Softplus(2), nn.LeakyReLU(0.2), nn.LogSigmoid()),
        *(nn.Mish(), nn.SiLU(), nn.Tanh(), nn.Softmax(1), nn.Softshrink(0.01), nn.LogSoftmax(1)),
    )


def test_swap_activations():
    model, x = network(), tensor(5, 6, dtype=torch.float32)
    swapped = ft.swap_activations(copy.deepcopy(model))
    kept = {type(m) for m in swapped.modules() if type(m).__module__.startswith("torch")}
    assert kept == {nn.Sequential, nn.Linear, nn.Softshrink}
    assert isinstance(swapped[1], nn.GELU)
    assert list(swapped.state_dict()) == list(model.state_dict())
    assert is_ours(swapped(x))
    torch.testing.assert_close(value_and_gradient(swapped, x), value_and_gradient(model, x))

    file = io.BytesIO()
    torch.save(swapped, file)
    file.seek(0)
    assert torch.equal(torch.load(file, weights_only=False)(x), swapped(x))
    with torch.inference_mode():
        torch.testing.assert_close(swapped(x), model(x))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_compiled_and_traced_models():
    model, x = network(), tensor(5, 6, dtype=torch.float32)
    swapped = ft.swap_activations(copy.deepcopy(model))
    compiled = torch.compile(swapped, fullgraph=True)
    torch.testing.assert_close(value_and_gradient(compiled, x), value_and_gradient(model, x))
    torch.testing.assert_close(torch.jit.trace(swapped, x)(-x), model(-x))

    def losses(lib, x):
        return sum(
            CASES[case](lib, x).sum() for case in CASES if "0.2 mean" in case or "glu" in case
        )

    x = tensor(3, 4, 6)
    compiled = torch.compile(lambda x: losses(ft, x), backend="aot_eager")
    torch.testing.assert_close(compiled(x), losses(F, x))


def test_bfloat16_needs_no_ml_dtypes():
    script = """
        import sys
        sys.modules["ml_dtypes"] = None
        import torch, fastact.torch as ft
        print(ft.mish(torch.full((100_000,), 20, dtype=torch.bfloat16)).unique().tolist())
    """
    assert run_script(script) == "[20.0]"


def test_the_numpy_functions_refuse_a_tensor_that_requires_a_gradient():
    x = torch.tensor([-1.0, 2.0])
    np.testing.assert_array_equal(fa.relu(x), np.float32([0, 2]), strict=True)
    with pytest.raises(TypeError, match=r"requires a gradient: use fastact\.torch"):
        fa.relu(x.requires_grad_())
