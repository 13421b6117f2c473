"""Arrays as users hold them: any layout, dtype or overlap gives the result of a clean array."""

import tracemalloc

import numpy as np
import pytest

import fastact as fa
from helpers import (
    CALLS,
    CALLS_WITH_OUT,
    FLOATS,
    HALVES,
    LAYOUTS,
    SAMPLE_CALLS,
    as_tuple,
    assert_same_bits,
    assert_same_result,
    every_float,
    for_each,
    normal,
    offset_by,
)
from reference.errors import curves

F32, F64, F16, BF16 = FLOATS
SHAPES = [(37,), (70, 3), (5, 4, 67), (3, 4500), (210, 130)]


@for_each(SAMPLE_CALLS)
@every_float
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(call, layout, dtype):
    arrange = LAYOUTS[layout]
    for shape in SHAPES:
        arrays = call.arrays(shape, dtype)
        expected = call(*arrays)
        assert_same_result(call, call(*map(arrange, arrays)), expected)
        assert_same_result(call, call(*arrays[:-1], arrange(arrays[-1])), expected)
        if call.outputs:
            outs = [arrange(np.zeros(shape, dtype)) for _ in range(call.outputs)]
            result = call.into(outs, *arrays)
            assert all(a is b for a, b in zip(call.shaped(result), outs, strict=True))
            assert_same_result(call, result, expected)


@for_each(SAMPLE_CALLS)
@every_float
def test_bits_do_not_depend_on_the_alignment(call, dtype):
    arrays = call.arrays((9, 1100), dtype)
    for offset in (0, 1, 8, 40):
        moved = [offset_by(array, offset) for array in arrays]
        assert_same_bits(call(*moved), call(*arrays))
        if call.outputs:
            assert_same_bits(call.into(moved[: call.outputs], *moved), call(*arrays))


@for_each(
    [call for call in CALLS if call.elementwise and call.name not in ("prelu", "gelu_biased")]
)
@every_float
def test_bits_do_not_depend_on_the_position(call, dtype):
    arrays = call.arrays(1000, dtype)
    whole = as_tuple(call(*arrays))
    for part in (slice(5, 6), slice(3, 70), slice(990, None), slice(None, None, -7)):
        assert_same_bits(call(*(a[part] for a in arrays)), tuple(a[part] for a in whole))


@for_each(CALLS_WITH_OUT)
@every_float
def test_out_may_be_any_input(call, dtype):
    for shape in [*SHAPES, (2, 20_000)]:
        expected = call(*call.arrays(shape, dtype))
        for first in range(call.inputs):
            arrays = call.arrays(shape, dtype)
            outs = (arrays * 2)[first : first + call.outputs]
            assert_same_bits(call.into(outs, *arrays), expected)


OVERLAPS = {
    "ahead": lambda a: (a[:-1, :-1], a[1:, 1:]),
    "behind": lambda a: (a[1:, 1:], a[:-1, :-1]),
    "next item": lambda a: (a.ravel()[:-1], a.ravel()[1:]),
    "transposed": lambda a: (a, a.T),
    "reversed": lambda a: (a, a[::-1, ::-1]),
    "broadcast": lambda a: (np.broadcast_to(a[3], a.shape), a),
    "halves": lambda a: (a[:, :75], a[:, 75:]),
    "overlapping halves": lambda a: (a[:, :100], a[:, 50:]),
}


@for_each(CALLS_WITH_OUT)
@pytest.mark.parametrize("overlap", OVERLAPS)
def test_out_may_overlap_an_input(call, overlap):
    for which in range(call.inputs):
        source, out = OVERLAPS[overlap](call.arrays((150, 150))[which])
        arrays = call.arrays(source.shape)
        arrays[which] = source
        expected = call(*(array.copy() for array in arrays))
        result = call.into([out, np.empty_like(out)], *arrays)
        assert_same_result(call, result, expected)


