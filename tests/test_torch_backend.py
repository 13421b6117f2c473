"""enable() and its companions, and whole models with and without it."""

import copy
import io
import math
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastact as fa
from fastact._threads import team
from helpers import ROOT, python, run_script
from torch_helpers import (
    F,
    assert_same_both_ways,
    ft,
    nn,
    reaching,
    tensor,
    torch,
    with_gradient,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

REACHED = ["gelu", "elu", "softplus", "log_sigmoid_forward", "mish", "silu", "tanh", "_softmax"]


@pytest.fixture(autouse=True)
def disabled_afterwards():
    yield
    ft.disable()


def is_enabled(*_):
    """PyTorch gives NaN here."""
    return torch.full((2,), -math.inf).softmax(0).tolist() == [0, 0]


def network():
    torch.manual_seed(0)
    return nn.Sequential(
        *(nn.Linear(6, 16), nn.GELU("tanh"), nn.ELU(0.5), nn.GLU(), nn.Linear(8, 8)),
        *(nn.Softplus(2), nn.LogSigmoid(), nn.Mish(), nn.SiLU(inplace=True), nn.Tanh()),
        *(nn.Linear(8, 8), nn.ReLU6(True), nn.Dropout(0.0, True), nn.Softmax(1), nn.LogSoftmax(1)),
    )


X = tensor(5, 6)


def test_the_switch_may_be_repeated_and_nested():
    assert not is_enabled()
    ft.enable()
    ft.enable()
    with ft.always_fastact():
        assert is_enabled()
    assert is_enabled()
    with ft.always_fastact():
        ft.disable()
        with ft.always_fastact():
            pass
        assert is_enabled()
    assert not is_enabled()
    with pytest.raises(ZeroDivisionError), ft.always_fastact():
        raise ZeroDivisionError
    ft.disable()
    assert not is_enabled()


def test_calls_are_counted_only_if_fastact_takes_them():
    ft.enable()
    F.silu(F.silu(X), inplace=True), torch.tanh(X, out=X.clone()), X.long().tanh(), X.relu()
    assert ft.call_counts() == {"silu": 2, "tanh": 1}
    ft.disable()
    assert not ft.call_counts()


def test_a_fresh_process_is_silent_and_needs_neither_ml_dtypes_nor_the_compiler():
    script = """if True:
        import sys
        sys.modules["ml_dtypes"] = None
        import torch, fastact.torch as ft
        ft.enable()
        x = torch.full((9,), 20, dtype=torch.bfloat16)
        assert ft.mish(x).tolist() == [20] * 9 and ft.call_counts() == {"mish": 1}
        assert ft.swiglu(gate=x, value=x).tolist() == [400] * 9
        assert "torch._dynamo" not in sys.modules
    """
    done = python("-W", "error", "-c", script)
    assert done.stdout + done.stderr == ""


def test_an_old_pytorch_is_refused_by_its_version(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1"))
    with pytest.raises(RuntimeError, match=r"needs PyTorch 2\.10 or later, but this is 2\.9\.1"):
        ft.enable()
    assert not is_enabled()


def test_other_names_are_those_of_functional():
    assert (ft.linear, ft.gelu, ft.cross_entropy) == (F.linear, F.gelu, F.cross_entropy)
    with pytest.raises(AttributeError, match="no_such_name"):
        _ = ft.no_such_name


def test_other_devices_and_layouts_stay_with_pytorch():
    nested = torch.nested.nested_tensor([X, X[:2]], layout=torch.jagged)
    with ft.always_fastact():
        assert F.mish(X.to("meta")).is_meta
        torch.testing.assert_close(X.to_sparse().tanh().to_dense(), X.tanh())
        torch.testing.assert_close(F.gelu(nested).unbind()[1], F.gelu(X[:2]))


def test_subclasses_and_modes():
    class Tagged(torch.Tensor):
        pass

    with reaching("mish", "log_sigmoid_forward"):
        assert type(F.mish(X.as_subclass(Tagged))) is Tagged
        with torch.device("meta"):
            assert F.logsigmoid(X).is_cpu
        with torch.inference_mode():
            assert F.logsigmoid(X[:3]).is_inference()
        assert not F.logsigmoid(X[:3].clone().requires_grad_()).is_inference()


def test_training_takes_the_same_steps():
    def train():
        model = network()
        optimizer = torch.optim.SGD(model.parameters(), 0.5, 0.9)
        for _ in range(5):
            optimizer.zero_grad()
            logits = model[:11](X)
            loss = F.cross_entropy(logits, torch.arange(5), label_smoothing=0.1)
            logits /= 2  # PyTorch's loss does not need them again
            loss.backward()
            optimizer.step()
        return model.state_dict()

    assert_same_both_ways(train, "_log_softmax", "gelu_backward", "log_sigmoid_backward")


def test_attention_with_dropout_and_a_row_that_is_all_masked():
    def attend(x):
        torch.manual_seed(0)
        keep = torch.ones(5, 5, dtype=torch.bool).tril(-1)
        return F.scaled_dot_product_attention(x, x, x, keep, dropout_p=0.1)

    assert_same_both_ways(lambda: with_gradient(attend, X[None, None] / 2), "_safe_softmax")


def test_channels_last():
    model = nn.Sequential(nn.Conv2d(3, 4, 1), nn.SiLU(True), nn.AdaptiveAvgPool2d(1), nn.Mish())
    x = tensor(2, 3, 4, 5).to(memory_format=torch.channels_last)

    def run():
        flat = [each.view(2, -1) for each in (x.softmax(1), x.log_softmax(1), F.logsigmoid(x))]
        return with_gradient(model, x), F.gelu(x), flat

    assert_same_both_ways(run, "silu", "silu_backward", "mish", "gelu", "_softmax")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_autocast(dtype):
    def run():
        with torch.autocast("cpu", dtype):
            logits = network()[:11](X)
            return logits, F.cross_entropy(logits, torch.arange(5)), with_gradient(network(), X)

    tolerance = 2 * torch.finfo(dtype).eps
    assert_same_both_ways(run, *REACHED, rtol=tolerance, atol=tolerance)


def test_a_scaled_float16_loss_keeps_small_gradients():
    def gradient(x):
        losses = F.cross_entropy(x, torch.zeros(64, dtype=torch.int64), reduction="none")
        return torch.autograd.grad(losses.sum() * 4096, x)[0]

    x = (2 * tensor(64, 50, dtype=torch.float16)).requires_grad_()
    expected = gradient(x)
    with reaching("_log_softmax"):
        torch.testing.assert_close(gradient(x), expected, rtol=2e-2, atol=1e-6)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(reentrant):
    def run():
        x = X.clone().requires_grad_()
        torch.utils.checkpoint.checkpoint(network(), x, use_reentrant=reentrant)[
            :, 0
        ].sum().backward()
        return x.grad

    assert_same_both_ways(run, *REACHED)


def test_torchscript():
    for convert in torch.jit.script, lambda model: torch.jit.trace(model, -X):
        assert_same_both_ways(lambda: with_gradient(convert(network()), X), *REACHED)  # noqa: B023


def test_torchscript_takes_the_module_for_functional():
    def function(x):
        return ft.log_softmax(ft.softmax(ft.rms_norm(ft.gelu(x), [6]), 1), dim=0)

    torch.testing.assert_close(torch.jit.script(function)(X), function(X))


def test_exported_and_compiled_graphs():
    exported = torch.export.export(ft.swap_activations(network()), (-X,)).module()
    ft.disable()
    assert_same_both_ways(lambda: exported(X), *REACHED)
    compiled = torch.compile(network(), backend="aot_eager", fullgraph=True)
    assert_same_both_ways(lambda: with_gradient(compiled, X), *REACHED)


def test_a_traced_backward_pass_has_no_constants():
    from torch.fx.experimental.proxy_tensor import make_fx

    def gradient(x):
        return torch.autograd.grad(F.mish(F.logsigmoid(x)).sum(), x)[0]

    x = X.clone().requires_grad_()
    with ft.always_fastact():
        graph = make_fx(gradient)(-x)
    torch.testing.assert_close(graph(x), gradient(x))


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_compiler_does_not_trace_into_fastact_at_a_graph_break():
    scripted, graphs = torch.jit.script(nn.Mish()), []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    with reaching("mish"):
        got = torch.compile(lambda x: scripted(x), backend=backend)(X)
    torch.testing.assert_close(got, F.mish(X))
    assert not graphs


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_fusion_and_quantisation():
    from torch.ao import quantization

    def run():
        torch.manual_seed(0)
        layers = nn.Linear(6, 8), nn.ReLU(), nn.ELU(), nn.Sigmoid(), quantization.DeQuantStub()
        model = nn.Sequential(quantization.QuantStub(), *layers, nn.Mish()).eval()
        model = quantization.fuse_modules(model, ["1", "2"])
        model.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
        observed = quantization.prepare(model)
        observed(X)
        return quantization.convert(observed)(X)

    assert_same_both_ways(run, "elu", "sigmoid", "mish")


def test_python_threads_share_the_backend():
    model, x = network(), tensor(3000, 6)
    with ft.always_fastact(), ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_enabled, range(8)))
        expected = with_gradient(model, x)
        for got in pool.map(lambda _: with_gradient(model, x), range(8)):
            torch.testing.assert_close(got, expected)
        assert ft.call_counts()["mish_backward"] == 9


