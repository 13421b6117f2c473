"""Time PyTorch with and without fastact.torch.enable(), and print Markdown tables.

    python bench/torch_backend.py [operators] [dtypes] [fused] [models] [distilgpt2] [--threads N]

A ratio is PyTorch's time over fastact's. The two take turns. The best turn of each counts, or
the median one for the small models, which get many turns.
"""

import argparse
import contextlib
import copy
import importlib.util
import math
import os
import statistics
import time
from functools import partial

os.environ["THP_MEM_ALLOC_ENABLE"] = "1"  # read when PyTorch first allocates

import torch
import torch.nn.functional as F
from torch import nn

import fastact.torch as ft
from fastact.torch._log_sigmoid import placeholder
from fastact.torch._modules import QuickGELU, ReLUSquared

aten = torch.ops.aten
SHAPES = {
    "64": (4, 16),
    "16K": (32, 512),
    "64K": (128, 512),
    "256K": (256, 1024),
    "4M": (2048, 2048),
}


@contextlib.contextmanager
def on_fastact():
    with ft.always_fastact():
        yield
        placeholder.cache_clear()  # so that no kernel stays behind to slow PyTorch's side


def back_to_back(call, budget=0.002):
    call()
    start = time.perf_counter()
    call()
    number = max(1, int(budget / 3 / (time.perf_counter() - start)))

    def batch():
        start = time.perf_counter()
        for _ in range(number):
            call()
        return (time.perf_counter() - start) / number

    return min(batch() for _ in range(3))


def between_products(call, product):
    def once():
        product()
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(9))


def take_turns(timers, turns, ours=None, pick=min):
    """The times of PyTorch and of fastact, for each key. `ours` are fastact's own timers."""
    times = {key: ([], []) for key in timers}
    sides = [(contextlib.nullcontext, timers), (on_fastact, ours or timers)]
    for _ in range(turns):
        for side, (mode, its_timers) in enumerate(sides):
            with mode():
                for key, timer in its_timers.items():
                    times[key][side].append(timer())
    return {key: tuple(map(pick, both)) for key, both in times.items()}


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print()


def operator_calls(x):
    grad = torch.randn_like(x)
    buffer = (-x.abs()).exp()
    calls = {
        "gelu": partial(F.gelu, x),
        "gelu_backward": partial(aten.gelu_backward.default, grad, x),
        "gelu, tanh": partial(F.gelu, x, approximate="tanh"),
        "gelu_backward, tanh": partial(aten.gelu_backward.default, grad, x, approximate="tanh"),
        "silu": partial(F.silu, x),
        "silu_backward": partial(aten.silu_backward.default, grad, x),
        "mish": partial(F.mish, x),
        "mish_backward": partial(aten.mish_backward.default, grad, x),
        "elu": partial(F.elu, x),
        "elu_backward": partial(aten.elu_backward.default, grad, 1, 1, 1, False, x),
        "softplus": partial(F.softplus, x),
        "softplus_backward": partial(aten.softplus_backward.default, grad, x, 1, 20),
        "log_sigmoid_forward": partial(F.logsigmoid, x),
        "log_sigmoid_backward": partial(aten.log_sigmoid_backward.default, grad, x, buffer),
        "sigmoid": partial(torch.sigmoid, x),
        "tanh": partial(torch.tanh, x),
        "_softmax": partial(torch.softmax, x, -1),
        "_safe_softmax": partial(aten._safe_softmax.default, x, -1),
        "_log_softmax": partial(torch.log_softmax, x, -1),
        "logsumexp": partial(torch.logsumexp, x, -1),
    }
    assert {name.split(",")[0] for name in calls} == set(ft.OPERATORS)
    return calls


def print_ratios(best, corner):
    """The keys are pairs of a row and a column. The column "64" shows the added time instead."""
    rows, columns = (list(dict.fromkeys(labels)) for labels in zip(*best, strict=True))

    def figure(row, column):
        theirs, ours = best[row, column]
        return (ours - theirs) * 1e6 if column == "64" else theirs / ours

    def cell(value, column):
        return f"{value:+.1f} µs" if column == "64" else f"{value:.2f}"

    def mean(column):
        average = statistics.mean if column == "64" else statistics.geometric_mean
        return cell(average([figure(row, column) for row in rows]), column)

    body = [[row, *(cell(figure(row, column), column) for column in columns)] for row in rows]
    print_table([corner, *columns], [*body, ["**mean**", *map(mean, columns)]])


def operators():
    timers = {}
    for size in "64", "16K", "256K", "4M":
        shape = SHAPES[size]
        x, left, right = torch.randn(shape), torch.randn(shape[0], 64), torch.randn(64, shape[1])
        product = partial(torch.mm, left, right / 8, out=x)
        for name, call in operator_calls(x).items():
            timers[name, size] = partial(back_to_back, call)
            if size in ("16K", "256K"):
                timers[name, f"{size} between products"] = partial(between_products, call, product)
    print_ratios(take_turns(timers, 3), "float32")


def dtypes():
    timers = {
        (name, f"{dtype} {size}"): partial(back_to_back, call)
        for dtype in ("float64", "float16", "bfloat16")
        for size in ("16K", "256K")
        for name, call in operator_calls(
            torch.randn(SHAPES[size]).to(getattr(torch, dtype))
        ).items()
    }
    print_ratios(take_turns(timers, 3), "")


