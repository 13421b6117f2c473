"""What holds for every operand of every function, as its description lists them."""

import inspect
import platform
import threading
import tracemalloc

import numpy as np
import pytest

import fastact as fa
from described import arguments_for, as_out, every_description, every_operand, run
from fastact._description import DESCRIPTIONS, Holds, Option, Shape, Walk, name_of
from helpers import (
    FLOATS,
    HALVES,
    LAYOUTS,
    assert_close,
    assert_same_bits,
    exactly_threads,
    plain_malloc,
)

F32, F64, F16, BF16 = FLOATS
SHAPES = [(70, 3), (5, 4, 67), (2, 4500)]


def assert_alike(description, got, expected):
    """Sums may be taken in another order when a layout changes."""
    sums = description.walk is Walk.ROWS
    (assert_close if sums else assert_same_bits)(got, expected)


def placeable(description, results):
    return [a for a, output in zip(results, description.outputs, strict=False) if output.placeable]


def test_every_public_function_is_described():
    others = {"__version__", "info", "get_num_threads", "set_num_threads"}
    assert {description.function for description in DESCRIPTIONS} == set(fa.__all__) - others


@every_description
def test_a_description_names_its_functions_arguments(description):
    signature = inspect.signature(getattr(fa, description.function))
    assert sorted(map(name_of, description.arguments)) == sorted(signature.parameters)


@every_operand
def test_an_operand_in_any_layout(description, operand):
    for shape, axis in zip(SHAPES, (-1, 1, -1), strict=True):
        keywords = arguments_for(description, shape, F32, axis, operand)
        expected = run(description, keywords)
        for arrange in LAYOUTS.values():
            changed = {operand.name: arrange(keywords[operand.name])}
            assert_alike(description, run(description, keywords | changed), expected)
        changed = {operand.name: keywords[operand.name].tolist()}
        if operand.name != description.lead:
            assert_alike(description, run(description, keywords | changed), expected)


@every_operand
def test_an_operand_of_another_dtype(description, operand):
    data = [each.name for each in description.operands if each.holds is Holds.DATA]
    for dtype in FLOATS:
        keywords = arguments_for(description, (9, 70), dtype, given=operand)
        own = keywords[operand.name]
        if operand.holds in (Holds.MASK, Holds.INDICES):
            others = [own.astype(kind) for kind in ("i1", "u2", ">i4", "u8")]
            others += [own.astype(kind) for kind in FLOATS if operand.holds is Holds.INDICES]
        else:
            others = [own.astype(kind) for kind in FLOATS]
            others += [np.ceil(own.astype(F32)).astype(kind) for kind in ("i1", ">i8")]
        for other in others:
            promoted, clean = dtype, other.astype(own.dtype)
            if data == [operand.name]:
                promoted = other.dtype if other.dtype in FLOATS else F64
            elif operand.name in data and other.dtype in FLOATS and other.dtype != dtype:
                promoted = F64 if F64 in (dtype, other.dtype) else F32
            if operand.name in data:
                clean = other
            converted = keywords | {operand.name: clean}
            converted |= {name: converted[name].astype(promoted) for name in data}
            got = run(description, keywords | {operand.name: other})
            assert_same_bits(got, run(description, converted))


@every_operand
def test_an_operand_is_not_converted_whole(description, operand):
    keywords = arguments_for(description, (20_000, 8), F16, given=operand)
    own = keywords[operand.name]
    if operand.name != description.lead:
        keywords[operand.name] = np.broadcast_to(np.int32(1), own.shape)
    results = run(description, keywords)
    if Option.OUT in description.arguments:
        keywords["out"] = as_out(placeable(description, results))
    new = [a for a in results if not any(a is b for b in placeable(description, results))]
    tracemalloc.start()
    run(description, keywords)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 + sum(a.nbytes for a in new)


@every_operand
def test_a_bad_operand_is_refused_by_name(description, operand):
    keywords = arguments_for(description, (3, 4), given=operand)
    own = keywords[operand.name]
    for bad in (own.astype(complex), np.ma.masked_array(own), own.astype(object)):
        with pytest.raises(TypeError, match=f"^{operand.name} "):
            run(description, keywords | {operand.name: bad})
    if operand.name != description.lead:
        with pytest.raises(ValueError, match=f"^{operand.name} has shape"):
            run(description, keywords | {operand.name: np.ones((5, 7), own.dtype)})
    if operand.holds is Holds.ADDENDS:
        with pytest.raises(TypeError, match=f"^{operand.name} is boolean.*where="):
            run(description, keywords | {operand.name: own > 0})


