"""`offsets=` and `groups=`."""

import sys
import threading
import tracemalloc
from functools import partial

import numpy as np
import pytest

import fastact as fa
from described import label, run, values_for
from fastact._description import DESCRIPTIONS, Holds, Option, Shape
from helpers import (
    HALVES,
    LAYOUTS,
    assert_close,
    assert_same_bits,
    every_float,
    exactly_threads,
    normal,
    with_oracle,
)
from reference import bounds, rows, statistics
from reference.errors import assert_within
from reference.groups import in_groups
from test_memory import Fence

INF, NAN = np.inf, np.nan
pytestmark = pytest.mark.usefixtures("quiet_oracle")


def drawn(low, high, count):
    return np.random.default_rng(0).integers(low, high + 1, count).tolist()


MIXED = [*drawn(0, 12, 70), 40, 300, 0, 129, 2, 1]
# The groups' sizes, and a shape with None for their axis.
CASES = {
    "a few": ([3, 1, 2], (None,)),
    "one position": ([0, 1, 0, 0], (None,)),
    "every size": (list(range(135)), (None,)),
    "small, in many pieces": (drawn(2, 12, 7000), (None,)),
    "mostly empty": ([*[0] * 5000, 3, *[0] * 3000, 1], (None,)),
    "huge among small": ([2, 70_001, *MIXED, 20_000, 17_000, 5], (None,)),
    **{f"{n} heads": (MIXED, (None, n)) for n in (2, 3, 8, 12, 64)},
    "many heads": ([3, 0, 140, 7, 1], (None, 300)),
    "long with heads": ([3, 9000, 2], (None, 8)),
    "a batch": (MIXED, (45, None)),
    "a tall batch": ([2, 5, 3], (700, None)),
    "a batch with heads": (MIXED, (3, None, 4)),
}
every_case = pytest.mark.parametrize("case", CASES)
GROUPED = [each for each in DESCRIPTIONS if Option.OFFSETS in each.arguments]
every_function = pytest.mark.parametrize("description", GROUPED, ids=label)
every_form = pytest.mark.parametrize("form", ["offsets", "ordered", "shuffled"])


class Cut:
    """An axis cut into groups of these sizes, in one of the three forms."""

    def __init__(self, sizes, shape, form="offsets"):
        self.numbers = np.repeat(np.arange(len(sizes)), sizes)
        if form == "shuffled":
            np.random.default_rng(1).shuffle(self.numbers)
        self.axis = shape.index(None)
        self.count = len(sizes) if form == "offsets" else self.numbers.max() + 1
        self.shape = tuple(n or len(self.numbers) for n in shape)
        self.group_shape = tuple(n or self.count for n in shape)
        indices = np.cumsum([0, *sizes]) if form == "offsets" else self.numbers
        self.keywords = {"axis": self.axis, "offsets" if form == "offsets" else "groups": indices}
        self.oracle = partial(in_groups, numbers=self.numbers, count=self.count, axis=self.axis)

    def arguments(self, description, dtype=np.float32):
        """Keywords for a call with all operands."""
        rng, keywords = np.random.default_rng(0), dict(self.keywords)
        for operand in description.operands:
            per_group = operand.shape in (Shape.PER_ROW, Shape.ROW_BROADCAST)
            shape = self.group_shape if per_group else self.shape
            full = operand._replace(shape=Shape.FULL)
            keywords[operand.name] = values_for(full, shape, (), dtype, rng)
        return keywords


def check_forward(cut, x, temperature=1.0, **sides):
    def oracle(**arrays):
        dense = rows.Rows(axis=-1, **arrays)
        return *dense.softmax(), *dense.log_softmax()

    expected = cut.oracle(
        oracle, per_position={"x": x, **sides}, per_group={"temperature": temperature}
    )
    for function, pair in [(fa.softmax, expected[:2]), (fa.log_softmax, expected[2:])]:
        assert_within(function(x, temperature=temperature, **sides, **cut.keywords), *pair, x.dtype)