def fused():
    def both_passes(function, *leaves):
        grad = torch.randn_like(function(*leaves))
        return partial(back_to_back, lambda: torch.autograd.grad(function(*leaves), leaves, grad))

    theirs, ours = {}, {}
    for size in "16K", "64K", "256K", "4M":
        shape = SHAPES[size]
        x, value = (torch.randn(shape, requires_grad=True) for _ in range(2))
        keep = torch.ones(shape, dtype=torch.bool).tril(shape[1] // 2)
        for name, (spelt_out, call, *leaves) in {
            "swiglu": (lambda a, b: F.silu(a) * b, lambda a, b: ft.swiglu(gate=a, value=b), value),
            "geglu": (lambda a, b: F.gelu(a) * b, lambda a, b: ft.geglu(gate=a, value=b), value),
            "quick GELU": (lambda a: a * torch.sigmoid(1.702 * a), QuickGELU()),
            "squared ReLU": (lambda a: a.relu().square(), ReLUSquared()),
            "rms_norm": (
                lambda a, b: F.rms_norm(a, b.shape, b),
                lambda a, b: ft.rms_norm(a, b.shape, b),
                torch.randn(shape[1], requires_grad=True),
            ),
            "logsumexp": (partial(torch.logsumexp, dim=-1), partial(ft.logsumexp, dim=-1)),
            "softmax, temperature and mask": (
                lambda a, keep=keep: (a / 8).where(keep, -math.inf).softmax(-1),
                partial(ft.softmax, dim=-1, temperature=8, where=keep),
            ),
        }.items():
            theirs[name, size] = both_passes(spelt_out, x, *leaves)
            ours[name, size] = both_passes(call, x, *leaves)
    print_ratios(take_turns(theirs, 3, ours), "forward and backward")


def mlp(activation, width):
    layers = [layer for _ in range(4) for layer in (nn.Linear(width, width), activation())]
    return nn.Sequential(*layers, nn.Linear(width, 10))


def separable_convolutions(activation):
    def block():
        spatial = nn.Conv2d(32, 32, 3, padding=1, groups=32)
        return spatial, activation(), nn.Conv2d(32, 32, 1), nn.BatchNorm2d(32), activation()

    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)
    network = nn.Sequential(nn.Conv2d(3, 32, 3), *block(), *block(), *head)
    return network.to(memory_format=torch.channels_last)


def classify(*shape):
    x, labels = torch.randn(shape), torch.randint(10, shape[:1])
    return lambda model: F.cross_entropy(model(x), labels)


def penalise_slopes(*shape):
    x = torch.randn(shape, requires_grad=True)
    return lambda model: torch.autograd.grad(model(x).sum(), x, create_graph=True)[0].square().sum()


def step_timer(model, loss, budget=0.02):
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)

    def step():
        start = time.perf_counter()
        optimizer.zero_grad()
        loss(model).backward()
        optimizer.step()
        return time.perf_counter() - start

    def timer():
        times = [step()]
        while sum(times) < budget:
            times.append(step())
        return min(times)

    return timer


def print_steps(best):
    rows = [[name, f"{old * 1e3:.2f}", f"{old / new:.2f}"] for name, (old, new) in best.items()]
    print_table(["training step", "PyTorch, ms", "ratio"], rows)


def models():
    silu_in_place = partial(nn.SiLU, inplace=True)
    encoder = nn.TransformerEncoderLayer(256, 4, 1024, 0, "gelu", batch_first=True)
    cases = {
        "Mish MLP, 512 x 256": (mlp(nn.Mish, 256), classify(512, 256)),
        "Mish CNN": (separable_convolutions(nn.Mish), classify(16, 3, 34, 34)),
        "SiLU(inplace=True) CNN": (separable_convolutions(silu_in_place), classify(16, 3, 34, 34)),
        "GELU MLP, 512 x 256": (mlp(nn.GELU, 256), classify(512, 256)),
        "GELU MLP, 32 x 64": (mlp(nn.GELU, 64), classify(32, 64)),
        "ReLU MLP, 32 x 64": (mlp(nn.ReLU, 64), classify(32, 64)),
        "tanh MLP, second derivatives": (mlp(nn.Tanh, 64), penalise_slopes(1024, 64)),
        "SiLU MLP, second derivatives": (mlp(nn.SiLU, 64), penalise_slopes(1024, 64)),
        "encoder layer": (nn.Sequential(encoder, nn.Flatten()), classify(4, 128, 256)),
    }
    timers = {name: step_timer(*case) for name, case in cases.items()}
    print_steps(take_turns(timers, 20, pick=statistics.median))


def distilgpt2():
    """Its architecture, with random weights. Fresh pages slow many steps, so the best counts."""
    from transformers import GPT2Config, GPT2LMHeadModel

    model, tokens = GPT2LMHeadModel(GPT2Config(n_layer=6)), torch.randint(50257, (1, 256))
    swapped = copy.deepcopy(model, {id(weight): weight for weight in model.parameters()})
    ft.swap_activations(swapped)
    ft.disable()

    def timer(model):
        return step_timer(model, lambda model: model(tokens, labels=tokens).loss)

    name = "distilgpt2, 256 tokens, swap_activations"
    print_steps(take_turns({name: timer(model)}, 6, {name: timer(swapped)}))


def main():
    parts = {part.__name__: part for part in (operators, dtypes, fused, models, distilgpt2)}
    if not importlib.util.find_spec("transformers"):
        del parts["distilgpt2"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="part", help=f"of {', '.join(parts)}")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    for name in options.parts or parts:
        torch.manual_seed(0)
        parts[name]()


if __name__ == "__main__":
    main()