@pytest.mark.parametrize(
    "run",
    [
        lambda a, **out: fa.silu(a, bias=a[2], **out),
        lambda a, **out: fa.prelu(a, a[:, 0], axis=1, **out),
        lambda a, **out: fa.prelu_backward(a, x=a, weight=a[2], **out),
        lambda a, **out: fa.softmax(a, bias=a[2], **out),
        lambda a, **out: fa.softmax(a, bias=a, temperature=2.0, **out),
        lambda a, **out: fa.logsumexp_backward(a[2], x=a, axis=1, **out),
        lambda a, **out: fa.cross_entropy_with_grad(a, np.arange(200), weight=a[2], **out),
        lambda a, **out: fa.binary_cross_entropy_with_grad(
            a, a, weight=a[2], pos_weight=a.T, **out
        ),
    ],
)
def test_out_may_overlap_a_side_operand(run):
    a = np.random.default_rng(0).random((200, 200))
    expected = run(a.copy())
    assert_same_bits(run(a, out=a), expected)


def test_logsumexp_into_its_own_input():
    x = normal((200, 200))
    expected = fa.logsumexp(x, 0)
    out = x[:, -1]
    assert fa.logsumexp(x, 0, out=out) is out
    assert_same_bits(out, expected)


@for_each(CALLS_WITH_OUT)
@pytest.mark.parametrize("layout", ["c", "fortran", "swapped", "unaligned"])
def test_in_place_allocates_nothing_of_the_arrays_size(call, layout):
    arrays = [LAYOUTS[layout](array) for array in call.arrays((1000, 1000))]
    tracemalloc.start()
    call.into(arrays[: call.outputs], *arrays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000


def test_sides_are_not_expanded_or_converted_whole():
    x = normal((40, 200, 200))
    bias = np.broadcast_to(normal((200, 200), F64), x.shape)
    target = x > 0
    tracemalloc.start()
    fa.softmax(x, bias=bias, where=target[0], out=x)
    fa.binary_cross_entropy_with_grad(x, target, weight=bias, out=x)
    fa.swiglu_backward(
        x[..., 100:], gate=x[..., :100], value=x[..., 100:], out=(x[..., :100], x[..., 100:])
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000


@for_each(CALLS)
@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_16_bit_results_are_those_of_float32_rounded(call, dtype):
    for shape in [*SHAPES, (2, 20_000)]:
        arrays = call.arrays(shape, dtype)
        expected = as_tuple(call(*(array.astype(F32) for array in arrays)))
        rounded = [call.name == "logsumexp" or part.shape == shape for part in expected]
        if call.name == "prelu_backward":
            rounded = [True, False]
        with np.errstate(over="ignore"):
            expected = [a.astype(dtype) if r else a for a, r in zip(expected, rounded, strict=True)]
        assert_same_bits(call(*arrays), tuple(expected))


@pytest.mark.parametrize("curve", list(curves()), ids=str)
@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_every_16_bit_input(curve, dtype):
    x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    with np.errstate(all="ignore"):
        expected = curve.evaluate(fa, x.astype(F32)).astype(dtype)
    assert_same_bits(curve.evaluate(fa, x), expected)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_rounding_to_16_bits_of_ties_overflows_and_nans(dtype):
    kept = np.arange(1 << 19, dtype=np.uint32)[:, None] << 13
    values = (kept | np.uint32([0, 1, 0xFFF, 0x1000, 0x1001, 0x1FFF])).view(F32).ravel()
    values = values[~(np.abs(values) < 1e-35)]
    with np.errstate(all="ignore"):
        expected = values.astype(dtype)
    got = fa.hardtanh(np.zeros(len(values), dtype), -np.inf, np.inf, bias=values)
    assert_same_bits(got, expected)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (np.ones(3, F32), np.ones(3, F64), F64),
        (np.ones(3, F16), np.ones(3, F32), F32),
        (np.ones(3, F16), np.ones(3, BF16), F32),
        (np.full(3, 0.1, F16), np.ones(3, F64), F64),
        (np.full(3, 0.1, BF16), np.ones(3, F64), F64),
        (np.ones(3, F32), np.array([-3, 2**40, 1]), F32),
        (np.ones(3, F16), np.array([-3, 2049, 1], np.int16), F16),
        (np.ones(3, BF16), [0.1, 0.2, 0.3], BF16),
        (np.ones(3, F32), [0.1, 0.2, 0.3], F32),
        (np.array([200, 0, 1], np.uint8), np.array([True, False, True]), F64),
        (np.array([2**63, 0, 1], np.uint64), np.array([-1, 0, 1], ">i4"), F64),
        (np.float32(2), 0.1, F32),
        (np.float32(2), np.float64(0.1), F64),
        (2, True, F64),
    ],
)
def test_dtypes_promote(first, second, expected):
    for a, b in [(first, second), (second, first)]:
        clean_a, clean_b = np.asarray(a).astype(expected), np.asarray(b).astype(expected)
        assert_same_bits(fa.silu_backward(a, x=b), fa.silu_backward(clean_a, x=clean_b))
        assert_same_bits(fa.swiglu(gate=a, value=b), fa.swiglu(gate=clean_a, value=clean_b))
        assert_same_bits(fa.softmax_backward(a, y=b), fa.softmax_backward(clean_a, y=clean_b))
        assert fa.swiglu(gate=a, value=b).dtype == expected