def check_logsumexp(cut, x, **sides):
    def total(**arrays):
        return rows.Rows(axis=-1, **arrays).logsumexp(keepdims=True)

    def gradient(grad, **arrays):
        dense = rows.Rows(axis=-1, **arrays)
        exact = np.where(arrays.get("where", True), dense.p * grad, 0)
        return exact, dense.p_error * abs(grad) + bounds.PRODUCT_ULP * bounds.ulp(exact, x.dtype)

    arrays, grad = {"x": x, **sides}, normal(cut.group_shape, x.dtype, 5, sigma=0.2)
    expected = cut.oracle(total, per_position=arrays, reduces=True)
    assert_within(fa.logsumexp(**arrays, **cut.keywords), *expected, x.dtype)
    expected = cut.oracle(gradient, per_position=arrays, per_group={"grad": grad})
    assert_within(fa.logsumexp_backward(grad, **arrays, **cut.keywords), *expected, x.dtype)


@with_oracle
@every_case
@pytest.mark.parametrize("form", ["offsets", "shuffled"])
def test_forward_is_within_the_bounds(case, form, dtype):
    cut = Cut(*CASES[case], form)
    x = normal(cut.shape, dtype)
    check_forward(cut, x)
    check_logsumexp(cut, x)


@with_oracle
@every_form
@pytest.mark.parametrize("shape", [(None,), (None, 4), (3, None)], ids=str)
def test_masks_biases_and_temperatures_broadcast(shape, form, dtype):
    cut = Cut(MIXED, shape, form)
    x = normal(cut.shape, dtype)
    for side_shape in {cut.shape, cut.shape[-1:], (*cut.shape[:-1], 1), ()}:
        sides = {"where": normal(side_shape, seed=1) > -2, "bias": normal(side_shape, float, 2)}
        spoilt = np.where(sides["where"], x, NAN).astype(dtype)
        check_forward(cut, spoilt, temperature=8, **sides)
        check_logsumexp(cut, spoilt, **sides)
    for own_shape in {cut.group_shape, tuple(n or 1 for n in shape), ()}:
        check_forward(cut, x, temperature=np.exp(normal(own_shape, dtype, 3, sigma=1)))


@with_oracle
@every_form
def test_special_values_stay_in_their_group(form, dtype):
    cut = Cut(MIXED * 3, (None,), form)
    x, rng = normal(cut.shape, dtype), np.random.default_rng(3)
    for special, count in [(-INF, x.size), (INF, 40), (NAN, 10)]:
        x[rng.integers(x.size, size=count)] = special
        check_forward(cut, x)
        check_forward(cut, x, temperature=0.0)
        check_logsumexp(cut, x)
    check_forward(cut, normal(cut.shape, dtype), bias=INF)


@with_oracle
@every_case
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_backward_is_within_the_bounds(name, case, dtype):
    cut = Cut(*CASES[case], "offsets" if dtype == np.float32 else "shuffled")
    where = normal(cut.shape, seed=1) > -3
    grad = np.where(where, normal(cut.shape, seed=2), NAN).astype(dtype)
    y = getattr(fa, name)(normal(cut.shape, dtype), where=where, **cut.keywords)
    temperature = np.exp(normal(cut.group_shape, dtype, 3, sigma=1))
    expected = cut.oracle(
        partial(getattr(rows, name + "_backward"), axis=-1),
        per_position={"grad": grad, "y": y},
        per_group={"temperature": temperature},
    )
    got = getattr(fa, name + "_backward")(grad, y=y, temperature=temperature, **cut.keywords)
    assert_within(got, *expected, dtype)
    assert (got[~where] == 0).all()


@with_oracle
@every_form
@pytest.mark.parametrize("shape", [(None,), (None, 4), (3, None)], ids=str)
def test_weights_of_either_sign(shape, form, dtype):
    def total(**arrays):
        pair, sign, _ = statistics.weighted_logsumexp(axis=-1, **arrays)
        return *pair, sign

    def gradient(**arrays):
        return statistics.weighted_logsumexp(axis=-1, **arrays)[2]

    cut = Cut(MIXED, shape, form)
    arrays = {"x": normal(cut.shape, dtype), "b": normal(cut.shape, dtype, 1).round()}
    *pair, sign = cut.oracle(total, per_position=arrays, reduces=True)
    got, got_sign = fa.logsumexp(**arrays, return_sign=True, **cut.keywords)
    assert_within(got, *pair, dtype)
    assert (got_sign == sign).all()
    got = fa.logsumexp_backward(1, **arrays, **cut.keywords)
    assert_within(got, *cut.oracle(gradient, per_position=arrays), dtype)


