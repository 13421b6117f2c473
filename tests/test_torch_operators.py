"""Each operator that fastact takes, against PyTorch's own kernel."""

import math
import random
import warnings
from functools import partial

import numpy as np
import pytest

import fastact as fa
from torch_helpers import (
    F,
    assert_rounded,
    assert_same_both_ways,
    aten,
    every_dtype,
    ft,
    reaching,
    tensor,
    torch,
    with_gradient,
)

# A name, the operator that it reaches, PyTorch's function, and fastact's.
FUNCTIONS = {
    "gelu": ("gelu", F.gelu, fa.gelu),
    "gelu_tanh": ("gelu", partial(F.gelu, approximate="tanh"), fa.gelu_tanh),
    "silu": ("silu", F.silu, fa.silu),
    "mish": ("mish", F.mish, fa.mish),
    "elu": ("elu", F.elu, fa.elu),
    "elu 2": ("elu", partial(F.elu, alpha=2), partial(fa.elu, alpha=2)),
    "celu 0.5": ("elu", partial(F.celu, alpha=0.5), partial(fa.celu, alpha=0.5)),
    "selu": ("elu", F.selu, fa.selu),
    "softplus": ("softplus", F.softplus, fa.softplus),
    "softplus 0.5": ("softplus", partial(F.softplus, beta=0.5), partial(fa.softplus, beta=0.5)),
    "log_sigmoid": ("log_sigmoid_forward", F.logsigmoid, fa.log_sigmoid),
    "sigmoid": ("sigmoid", torch.sigmoid, fa.sigmoid),
    "tanh": ("tanh", torch.tanh, fa.tanh),
    "softmax": ("_softmax", partial(F.softmax, dim=-1), fa.softmax),
    "softmax 1": ("_softmax", partial(F.softmax, dim=1), partial(fa.softmax, axis=1)),
    "log_softmax": ("_log_softmax", partial(F.log_softmax, dim=-1), fa.log_softmax),
    "logsumexp": ("logsumexp", partial(torch.logsumexp, dim=-1), partial(fa.logsumexp, axis=-1)),
    "logsumexp kept": (
        "logsumexp",
        partial(torch.logsumexp, dim=(2, 1), keepdim=True),
        partial(fa.logsumexp, axis=(1, 2), keepdims=True),
    ),
}
every_function = pytest.mark.parametrize("name", FUNCTIONS)

# Each operator's arguments, from a gradient and an input.
ARGUMENTS = {
    **dict.fromkeys(["gelu", "silu", "mish", "elu", "softplus"], lambda grad, x: [x]),
    **dict.fromkeys(["sigmoid", "tanh", "log_sigmoid_forward"], lambda grad, x: [x]),
    **dict.fromkeys(["gelu_backward", "silu_backward", "mish_backward"], lambda *both: both),
    "elu_backward": lambda grad, x: [grad, 1, 1, 1, False, x],
    "softplus_backward": lambda grad, x: [grad, x, 1, 20],
    "log_sigmoid_backward": lambda grad, x: [grad, x, (-x.abs()).exp()],
    **dict.fromkeys(["_softmax", "_log_softmax"], lambda grad, x: [x, -1, False]),
    "_safe_softmax": lambda grad, x: [x, -1],
    "logsumexp": lambda grad, x: [x, [-1], True],
}
every_operator = pytest.mark.parametrize("operator", ft.OPERATORS)


def call(operator, grad, x, **out):
    result = getattr(aten, operator)(*ARGUMENTS[operator](grad, x), **out)
    return result[0] if operator == "log_sigmoid_forward" else result


def call_with_out(operator, grad, x, out):
    if operator == "log_sigmoid_forward":
        return F.logsigmoid(x, out=out)
    return call(operator, grad, x, **{"grad_input" if "backward" in operator else "out": out})