@pytest.mark.skipif("fork" not in torch.multiprocessing.get_all_start_methods(), reason="no fork")
def test_forked_data_loader_workers_inherit_it():
    script = """
        import torch, fastact.torch as ft
        ft.enable()
        x = torch.randn(4, 500_000)
        expected = ft.mish(x)
        loader = torch.utils.data.DataLoader(
            x, None, num_workers=2, multiprocessing_context="fork", timeout=60,
            collate_fn=lambda row: (ft.mish(row), ft.call_counts()["mish"]),
        )
        rows, counts = zip(*loader)
        print(torch.equal(torch.stack(rows), expected), *counts)
    """
    assert run_script(script) == "True 2 2 3 3"


def test_a_model_that_was_swapped_and_saved_by_the_first_release():
    saved = torch.load(ROOT / "tests" / "data" / "swapped_by_0.1.0.pt", weights_only=False)
    x = saved["input"]
    for layer, expected in zip(saved["model"], saved["outputs"], strict=True):
        assert type(layer) is getattr(nn, type(layer).__name__)
        torch.testing.assert_close(x := layer(x), expected)
    assert saved["model"].functions == [
        *(F.gelu, F.mish, F.logsigmoid, F.prelu, F.softplus, F.glu, ft.softmax, ft.log_softmax),
        *(ft.logsumexp, F.cross_entropy, F.binary_cross_entropy_with_logits, ft.swiglu),
    ]