@every_function
def test_the_three_forms_give_the_same_bits(description):
    keywords = Cut(MIXED, (None, 2)).arguments(description)
    expected = run(description, keywords)
    ordered = Cut(MIXED, (None, 2), "ordered")
    assert_same_bits(run(description, ordered.arguments(description)), expected)

    # Interleave the groups, but keep the order within each.
    places = np.argsort(np.argsort(Cut(MIXED, (None,), "shuffled").numbers, kind="stable"))

    def mixed(array):
        return array[places] if np.shape(array) == ordered.shape else array

    keywords = {name: mixed(each) for name, each in ordered.arguments(description).items()}
    got = run(description, keywords, groups=ordered.numbers[places])
    assert_same_bits(got, tuple(map(mixed, expected)))


@every_function
def test_a_group_has_the_same_bits_on_its_own(description):
    cut = Cut(MIXED, (None,))
    keywords = cut.arguments(description)
    (together,) = run(description, keywords)
    for group, size in enumerate(MIXED):
        index = {cut.shape: cut.numbers == group, cut.group_shape: [group]}
        alone = {each.name: keywords[each.name] for each in description.operands}
        alone = {name: array[index[array.shape]] for name, array in alone.items()}
        got = run(description, alone, offsets=[0, size])
        assert_same_bits(got, together[index[together.shape]])


@every_function
@pytest.mark.parametrize(
    "case", ["small, in many pieces", "huge among small", "long with heads", "a batch"]
)
def test_any_number_of_threads_gives_the_same_bits(description, case):
    keywords = Cut(*CASES[case]).arguments(description)
    with exactly_threads(1):
        expected = run(description, keywords)
    for count in (2, 5):
        with exactly_threads(count):
            assert_same_bits(run(description, keywords), expected)


@every_function
@every_form
@pytest.mark.parametrize("shape", [(None,), (None, 4), (2, None, 3)], ids=str)
def test_any_array_in_any_layout(description, form, shape):
    keywords = Cut(MIXED, shape, form).arguments(description)
    (expected,) = run(description, keywords)
    for name in keywords.keys() - {"axis"}:
        lists = [] if name == description.lead else [np.ndarray.tolist]
        for arrange in [*LAYOUTS.values(), *lists]:
            assert_close(run(description, keywords | {name: arrange(keywords[name])}), expected)
    for arrange in LAYOUTS.values():
        out = arrange(np.zeros_like(expected))
        assert run(description, keywords, out=out)[0] is out
        assert_close(out, expected)


@every_function
@every_form
def test_out_may_be_an_operand_or_overlap_it(description, form):
    cut = Cut([*MIXED, 20_000], (None,), form)
    (expected,) = run(description, cut.arguments(description))
    for operand in description.operands:
        for turn in (np.asarray, np.flip):
            keywords = cut.arguments(description)
            own = keywords[operand.name]
            if (own.shape, own.dtype) == (expected.shape, expected.dtype):
                assert_same_bits(run(description, keywords, out=turn(own)), expected)


@pytest.mark.parametrize("name", ["offsets", "groups"])
def test_out_may_overlap_the_indices(name):
    x, memory = normal(5000, np.float64), np.arange(5001)
    indices = memory if name == "offsets" else memory[1:]
    assert (fa.softmax(x, **{name: indices}, out=memory[:-1].view(np.float64)) == 1).all()


@every_function
@pytest.mark.parametrize("form", ["offsets", "shuffled"])
@pytest.mark.parametrize("shape", [(None,), (None, 4)], ids=str)
def test_other_dtypes_are_computed_in_float32(description, form, shape):
    cut = Cut([*MIXED, *[20] * 40], shape, form)
    keywords = cut.arguments(description)
    (expected,) = run(description, keywords)
    for dtype in HALVES:
        assert_same_bits(
            run(description, cut.arguments(description, dtype)), expected.astype(dtype)
        )
        out = np.empty_like(expected)
        assert_same_bits(run(description, cut.arguments(description, dtype), out=out), expected)
    for operand in description.operands:
        whole = np.ceil(keywords[operand.name] * np.float32(1))
        clean = whole.astype(bool if operand.holds is Holds.MASK else np.float32)
        wanted = run(description, keywords | {operand.name: clean})
        for dtype in ("i1", ">i8"):
            (got,) = run(description, keywords | {operand.name: whole.astype(dtype)})
            assert_close(got.astype(np.float32), wanted)