def outcome(run):
    """The result or the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = run()
        except (RuntimeError, IndexError, TypeError, ValueError) as error:
            result = type(error), str(error)
    return result, [str(warning.message) for warning in caught]


def assert_same_outcomes(runs):
    expected = [outcome(run) for run in runs]
    with ft.always_fastact():
        got = [outcome(run) for run in runs]
    for (ours, our_warnings), (theirs, their_warnings) in zip(got, expected, strict=True):
        assert our_warnings == their_warnings
        if isinstance(theirs, tuple):
            assert ours == theirs
        else:
            rtol, atol = (1e-5, 1e-5) if theirs.dtype.itemsize > 2 else (2e-2, 2e-2)
            torch.testing.assert_close(
                ours, theirs, rtol=rtol, atol=atol, equal_nan=True, check_stride=True
            )


@every_function
@every_dtype
def test_values_and_gradients(name, dtype):
    operator, function, _ = FUNCTIONS[name]
    x = tensor(37, 4, 3, dtype=dtype).permute(2, 1, 0)
    exact = with_gradient(function, x.double())
    backward = [each for each in ft.OPERATORS if each.startswith(f"{operator}_backward")]
    with reaching(operator, *backward):
        got = with_gradient(function, x)
    assert_rounded(got[:1], exact[:1], dtype)
    # PyTorch's gradient of logsumexp subtracts the rounded result, which costs a few more bits.
    if operator != "logsumexp" or dtype.itemsize > 2:
        assert_rounded(got, exact, dtype)


@every_function
def test_the_bits_are_fastacts_at_every_batch_size(name):
    _, function, fastacts = FUNCTIONS[name]
    x = tensor(1024, 3, 40)
    x[0, 0, :3], x[0, 1] = torch.tensor([math.inf, -math.inf, -90]), -math.inf
    with ft.always_fastact():
        whole, first = function(x), function(x[:1])
    np.testing.assert_array_equal(whole, fastacts(x.numpy()), strict=True)
    np.testing.assert_array_equal(first, whole[:1])


@every_function
def test_derivatives_of_every_kind(name):
    operator, function, _ = FUNCTIONS[name]
    x = tensor(2, 3, 2, dtype=torch.float64).requires_grad_()
    with reaching(operator):
        assert torch.autograd.gradcheck(function, x, check_batched_grad=True, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(function, x, check_fwd_over_rev=True, fast_mode=True)


@every_function
def test_function_transforms(name):
    operator, function, _ = FUNCTIONS[name]
    x = tensor(2, 2, 2, 3, dtype=torch.float64)

    def total(x):
        return function(x).square().sum()

    def run():
        jacobian = torch.func.jacrev(function)(x[0])
        return torch.vmap(torch.func.grad(total))(x), jacobian, torch.func.hessian(total)(x[0])

    assert_same_both_ways(run, operator)


def random_layout(shape, generator):
    """Its axes lie in any order, and may have gaps or be broadcast."""
    order = generator.sample(range(len(shape)), len(shape))
    if generator.random() < 0.4:
        order = [0, 2, 3, 1] if len(shape) == 4 and generator.random() < 0.5 else sorted(order)
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        step *= 2 if generator.random() < 0.1 else 1
        if generator.random() > 0.08:
            strides[axis], step = step, step * shape[axis]
    return tensor(step + 1, seed=generator.randrange(99)).as_strided(shape, strides, 1)


@every_operator
def test_a_result_has_pytorchs_strides(operator):
    generator, pairs = random.Random(0), []
    for _ in range(300):
        shape = generator.choices([1, 2, 3], k=generator.choice([1, 2, 3, 4, 4, 5]))
        x = random_layout(shape, generator)
        pairs.append((random_layout(shape, generator) if generator.random() < 0.6 else x, x))
    assert_same_both_ways(
        lambda: [call(operator, *pair) for pair in pairs], operator, rtol=1e-4, atol=1e-4
    )


@every_operator
def test_tensors_that_are_unusual_or_wrong(operator):
    x = tensor(3, 4)
    unusual = [x[0, 0], x[:0], x[:, :0], x.long(), x > 0, x.cfloat(), x.to(torch.float8_e5m2)]
    unusual += [x.cfloat().conj().imag, x[0, :1].reshape([1] * 40)]
    pairs = [(each, each) for each in unusual]
    pairs += [(x[0], x), (x.T, x), (x.double(), x), (x, x.bfloat16())]
    assert_same_outcomes([partial(call, operator, *pair) for pair in pairs])


def test_arguments_that_are_unusual_or_wrong():
    x = tensor(3, 4) * 9
    runs = [
        partial(F.gelu, x, approximate="erf"),
        partial(aten.gelu_backward, x, x, approximate="erf"),
        *(partial(F.elu, x, alpha) for alpha in (0, -1, 1e-40, 1e40, math.nan, 1j, True)),
        *(partial(F.celu, x, alpha) for alpha in (0, -20, 0.3)),
        partial(aten.elu, x, 1, 2, 3),
        partial(aten.elu_backward, x, 1, 2, 3, False, x),
        partial(aten.elu_backward, x, -1, 1, 1, True, x),
        *(partial(F.softplus, x, *both) for both in [(0, 20), (-1, 20), (1, 1), (1j, 20), (1, 1j)]),
        partial(aten.softplus_backward, x, x, 1, 1),
        *(partial(F.softmax, x, dim) for dim in (2, -3, None)),
        partial(F.softmax, x, 1, dtype=torch.float64),
        partial(aten._softmax, x.half(), 1, True),
        *(partial(torch.logsumexp, x, dims) for dims in [(), (0, -2), 2, (1, 0)]),
        partial(F.cross_entropy, x, torch.tensor([0, 1, 4])),
    ]
    assert_same_outcomes(runs)


WITH_OUT = [
    operator for operator in ft.OPERATORS if operator not in ("mish_backward", "_safe_softmax")
]


@pytest.mark.parametrize("operator", WITH_OUT)
@every_dtype
def test_out_gets_the_same_bits(operator, dtype):
    grad, x = tensor(5, 40, seed=1, dtype=dtype), tensor(5, 40, dtype=dtype)
    with reaching(operator):
        expected = call(operator, grad, x)
        for out in torch.empty_like(expected), x.new_empty(expected.T.shape).T, x.new_empty(0):
            assert call_with_out(operator, grad, x, out) is out
            torch.testing.assert_close(out, expected, rtol=0, atol=0)


@pytest.mark.parametrize("operator", WITH_OUT)
def test_an_awkward_out_is_treated_as_pytorch_treats_it(operator):
    def run(choose):
        memory = tensor(13)
        x = memory[:12].view(3, 4)
        return call_with_out(operator, tensor(3, 4, seed=1), x, choose(x, memory))

    choices = [
        lambda x, memory: torch.empty(0),
        lambda x, memory: torch.empty(7),
        lambda x, memory: x.double(),
        lambda x, memory: x.long(),
    ]
    if "softmax" not in operator and "log" not in operator:  # these do not look for overlaps
        choices += [
            lambda x, memory: x,
            lambda x, memory: memory[1:].view(3, 4),
            lambda x, memory: torch.empty(4).expand(3, 4),
            lambda x, memory: memory[:12].view(4, 3).T,
        ]
    assert_same_outcomes([partial(run, choose) for choose in choices])


def test_out_may_lie_between_the_inputs_elements():
    def run():
        both = tensor(5, 8)
        torch.sigmoid(both[:, :4], out=both[:, 4:])
        return both

    assert_same_both_ways(run, "sigmoid")


IN_PLACE = {
    "gelu": (aten.gelu_, F.gelu),
    "silu": (partial(F.silu, inplace=True), F.silu),
    "mish": (partial(F.mish, inplace=True), F.mish),
    "elu": (F.elu_, F.elu),
    "elu as celu": (partial(F.celu_, alpha=0.5), partial(F.celu, alpha=0.5)),
    "elu as selu": (F.selu_, F.selu),
    "sigmoid": (torch.sigmoid_, torch.sigmoid),
    "tanh": (torch.tanh_, torch.tanh),
}


@pytest.mark.parametrize("name", IN_PLACE)
@every_dtype
def test_in_place(name, dtype):
    overwrite, function = IN_PLACE[name]
    x = tensor(5, 8, dtype=dtype)
    exact = with_gradient(function, x.double())
    with reaching(name.split()[0]):
        assert_rounded(with_gradient(lambda x: overwrite(x * 1), x), exact, dtype)
        both = x.clone()
        overwrite(both[:, ::2])
        assert torch.equal(both[:, ::2], function(x)[:, ::2])
        assert torch.equal(both[:, 1::2], x[:, 1::2])


@pytest.mark.parametrize("name", IN_PLACE)
def test_in_place_keeps_the_rules_of_autograd(name):
    overwrite, _ = IN_PLACE[name]
    leaf = tensor(4, dtype=torch.float64).requires_grad_()

    def spoil_a_saved_tensor():
        saved = leaf.detach().clone()
        product = (saved * leaf).sum()
        overwrite(saved)
        product.backward()

    targets = leaf, leaf[:2], torch.ones(1).expand(3), torch.ones(3, dtype=torch.int64)
    assert_same_outcomes([spoil_a_saved_tensor, *(partial(overwrite, each) for each in targets)])
    with ft.always_fastact():
        assert torch.autograd.gradgradcheck(lambda x: overwrite(x * 1), leaf)


@every_operator
def test_tensors_can_still_be_resized(operator):
    grad, x = tensor(3, 4), tensor(3, 4)
    with reaching(operator):
        for each in call(operator, grad, x), grad, x:
            assert each.resize_(1000).shape == (1000,)


@pytest.mark.parametrize(("forward", "backward"), [(True, False), (False, True)])
@every_function
def test_a_graph_outlives_the_switch(name, forward, backward):
    _, function, _ = FUNCTIONS[name]
    x = tensor(3, 4, 5).requires_grad_()
    expected = with_gradient(function, x)[1]
    try:
        (ft.enable if forward else ft.disable)()
        y = function(x)
        (ft.enable if backward else ft.disable)()
        y.backward(tensor(*y.shape, seed=1))
    finally:
        ft.disable()
    torch.testing.assert_close(x.grad, expected)