def test_swap_activations_enables_and_leaves_plain_modules_alone():
    model = network()
    assert ft.swap_activations(model) is model
    assert is_enabled()
    file = io.BytesIO()
    torch.save(model, file)
    assert b"fastact" not in file.getvalue()


def test_swap_activations_replaces_spelt_out_modules():
    activations = pytest.importorskip("transformers.activations")
    bloom = pytest.importorskip("transformers.models.bloom.modeling_bloom")

    class Own(activations.NewGELUActivation):
        pass

    names = "gelu_new gelu_fast gelu_accurate gelu_python gelu_python_tanh gelu gelu_pytorch_tanh"
    modules = nn.ModuleList([*(activations.ACT2FN[name] for name in names.split())])
    modules.extend(
        [bloom.BloomGelu(), activations.ACT2FN["quick_gelu"], activations.ACT2FN["relu2"]]
    )
    swapped, own, hooked = copy.deepcopy(modules), Own(), []
    ft.swap_activations(nn.ModuleList([swapped, own]))
    assert type(own) is Own
    for before, after in zip(modules, pickle.loads(pickle.dumps(swapped)), strict=True):
        assert "transformers" not in type(after).__module__
        torch.testing.assert_close(torch.jit.script(after)(X), before(X))
        torch.testing.assert_close(with_gradient(after, X), with_gradient(before, X))
    modules[0].register_forward_hook(lambda *arguments: hooked.append(True))
    ft.swap_activations(modules)[0](X)
    assert hooked


def test_the_numpy_functions_refuse_a_tensor_that_requires_a_gradient():
    x = torch.tensor([-1.0, 2.0])
    np.testing.assert_array_equal(fa.relu(x), np.float32([0, 2]), strict=True)
    with pytest.raises(TypeError, match=r"requires a gradient: use fastact\.torch"):
        fa.relu(x.requires_grad_())


@pytest.mark.skipif("not config.getoption('download')", reason="needs --download: 350 MB")
def test_the_example_runs_distilgpt2_on_fastact():
    pytest.importorskip("transformers")
    # On a busy machine PyTorch's threads spend most of their time waiting for each other.
    printed = python(ROOT / "examples" / "hugging_face.py", timeout=300, OMP_NUM_THREADS="1").stdout
    plain, enabled, swapped = re.split(r"\n(?=\S)", printed)
    assert " 0 calls" in plain
    assert "tanh: 6" in enabled
    assert "gelu: 6" in swapped
    assert "gelu_backward: 6" in swapped
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)", printed)]
    assert losses == pytest.approx([losses[0]] * 3, rel=1e-4)
    assert losses[0] < 5  # a broken model would be near log(50,257) = 10.8
    assert max(map(float, re.findall(r"within (\S+)", printed))) < 1e-5


def test_a_call_uses_pytorchs_threads_and_keeps_to_its_limit():
    before, x = torch.get_num_threads(), tensor(2000, 1000)
    try:
        torch.set_num_threads(1)
        with reaching("mish"):
            launches = team.launches()
            alone = F.mish(x)
            assert team.launches() == launches
            torch.set_num_threads(2)
            if fa.get_num_threads() < 2:
                pytest.skip("needs two threads")
            for _ in range(5):
                assert torch.equal(F.mish(x), alone)
    finally:
        torch.set_num_threads(before)
    assert [pool for pool, count in team.launches().items() if count > launches[pool]] == ["torch"]