@every_form
def test_operands_that_repeat(form):
    cut = Cut(MIXED, (None, 4), form)
    for description in GROUPED:
        keywords = cut.arguments(description)
        for operand in description.operands:
            own = keywords[operand.name]
            for view in (np.broadcast_to(part, own.shape) for part in (own[:1], own[:, :1])):
                expected = run(description, keywords | {operand.name: view.copy()})
                assert_close(run(description, keywords | {operand.name: view}), expected)
            if operand.scalar:
                expected = run(description, keywords | {operand.name: np.full_like(own, 2)})
                assert_same_bits(run(description, keywords | {operand.name: 2}), expected)


@every_float
@pytest.mark.parametrize("at_end", [True, False])
def test_arrays_that_touch_a_protected_page(dtype, at_end):
    fences = [Fence() for _ in range(4)]
    for size in [*range(1, 36), 127, 128, 129]:
        for heads in (1, 2, 8):
            cut = Cut([size] * 17 if heads == 1 else [size, 1, size], (None, heads))
            x = normal(cut.shape, dtype)
            arrays = x, x > -1, x, cut.keywords["offsets"]
            x, where, out, offsets = (
                f.hold(a, at_end) for f, a in zip(fences, arrays, strict=True)
            )
            got = fa.softmax(x, 0, where=where, offsets=offsets, out=out)
            assert_same_bits(got, fa.softmax(arrays[0], where=arrays[1], **cut.keywords))


@pytest.mark.parametrize("name", ["offsets", "groups"])
@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "i4", "u4", "u8", "f2", "f8"])
def test_indices_of_any_dtype(name, dtype):
    indices = np.array([0, 2, 4] if name == "offsets" else [0, 0, 1, 1], dtype)
    assert fa.softmax([1, 1, 5, 5], **{name: indices}).tolist() == [0.5] * 4


def test_empty_groups_and_empty_arrays():
    assert fa.logsumexp([1, 2], offsets=[0, 0, 1, 1, 2, 2]).tolist() == [-INF, 1, -INF, 2, -INF]
    assert fa.logsumexp([1, 2], groups=[3, 1]).tolist() == [-INF, 2, -INF, 1]
    assert fa.logsumexp([], offsets=[0, 0, 0]).tolist() == [-INF, -INF]
    assert fa.logsumexp([], offsets=[0]).shape == fa.logsumexp([], groups=[]).shape == (0,)
    assert fa.softmax(np.ones((3, 0)), offsets=[0, 0]).shape == (3, 0)
    assert fa.softmax(np.ones((0, 3)), groups=[1, 0, 1]).shape == (0, 3)
    assert fa.logsumexp(np.ones((0, 3)), 1, groups=[1, 0, 1]).shape == (0, 2)
    assert fa.logsumexp_backward([7, 8], x=[], offsets=[0, 0, 0]).shape == (0,)


def test_the_axis_of_groups_is_always_kept():
    for keepdims in (False, True):
        assert fa.logsumexp(np.ones((2, 3)), (1,), offsets=[0, 3], keepdims=keepdims).shape == (
            2,
            1,
        )


@pytest.mark.parametrize("numbers", [[7, 10**15, 10**15], [2**63 - 1, 5, 2**63 - 1]], ids=str)
def test_huge_group_numbers_cost_nothing(numbers):
    expected = [1 / numbers.count(number) for number in numbers]
    assert fa.softmax([3, 3, 3], groups=numbers, temperature=2).tolist() == expected
    with pytest.raises((MemoryError, ValueError), match=r"Unable to allocate|too big"):
        fa.logsumexp([3, 3, 3], groups=numbers)
    with pytest.raises(ValueError, match=r"^grad has shape"):
        fa.logsumexp_backward([1, 1], x=[3, 3, 3], groups=numbers)


def test_sparse_group_numbers_index_a_temperature():
    temperature = np.ones(1001)
    temperature[1000] = 0
    got = fa.softmax([1, 1, 2, 1], groups=[1000, 4, 1000, 4], temperature=temperature)
    assert got.tolist() == [0, 0.5, 1, 0.5]


