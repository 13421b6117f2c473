"""The fused calls against the same thing spelt out in PyTorch's operations."""

import math
from functools import partial

import pytest

from torch_helpers import F, assert_rounded, every_dtype, ft, nn, tensor, torch, with_gradient

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

KEEP = torch.tensor([True, False, True, True])


def gated(name, activation):
    return lambda a, b: getattr(ft, name)(gate=a, value=b), lambda a, b: activation(a) * b


def normalised(name):
    """The entries that are left out are cut off, as -inf has no finite differences."""
    fused, own = getattr(ft, name), getattr(F, name)
    return (
        lambda a, b: fused(a, -1, temperature=2, bias=b[0], where=KEEP)[..., [0, 2, 3]],
        lambda a, b: own((a / 2 + b[0])[..., [0, 2, 3]], -1),
    )


# The operator's name, fastact's call, and PyTorch's. Each takes two tensors of shape (2, 3, 4).
CASES = {
    "swiglu": gated("swiglu", F.silu),
    "geglu": gated("geglu", F.gelu),
    "geglu_tanh": gated("geglu_tanh", partial(F.gelu, approximate="tanh")),
    "reglu": gated("reglu", F.relu),
    "quick_gelu": (
        lambda a, b: ft._modules.quick_gelu(a) + b,
        lambda a, b: a * torch.sigmoid(1.702 * a) + b,
    ),
    "relu_squared": (lambda a, b: ft._modules.relu_squared(a) + b, lambda a, b: a.relu() ** 2 + b),
    "softmax": normalised("softmax"),
    "log_softmax": normalised("log_softmax"),
    "rms_norm": (
        lambda a, b: ft.rms_norm(a, [4], b[0, 0], 0.5),
        lambda a, b: F.rms_norm(a, [4], b[0, 0], 0.5),
    ),
    "logsumexp": (
        lambda a, b: ft.logsumexp(a, [0, -1]) + ft.logsumexp(b, 1, True).sum(),
        lambda a, b: a.logsumexp([0, -1]) + b.logsumexp(1, True).sum(),
    ),
}
every_case = pytest.mark.parametrize("name", CASES)


def operands(dtype=torch.float64):
    return tensor(4, 3, 2, dtype=dtype).permute(2, 1, 0), tensor(2, 3, 4, seed=2, dtype=dtype)


class Everything(nn.Module):
    def __init__(self, side):
        super().__init__()
        self.side = side

    def forward(self, a, b):
        return sum(calls[self.side](a, b).square().mean() for calls in CASES.values())


@every_case
@every_dtype
def test_values_and_gradients(name, dtype):
    fused, own = CASES[name]
    with torch.autograd.profiler.profile() as profile:
        got = with_gradient(fused, *operands(dtype))
    assert_rounded(got, with_gradient(own, *operands()), dtype)
    called = {event.name for event in profile.function_events}
    assert {f"fastact::{name}", f"fastact::{name}_backward"} <= called
    in_formulas = {f"aten::{name}" for name in ("isneginf", "logsumexp", "silu", "gelu", "rsqrt")}
    assert not called & in_formulas


