import importlib.util
import math
import re

import pytest

from helpers import ROOT, plain_malloc, python, run_script


def run(name, *arguments, needs):
    if not importlib.util.find_spec(needs):
        pytest.skip(f"needs {needs}")
    return python(ROOT / "examples" / f"{name}.py", *arguments, timeout=300).stdout


def numbers(pattern, text):
    return [float(number) for number in re.findall(pattern, text)]


@pytest.mark.parametrize(
    ("activation", "floor"), [("relu", 96), ("elu", 96), ("gelu_tanh", 96), ("sigmoid", 90)]
)
def test_the_classifier_learns_as_it_does_on_numpy(activation, floor):
    printed = run("train_mlp", "--activation", activation, needs="sklearn")
    ours, numpys = numbers(r"([\d.]+)% of held-out", printed)
    assert ours >= floor
    assert ours == pytest.approx(numpys, abs=1)


def test_sigmoid_gradients_vanish_and_relu_units_die(tmp_path):
    printed = run("gradient_flow", tmp_path / "flow.png", needs="matplotlib")
    rows = {name: row for name, *row in map(str.split, printed.replace("%", "").splitlines()[1:-1])}
    kept, _, zeros, dead = ({name: float(rows[name][k]) for name in rows} for k in range(4))
    assert kept["sigmoid"] < 0.3**19 < 0.1 < kept["relu"]
    assert 45 < zeros["relu"] < 55
    assert dead["relu"] > dead["leaky_relu"] == dead["elu"] == 0
    assert (tmp_path / "flow.png").stat().st_size > 0


def test_the_mixture_has_the_likelihood_that_scikit_learn_finds():
    ours, *others = numbers(r"log-likelihood (\S+)", run("gaussian_mixture", needs="sklearn"))
    assert others == pytest.approx([ours, ours], rel=1e-9)


def test_the_conditional_logit_has_the_fit_that_scipy_alone_finds():
    printed = run("conditional_logit", needs="sklearn")
    ours, scipys = numbers(r"log-likelihood (\S+)", printed)
    assert ours == pytest.approx(scipys, abs=1e-6)
    assert ours > numbers(r"by chance (\S+)", printed)[0] + 20
    odds, low, high = numbers(r"[\d.]+", re.search(r"^bmi.*", printed, re.MULTILINE)[0])
    assert 1 < low < odds < high


@plain_malloc
def test_a_cluster_handles_an_array_larger_than_its_memory():
    printed = run("dask_cluster", needs="distributed")
    size, workers, limit, low, high, total, loss, gradient = numbers(r"\d[\d.]*", printed)
    assert size > 1.5 * workers * limit
    assert [low, high] == pytest.approx([1, 1], abs=1e-5)
    assert total == pytest.approx(math.log(20_000**2 * (math.e - 1)), abs=1e-3)
    assert loss == pytest.approx(math.log(20_000 * (math.e - 1)) - 0.5, abs=0.02)
    assert gradient == pytest.approx(2, abs=1e-3)  # 1 - p at the target, and as much elsewhere


@pytest.mark.skipif("not config.getoption('download')", reason="needs --download: 350 MB")
def test_gpt2_has_the_perplexity_that_it_has_on_numpy():
    ours, numpys = numbers(r"perplexity (\S+)", run("gpt2", needs="tokenizers"))
    assert ours == pytest.approx(numpys, rel=1e-4)
    assert ours < 60  # a broken model would be near its 50,257 tokens


every_model = pytest.mark.parametrize("model", ["transformer", "lstm", "gru"])


def run_char_model(model, *options):
    small = ["--width", 32, "--length", 16, "--batch", 16, "--rate", 0.02]
    script = ROOT / "examples" / "char_model"
    return python(script, "--model", model, *small, *options, OMP_NUM_THREADS="1").stdout


@every_model
def test_a_character_model_learns_as_it_does_on_numpy(model):
    ours, numpys = numbers(r"final loss ([\d.]+)", run_char_model(model, "--steps", 120))
    assert ours < 2.8  # the letters' frequencies alone give 3.1
    assert ours == pytest.approx(numpys, abs=0.05)  # their masks differ


@every_model
def test_a_character_model_has_the_gradients_of_its_loss(model):
    """Those of fastact and of its twin, against finite differences along a random direction."""
    script = f"""
        import sys
        from itertools import count
        from types import SimpleNamespace
        import numpy as np
        sys.path.insert(0, {str(ROOT / "examples" / "char_model")!r})
        import parts, recurrent, transformer, with_fastact, with_numpy

        for layers in (with_fastact, with_numpy):
            rng = np.random.default_rng(0)
            parameters, text = parts.Parameters(rng), rng.integers(7, size=(3, 6))
            options = SimpleNamespace(batch=3, length=5, width=8, dropout=0.2)
            kind = (vars(recurrent) | vars(transformer))[{model.title()!r}]
            model = kind(layers, parameters, 7, options)

            def loss():
                with_fastact.SEEDS, with_numpy.BITS = count(), np.random.SFC64(0)
                return model.learn(text[:, :-1], text[:, 1:])

            for value, grad, *_ in parameters:
                nudge = rng.normal(0, 2e-3, value.shape)
                loss()
                expected = np.vdot(grad, nudge)
                value += nudge
                above = loss()
                value -= 2 * nudge
                print(expected, (above - loss()) / 2)
    """
    expected, found = zip(*map(str.split, run_script(script).splitlines()), strict=True)
    assert [*map(float, found)] == pytest.approx([*map(float, expected)], rel=0.01, abs=5e-7)