@every_function
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"offsets": [1, 2, 4]}, "offsets must start at 0, not 1"),
        ({"offsets": []}, "offsets is empty"),
        ({"offsets": [0, 2, 3]}, "offsets ends at 3, but . has length 4 along axis 0"),
        ({"offsets": [0, 2, 5]}, "offsets ends at 5"),
        ({"offsets": [0, 5, 4]}, r"offsets must never fall, but offsets\[2\] is 4 after 5"),
        ({"offsets": [0, -1, 4]}, "offsets must never fall"),
        ({"offsets": [0, 2**63 - 1, -2, 4]}, "offsets must never fall"),
        ({"offsets": [0, 1.5, 4]}, r"offsets must hold whole numbers.*offsets\[1\] is 1.5"),
        ({"offsets": [[0, 2, 4]]}, "offsets must have one dimension"),
        ({"offsets": 4}, "offsets must have one dimension"),
        ({"groups": [0, 1, 1]}, "groups has length 3, but . has length 4 along axis 0"),
        ({"groups": [0, 1, -1, 1]}, r"groups must be at least 0, but groups\[2\] is -1"),
        ({"groups": [-1, 0, 0, 1]}, "groups must be at least 0"),
        ({"groups": [0, 1, NAN, 1]}, "groups must hold whole numbers"),
        ({"groups": np.array([0, 1, 2**63, 1], "u8")}, "groups must hold whole numbers below"),
        ({"groups": np.zeros((4, 2), int)}, "groups must have one dimension"),
        ({"groups": [0, 0, 1, 1], "offsets": [0, 2, 4]}, "give at most one"),
        ({"offsets": [0, 2, 4], "axis": None}, "axis must name exactly one"),
        ({"groups": [0, 0, 1, 1], "axis": (0, 1)}, "axis must name exactly one"),
    ],
    ids=str,
)
def test_bad_indices_are_refused_with_nothing_written(description, bad, message):
    keywords = Cut([2, 2], (None, 2)).arguments(description)
    out = np.zeros_like(run(description, keywords)[0])
    with pytest.raises(ValueError, match=message):
        run(description, keywords | {"offsets": None} | bad, out=out)
    assert not out.any()


def test_other_refusals():
    x, groups = np.ones(4), [0, 1, 0, 1]
    with pytest.raises(ValueError, match=r"^temperature has shape \(4,\).*length 2 for one number"):
        fa.softmax(x, groups=groups, temperature=x)
    with pytest.raises(ValueError, match=r"^grad has shape \(4,\).*one number for each group"):
        fa.logsumexp_backward(x, x=x, groups=groups)
    with pytest.raises(ValueError, match=r"^out has shape \(\), but the result has shape \(2,\)"):
        fa.logsumexp(x, groups=groups, out=np.zeros(()))
    with pytest.raises(ValueError, match="axis must name exactly one"):
        fa.softmax(1.0, offsets=[0, 1])
    for bad in (list("abab"), np.ma.masked_array(groups), np.array(groups, complex)):
        with pytest.raises(TypeError, match=r"^groups "):
            fa.softmax(x, groups=bad)


@every_form
def test_calls_leak_neither_memory_nor_references(form):
    cut = Cut(MIXED, (None, 2), form)
    x = normal(cut.shape).copy(order="F")
    indices = cut.keywords["offsets" if form == "offsets" else "groups"]
    references = sys.getrefcount(x), sys.getrefcount(indices)
    tracemalloc.start()
    for _ in range(200):
        fa.softmax(x, bias=x, out=x, **cut.keywords)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 50_000  # the offsets alone take 600 bytes a call
    assert (sys.getrefcount(x), sys.getrefcount(indices)) == references


@pytest.mark.parametrize("form", ["offsets", "shuffled"])
def test_another_thread_may_change_the_indices(form):
    cut = Cut(drawn(2, 12, 40_000), (None,), form)
    indices = cut.keywords["offsets" if form == "offsets" else "groups"]
    x, good, stop = normal(cut.shape), indices.copy(), threading.Event()

    def spoil():  # NumPy copies without the GIL
        while not stop.is_set():
            for values in (good - 2**40, good, good + 2**40, good[::-1], good):
                indices[:] = values

    thread = threading.Thread(target=spoil)
    thread.start()
    try:
        for _ in range(60):
            try:
                got = fa.softmax(x, **cut.keywords)
            except ValueError as error:
                assert str(error).startswith(("offsets must", "offsets ends", "groups must"))
                continue
            # Each position lies in some group, and each group adds up to 1.
            assert ((got > 0) & (got <= 1)).all()
            assert got.sum(dtype=float) == pytest.approx(round(got.sum(dtype=float)), abs=0.01)
    finally:
        stop.set()
        thread.join()
