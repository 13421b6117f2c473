import importlib.util
import math
import re

import pytest

from helpers import ROOT, plain_malloc, python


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