@every_float
def test_sides_and_parameters_leave_the_dtype_alone(dtype):
    x, side = normal((3, 4), dtype), np.linspace(0, 1, 4)
    assert fa.elu(x, np.float64(2), bias=side).dtype == dtype
    assert fa.softmax(x, temperature=np.float64(2), bias=side).dtype == dtype
    assert fa.prelu(x, side).dtype == dtype
    loss, gradient = fa.cross_entropy_with_grad(x, np.full((3, 4), 0.25), weight=side)
    assert (loss.dtype, gradient.dtype) == (F64 if dtype == F64 else F32, dtype)


@for_each(SAMPLE_CALLS)
def test_lists_read_only_and_memory_mapped_arrays(call, tmp_path):
    arrays = call.arrays((4, 5), F64)
    expected = call(*arrays)
    assert_same_bits(call(*(array.tolist() for array in arrays)), expected)
    for number, array in enumerate(arrays):
        np.save(tmp_path / f"{number}.npy", array)
    result = call(*(np.load(tmp_path / f"{n}.npy", mmap_mode="r") for n in range(len(arrays))))
    assert_same_bits(result, expected)
    assert not any(isinstance(part, np.memmap) for part in as_tuple(result))


@for_each(SAMPLE_CALLS)
def test_no_rows(call):
    result = call(*call.arrays((0, 5)))
    assert all(part.shape == (0, 5) for part in call.shaped(result))
    assert not any(np.any(part) for part in as_tuple(result))


def test_a_0d_result_is_a_numpy_scalar():
    for result in (
        fa.relu(2),
        fa.softmax(3.0),
        fa.logsumexp([2]),
        fa.glu(gate=0, value=np.array(4.0)),
    ):
        assert type(result) is np.float64
    assert type(fa.tanh(np.array(0, F16))) is np.float16
    out = np.zeros(())
    assert fa.relu(2, out=out) is out
    assert out == 2


def test_a_new_result_follows_the_first_operands_order():
    c = normal((3, 4, 5))
    rolled = LAYOUTS["rolled"](c)
    assert fa.tanh(np.asfortranarray(c)).flags.f_contiguous
    assert fa.softmax(rolled).strides == rolled.strides
    assert fa.tanh_backward(rolled, x=c).strides == rolled.strides
    assert fa.tanh_backward(np.broadcast_to(np.float32(1), c.shape), x=rolled).flags.c_contiguous
    assert fa.tanh(np.broadcast_to(c.T[:, :1], (5, 4, 3))).flags.c_contiguous


def test_many_axes():
    x = normal((2,) * 12 + (1,) * 20).transpose(np.random.default_rng(0).permutation(32))
    assert_same_bits(fa.gelu(x[::-1]), fa.gelu(x[::-1].copy()))
    np.testing.assert_allclose(
        fa.softmax(x, tuple(range(0, 32, 2))).sum(tuple(range(0, 32, 2))), 1, 1e-5
    )


@every_float
@pytest.mark.parametrize("offset", [0, 1, 24])
def test_an_output_that_bypasses_the_cache(dtype, offset):
    row = normal(4099, dtype)
    x = np.tile(row, (26_000_000 // row.nbytes, 1))
    out = offset_by(np.zeros_like(x), offset)
    for function in (fa.silu, fa.softmax):
        assert (function(x, out=out).view(np.uint8) == function(row).view(np.uint8)).all()