@every_case
def test_derivatives_of_every_kind(name):
    fused, _ = CASES[name]
    leaves = [x.requires_grad_() for x in operands()]
    options = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(fused, leaves, check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(fused, leaves, check_fwd_over_rev=True, **options)
    assert torch.autograd.gradgradcheck(lambda x: fused(x, x), leaves[0], fast_mode=True)


@every_case
def test_function_transforms(name):
    a, b = operands()

    def transformed(function):
        each = torch.vmap(function, (0, None))(torch.stack([a, -a]), b)
        return each, torch.func.jacfwd(function)(a, b), torch.func.hessian(function)(a, b)

    torch.testing.assert_close(*map(transformed, CASES[name]))


@every_case
def test_a_dual_gradient_keeps_its_tangent(name):
    fused, own = CASES[name]
    a, b = operands()
    y = fused(a.requires_grad_(), b)
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(y.detach(), tensor(*y.shape, seed=1).double())
        tangent = torch.autograd.forward_ad.unpack_dual(torch.autograd.grad(y, a, dual)[0]).tangent
    torch.testing.assert_close(tangent, with_gradient(own, a, b)[1])


def test_the_compiler_sees_the_operators():
    seen = set()

    def backend(graph, inputs):
        seen.update(str(node.target) for node in graph.graph.nodes)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    compiled = torch.compile(Everything(0), backend=backend, fullgraph=True)
    expected = with_gradient(Everything(1), *operands())
    torch.testing.assert_close(with_gradient(compiled, *operands()), expected)
    assert {f"fastact.{name}.default" for name in CASES} <= seen


def test_export_sees_the_operators_and_keeps_a_dimension_dynamic():
    a, b = operands()
    rows = {1: torch.export.Dim("rows")}
    program = torch.export.export(Everything(0), (a, b), dynamic_shapes=(rows, rows))
    assert {f"fastact.{name}.default" for name in CASES} <= {
        str(node.target) for node in program.graph.nodes
    }
    longer = tensor(2, 7, 4).double(), tensor(2, 7, 4, seed=3).double()
    torch.testing.assert_close(program.module()(*longer), Everything(1)(*longer))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_trace_runs_without_fastact():
    a, b = operands()
    traced = torch.jit.trace(Everything(0), (b, a))
    assert "fastact::" not in str(traced.inlined_graph)
    torch.testing.assert_close(traced(a, b), Everything(1)(a, b))


def test_the_operators_keep_their_promises_to_the_compiler():
    a, b = operands()
    ops = torch.ops.fastact
    for operator, arguments in {
        ops.swiglu: (a, b),
        ops.swiglu_backward: (b, a, b[:1].expand(2, 3, 4)),
        ops.quick_gelu: (a,),
        ops.quick_gelu_backward: (b, a),
        ops.softmax: (a, 1, 2.0, b, KEEP),
        ops.softmax_backward: (a, b, 1, 2.0),
        ops.rms_norm: (a, None, 2, 0.5),
        ops.rms_norm_backward: (b, a, b[0], 2, 0.5),
        ops.logsumexp: (a, [1]),
        ops.logsumexp_backward: (a, [1], b[:, :1]),
    }.items():
        checked = torch.library.opcheck(
            operator, arguments, test_utils=("test_schema", "test_faketensor")
        )
        assert set(checked.values()) == {"SUCCESS"}


@every_case
def test_empty_tensors_subclasses_and_other_devices(name):
    class Tagged(torch.Tensor):
        pass

    fused, own = CASES[name]
    a, b = operands()
    rows = 1 if name == "rms_norm" else 0  # its weight is a row of b
    torch.testing.assert_close(*(with_gradient(f, a[:, :0], b[:, :rows]) for f in (fused, own)))
    assert type(fused(a.as_subclass(Tagged), b)) is Tagged
    torch.testing.assert_close(fused(a.as_subclass(Tagged), b).as_subclass(torch.Tensor), own(a, b))
    if "softmax" not in name:  # whose mask is on the CPU
        assert fused(a.to("meta"), b.to("meta")).shape == own(a, b).shape


def test_gated_operands_broadcast_and_promote():
    a, b = operands()
    for value in b[0], b.float(), 2:
        torch.testing.assert_close(ft.swiglu(gate=a, value=value), F.silu(a) * value)
    assert ft.reglu(gate=torch.tensor([-1, 2]), value=torch.tensor([3, 4])).tolist() == [0, 8]


@pytest.mark.parametrize(
    "transform", [lambda function: function, torch.vmap], ids=["op", "formula"]
)
@pytest.mark.parametrize(("name", "masked"), [("softmax", 0), ("log_softmax", -math.inf)])
def test_masked_entries_and_rows(name, masked, transform):
    x = torch.tensor([[[math.nan, 1, 1], [1, 2, 3]]], requires_grad=True)
    keep = torch.tensor([[False, True, True], [False, False, False]])
    y = transform(partial(getattr(ft, name), dim=-1, where=keep))(x)
    half = 0.5 if name == "softmax" else math.log(0.5)
    torch.testing.assert_close(y[0], torch.tensor([[masked, half, half], [masked] * 3]))
    y.backward(torch.ones(2, 3).where(keep, math.inf)[None])
    torch.testing.assert_close(x.grad, torch.zeros(1, 2, 3))


def test_a_learnt_temperature_and_a_wider_bias():
    a, b = operands(torch.float32)
    temperature = torch.tensor(0.7)
    torch.testing.assert_close(
        with_gradient(lambda a, t: ft.softmax(a, 1, temperature=t), a, temperature),
        with_gradient(lambda a, t: F.softmax(a / t, 1), a, temperature),
    )
    for x, bias in (a.bfloat16(), b), (a, b.bfloat16()), (a.half(), b.double()):
        exact = F.softmax(a.double() + b.double(), 1)
        assert_rounded([ft.softmax(x, 1, bias=bias)], [exact], x.dtype)


def test_without_the_new_keywords_softmax_is_pytorchs():
    x = tensor(3, 4).requires_grad_()
    assert ft.softmax(x, 1).grad_fn.name() == "SoftmaxBackward0"
    assert ft.log_softmax(x, 1, dtype=torch.float64).dtype == torch.float64
    assert ft.log_softmax(x, 1, dtype=torch.float64, temperature=2).dtype == torch.float64


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"dim": None, "temperature": 2}, TypeError, "dim is required"),
        ({"dim": 2, "temperature": 2}, IndexError, "dim 2 is out of range"),
        ({"temperature": 0}, ValueError, "temperature must be finite and above 0"),
        ({"temperature": math.nan}, ValueError, "temperature must be finite and above 0"),
        ({"bias": KEEP}, TypeError, "pass a mask as where="),
        ({"where": KEEP.float()}, TypeError, "where must be boolean"),
        ({"where": KEEP[:3]}, ValueError, "where .* does not broadcast"),
        ({"bias": torch.zeros(2, 3, 4)}, ValueError, "bias .* does not broadcast"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        ft.softmax(tensor(3, 4), **{"dim": 1, **options})


@every_dtype
@pytest.mark.parametrize("shape", [(4,), (3, 4), (2, 3, 4)], ids=str)
def test_rms_norm_has_pytorchs_default_eps(shape, dtype):
    x = operands(dtype)[0] * (2**-27 if dtype == torch.float64 else 2**-12)
    got, expected = (
        with_gradient(partial(lib.rms_norm, normalized_shape=shape), x) for lib in (ft, F)
    )
    assert_rounded(got, [each.double() for each in expected], dtype)


@pytest.mark.filterwarnings("ignore:Mismatch dtype")
def test_rms_norm_with_a_wider_weight_or_a_wrong_shape():
    x, weight = tensor(3, 4, dtype=torch.bfloat16), tensor(4, seed=1)
    got, expected = (
        with_gradient(lambda x, weight, lib=lib: lib.rms_norm(x, [4], weight), x, weight)
        for lib in (ft, F)
    )
    torch.testing.assert_close(got, expected)
    for shape, wrong in ([3], None), ([4], weight[:1]), ([], None):
        with pytest.raises(RuntimeError, match="normalized_shape"):
            ft.rms_norm(x, shape, wrong)


def test_logsumexp_leaves_odd_calls_to_pytorch():
    assert ft.logsumexp(torch.tensor([0, 0]), 0) == pytest.approx(math.log(2))
    assert ft.logsumexp(torch.tensor(3.0), 0) == 3
    with pytest.raises(IndexError):
        ft.logsumexp(tensor(3), 1)