@every_operand
def test_a_bad_value_costs_no_input(description, operand):
    bad = {Holds.MASK: 2, Holds.INDICES: 70}.get(operand.holds, -1 if operand.domain else None)
    keywords = arguments_for(description, (300, 70), given=operand)
    lead = keywords[description.lead]
    before = lead.copy()
    spoilt = keywords[operand.name].astype(int if operand.holds is Holds.MASK else F32)
    spoilt.flat[-1] = 1 if bad is None else bad
    keywords[operand.name] = spoilt
    if bad is None:
        assert len(run(description, keywords)) > 0
        return
    if Option.OUT in description.arguments and description.outputs[-1].shape is Shape.FULL:
        keywords["out"] = lead
    with pytest.raises(ValueError, match=f"^{operand.name} "):
        run(description, keywords)
    assert_same_bits(lead, before)


@every_description
def test_out_may_be_any_operand_of_its_shape(description):
    for shape, axis in [*((shape, -1) for shape in SHAPES), ((2, 17_000), -1), ((150, 40), 0)]:
        expected = run(description, arguments_for(description, shape, axis=axis, given=...))
        for index, result in enumerate(placeable(description, expected)):
            for operand in description.operands:
                keywords = arguments_for(description, shape, axis=axis, given=...)
                own = keywords[operand.name]
                if (own.shape, own.dtype) == (result.shape, result.dtype):
                    outs = [np.empty_like(each) for each in placeable(description, expected)]
                    outs[index] = own
                    got = run(description, keywords, out=as_out(outs))
                    assert placeable(description, got)[index] is own
                    assert_same_bits(got, expected)


@every_description
@pytest.mark.parametrize("dtype", HALVES, ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((9, 70), -1), ((130, 512), 0)], ids=str)
def test_a_float32_out_gets_the_unrounded_result(description, shape, axis, dtype):
    keywords = arguments_for(description, shape, dtype, axis, given=...)
    arrays = {k: v for k, v in keywords.items() if getattr(v, "dtype", None) == dtype}
    expected = run(description, keywords | {k: v.astype(F32) for k, v in arrays.items()})
    if Option.OUT in description.arguments:
        keywords["out"] = as_out([np.empty_like(a) for a in placeable(description, expected)])
    for got, wide in zip(run(description, keywords), expected, strict=True):
        assert_same_bits(got, wide if "out" in keywords else wide.astype(got.dtype))


@every_description
def test_one_number_may_stand_for_an_operand(description):
    keywords = arguments_for(description, (9, 70))
    for operand in description.operands:
        if operand.scalar and operand.holds is Holds.DATA:
            full = np.full_like(keywords.get(operand.name), 2)
            expected = run(description, keywords | {operand.name: full})
            for number in (2, 2.0, np.float32(2)):
                assert_same_bits(run(description, keywords | {operand.name: number}), expected)


@every_description
def test_any_number_of_threads_gives_the_same_bits(description):
    for shape, axis in [((301, 200), -1), ((2, 70_001), -1), ((700, 90), 0)]:
        keywords = arguments_for(description, shape, axis=axis, given=...)
        with exactly_threads(1):
            expected = run(description, keywords)
        with exactly_threads(3):
            assert_same_bits(run(description, keywords), expected)


@every_description
@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_a_rows_bits_do_not_depend_on_the_number_of_rows(description, dtype):
    for length in (3, 16, 30, 100, 1000):
        keywords = arguments_for(description, (70, length), dtype, given=...)
        whole = run(description, keywords)
        for count in (1, 5):
            first = {k: v[:count] for k, v in keywords.items() if np.shape(v)[:1] == (70,)}
            for got, expected in zip(run(description, keywords | first), whole, strict=True):
                if expected.shape[0] == 70:
                    assert_same_bits(got, expected[:count])


@every_description
def test_no_rows(description):
    results = run(description, arguments_for(description, (0, 5), given=...))
    assert not any(np.any(result) for result in results)


@plain_malloc
@pytest.mark.skipif(platform.machine() == "aarch64", reason="its smallest stack is 128 KB")
def test_calls_work_on_a_small_stack():
    calls = [
        (description, arguments_for(description, shape, dtype, given=...))
        for description in DESCRIPTIONS
        for shape, dtype in [((40, 9), F64), ((1, 70_000), F16), ((1, 700_000), F32)]
    ]
    done = []
    before = threading.stack_size(64 << 10)
    thread = threading.Thread(target=lambda: done.extend(run(*call) for call in calls))
    thread.start()
    threading.stack_size(before)
    thread.join()
    assert len(done) == len(calls)
