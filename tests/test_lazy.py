"""Dask arrays stay lazy, and give what NumPy arrays do however they are chunked."""

import itertools
import pickle

import numpy as np
import pytest

import fastact as fa
from fastact._description import Holds, Option
from helpers import HALVES, as_tuple, assert_same_bits, normal, with_oracle
from named_calls import CASES, LAZY_CASES, SIZE, assert_close, for_each_case, one_of_each_kind
from reference.errors import assert_within
from reference.rows import Rows
from reference.statistics import weighted_logsumexp

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
pytest.importorskip("dask.callbacks")

KINDS = one_of_each_kind(LAZY_CASES)
LOSSES = [case for case in KINDS if case.takes(Option.REDUCTION)]


@pytest.fixture(autouse=True)
def nothing_is_computed_unasked():
    def refuse(*_, **__):
        raise AssertionError("computed too early")

    with dask.config.set(scheduler=refuse):
        yield


@pytest.fixture(autouse=True)
def even_short_rows_stay_split(monkeypatch):
    monkeypatch.setattr("fastact._containers.lazy.chunks.SHORTEST_PIECE", 1)


def computed(results):
    """Also checks that every block has the shape and dtype that its array claims."""
    results = as_tuple(results)
    blocks = dask.compute(*(each.to_delayed().tolist() for each in results), scheduler="sync")
    values = []
    for result, nested in zip(results, blocks, strict=True):
        for index in np.ndindex(result.numblocks):
            block = nested
            for k in index:
                block = block[k]
            assert (block.dtype, block.ndim) == (result.dtype, result.ndim)
            claimed = [sizes[k] for sizes, k in zip(result.chunks, index, strict=True)]
            assert all(np.isnan(a) or a == b for a, b in zip(claimed, block.shape, strict=True))
        values.append(np.block(nested))
    return tuple(values)


def chunked(array, *choices):
    """An axis of the usual size is cut as the next of the choices says, and any other in two."""
    choices = itertools.cycle(choices)
    chunks = [next(choices) if n == SIZE else (n // 2, n - n // 2) for n in array.shape]
    return da.from_array(array, tuple(chunks))


def check(function, arrays, chunks, **options):
    lazy = {name: da.from_array(each, chunks) for name, each in arrays.items()}
    assert_close(computed(function(**lazy, **options)), function(**arrays, **options))


@for_each_case(LAZY_CASES)
def test_every_operand_in_chunks_of_its_own(case):
    plain = case.plain()
    cuts = itertools.cycle([[(3, 1), (0, 2, 0, 2)], [(4,), (1, 3)], [(2, 2, 0), (4,)]])
    lazy = {name: chunked(each, *next(cuts)) for name, each in plain.items()}
    assert_close(computed(case(lazy)), case(plain))


@for_each_case(KINDS)
def test_one_lazy_operand_is_enough(case):
    plain = case.plain()
    for name in plain:
        assert_close(
            computed(case({**plain, name: chunked(plain[name], (4,), (1, 3))})), case(plain)
        )


@for_each_case(KINDS)
def test_without_optional_operands_and_with_lists(case):
    case, lead = case.required(), case.description.lead
    lists = {name: each.tolist() for name, each in case.plain().items()}
    values = case.plain()[lead]
    expected = case({**lists, lead: values})
    assert_close(computed(case({**lists, lead: chunked(values, (3, 1))})), expected)


@for_each_case(KINDS)
@pytest.mark.parametrize("dim", "abc")
def test_chunks_of_unknown_size(case, dim):
    """Filtering leaves chunks of 1, 0 and 2 items."""
    keep = np.array([True, False, True, True])
    plain, lazy = case.plain(), {}
    if dim == "c" and any(each.blocks > 1 for each in case.operands):
        pytest.skip("a cell's gates cannot be filtered like its state")
    for each in case.operands:
        values = plain[each.name] % 3 if each.holds is Holds.INDICES else plain[each.name]
        plain[each.name], lazy[each.name] = values, da.from_array(values, 3)
        if dim in case.dims_of(each):
            before = (slice(None),) * case.plain_dims(each).index(dim)
            array = lazy[each.name].rechunk({len(before): (1, 1, 2)})
            plain[each.name] = values[(*before, keep)]
            lazy[each.name] = array[(*before, da.from_array(keep, ((1, 1, 2),)))]
    options = {"reduction": "mean"} if case.takes(Option.REDUCTION) else {}
    assert_close(computed(case(lazy, **options)), case(plain, **options))


@for_each_case(KINDS)
@pytest.mark.parametrize("length", [0, 1])
def test_an_axis_of_nothing_but_empty_chunks_or_one_item(case, length):
    plain, lazy = case.plain(), {}
    for each in case.operands:
        lazy[each.name] = plain[each.name]
        if "a" in case.dims_of(each):
            plain[each.name] = plain[each.name][:length]
            lazy[each.name] = da.from_array(plain[each.name], {0: (0, length, 0)})
    assert_close(computed(case(lazy)), case(plain))


@for_each_case(KINDS)
@pytest.mark.parametrize("dtype", [np.dtype(float), *HALVES], ids=str)
def test_a_lead_of_another_dtype(case, dtype):
    lead = case.description.lead
    plain = case.plain(dtype)
    plain |= {e.name: case.plain()[e.name] for e in case.operands if e.holds is not Holds.DATA}
    lazy = {**plain, lead: chunked(plain[lead], (4,), (1, 3))}
    options = {"reduction": "mean"} if case.takes(Option.REDUCTION) else {}
    assert_close(computed(case(lazy, **options)), case(plain, **options))


@for_each_case(KINDS)
def test_xarray_keeps_its_data_lazy(case):
    xr = pytest.importorskip("xarray")
    arrays = {e.name: xr.DataArray(case.values(e), dims=case.dims_of(e)) for e in case.operands}
    lead = case.description.lead
    lazy = {
        name: (each if name == lead else each.T).chunk(a=3) if "a" in each.dims else each
        for name, each in arrays.items()
    }
    assert_close(computed(tuple(each.data for each in case(lazy))), case(case.plain()))


def test_a_table_beside_a_lazy_operand_gives_a_lazy_result():
    x = normal((4, 6))
    table = pytest.importorskip("pandas").DataFrame(x)
    assert_close(computed(fa.relu(table, bias=da.from_array(x[0]))), fa.relu(x, bias=x[0]))


@for_each_case(LOSSES)
@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_a_loss_is_reduced_over_all_chunks(case, reduction):
    for form in (case, case.required()):
        plain = form.plain()
        if any(each.holds is Holds.INDICES for each in form.operands):
            plain["target"][0] = plain["target"][1, :3] = -100  # a whole chunk, and most of one
        lazy = {name: chunked(each, (1, 1, 2), (4,)) for name, each in plain.items()}
        assert_close(computed(form(lazy, reduction=reduction)), form(plain, reduction=reduction))


def test_means_at_their_edges():
    logits, ignored = normal((4, 3)), np.full(4, -100)
    check(fa.cross_entropy_with_grad, {"logits": logits, "target": ignored}, 2)
    # The first chunk has no weight, and yet a loss.
    arrays = {"logits": logits, "target": np.array([0, 0, 1, 2]), "weight": np.arange(3)}
    check(fa.cross_entropy_with_grad, arrays, 2, label_smoothing=0.5)
    huge = da.full(64, 1e37, dtype=np.float32, chunks=48)
    assert computed(fa.binary_cross_entropy_with_logits(huge, np.zeros(64))) == (np.float32(1e37),)


def edge_rows():
    x = normal((9, 8))
    x[0, [0, 1, 5]], x[1], x[2, :4], x[3, 6], x[4, 2] = np.inf, -np.inf, -np.inf, np.nan, 200
    x[5] += 1e5
    x[6] = [3e38, -3e38] * 4
    x[7] = [1, 0, 1, 0, 0, 0, 1, 0]
    return x


@pytest.mark.parametrize("chunks", [(5, 3), (9, 1)], ids=str)
def test_split_rows_at_their_edges(chunks):
    x, grad = edge_rows(), normal((9, 8), seed=1)
    where = np.broadcast_to(np.arange(8) // 3 != 2, x.shape)
    for sides in [{}, {"where": where}, {"bias": np.full(x.shape, -1e9)}, {"bias": grad}]:
        for function in (fa.softmax, fa.log_softmax, fa.logsumexp):
            lazy = computed(function(da.from_array(x, chunks), 1, **sides))[0]
            np.testing.assert_allclose(lazy, function(x, 1, **sides), rtol=4e-6, atol=1e-36)
        check(fa.logsumexp_backward, {"x": x}, chunks, grad=grad[:, 0], axis=1, **sides)
    for temperature in (0, 1e-30, 1e38, np.arange(9)[:, None]):
        for bias in (None, grad):
            check(fa.softmax, {"x": x}, chunks, temperature=temperature, bias=bias)
    grad[~where] = np.inf
    for function, backward in [
        (fa.softmax, fa.softmax_backward),
        (fa.log_softmax, fa.log_softmax_backward),
    ]:
        check(backward, {"grad": grad, "y": function(x, where=where)}, chunks, temperature=2)


@pytest.mark.parametrize("return_sign", [False, True])
def test_signed_sums_over_split_rows(return_sign):
    """Sums that are 0 or negative, in one chunk or in all, and sums that are not finite."""
    x = np.zeros((8, 4), np.float32)
    x[4, 0], x[5, [0, 3]], x[6, 3], x[7] = np.inf, np.inf, np.nan, -np.inf
    b = np.array(
        [[1, -1, 2, 3], [2, -2, 0, 0], [-2, 1, 4, 0], [-2, 1, -4, 0], *[[-1, 1, 1, 1]] * 4]
    )
    for chunks in [(8, 2), (3, 1)]:
        check(fa.logsumexp, {"x": x, "b": b}, chunks, axis=1, return_sign=return_sign)
        check(fa.logsumexp, {"x": x}, chunks, axis=1, return_sign=return_sign)
        check(fa.logsumexp_backward, {"x": x, "b": b}, chunks, axis=1, grad=np.ones(8, "f4"))


@with_oracle
def test_sums_that_cancel_between_chunks_keep_the_stated_bound(dtype):
    x, b = normal((50, 40), dtype, sigma=0.01) + 1e4, np.repeat([1, -1], 20)
    log, sign = computed(
        fa.logsumexp(da.from_array(x, 10), 1, b=b, return_sign=True, keepdims=True)
    )
    exact, exact_sign, _ = weighted_logsumexp(x, 1, b)
    assert_within(log, *exact, dtype)
    np.testing.assert_array_equal(sign, exact_sign)


@with_oracle
@pytest.mark.parametrize("axis", [0, 1, None])
def test_split_rows_keep_the_stated_bounds(dtype, axis):
    x = normal((48, 300), dtype) * np.geomspace(0.01, 8, 48, dtype=dtype)[:, None] + 100
    lazy = da.from_array(x, (16, 17))
    for options in [{}, {"temperature": 0.7}, {"bias": normal(300), "where": normal(300) > -3}]:
        with np.errstate(all="ignore"):
            rows = Rows(x, axis, **options)
            for function, exact in [
                (fa.softmax, rows.softmax()),
                (fa.log_softmax, rows.log_softmax()),
            ]:
                assert_within(computed(function(lazy, axis, **options))[0], *exact, dtype)


def test_split_rows_keep_small_values_and_drop_subnormals():
    x = da.from_array(np.float32([0, -40, -80, -90]), 2)
    assert computed(fa.log_softmax(x))[0][0] == pytest.approx(-4.248354e-18, rel=1e-6, abs=0)
    assert computed(fa.log_softmax(x.rechunk(1)))[0][0] == pytest.approx(
        -4.248354e-18, rel=1e-5, abs=0
    )
    assert computed(fa.logsumexp(x.rechunk(1)))[0] == pytest.approx(4.248354e-18, rel=1e-6, abs=0)
    assert computed(fa.softmax(x))[0][2:].tolist() == [pytest.approx(1.804851e-35, abs=1e-40), 0]


def test_no_task_holds_a_split_row(monkeypatch):
    monkeypatch.undo()
    x, sizes = da.from_array(normal((2, 20_000)), (2, 500)), []
    results = [fa.softmax(x), fa.log_softmax(x), fa.logsumexp(x, 1)]
    results += [fa.softmax_backward(x, y=results[0]), fa.log_softmax_backward(x, y=results[1])]
    results += [fa.logsumexp_backward(1, x=x)]

    def measure(key, result, *_):
        sizes.append(np.size(result))

    with dask.callbacks.Callback(posttask=measure):
        dask.compute(*(each.sum() for each in results), scheduler="sync", optimize_graph=False)
    assert max(sizes) == 2 * 1500  # three chunks make a piece that is worth a task


def test_whole_rows_stay_within_dasks_chunk_size():
    logits, target = normal((12, 100)), np.arange(12)
    with dask.config.set({"array.chunk-size": "1200B"}):
        loss, grad = fa.cross_entropy_with_grad(da.from_array(logits, (8, 10)), target)
    assert grad.chunks == ((3, 3, 2, 3, 1), (100,))
    assert_close(computed((loss, grad)), fa.cross_entropy_with_grad(logits, target))


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_a_16_bit_result_is_rounded_once(dtype):
    x = normal((40, 64), dtype)
    lazy = da.from_array(x, (40, 4))
    assert_same_bits(computed(fa.logsumexp(lazy, 1)), fa.logsumexp(x, 1))
    assert_same_bits(
        computed(fa.softmax(lazy)), computed(fa.softmax(lazy.astype("f4")))[0].astype(dtype)
    )


def test_scalars_integers_and_kept_axes():
    x = normal((4, 6))
    check(fa.gelu, {"x": x.astype(np.int8)}, 3)
    check(fa.softmax, {"x": x.astype(np.int8)}, 3)
    check(fa.tanh_backward, {"x": x}, 3, grad=1.0)
    check(fa.softmax_backward, {"y": x}, 3, grad=2)
    check(fa.relu, {"x": x, "bias": np.array(0.5)}, 3)
    check(fa.sigmoid, {"x": np.array(0.5)}, ())
    for axis in (None, 0, ()):
        check(fa.logsumexp, {"x": x}, 3, axis=axis, keepdims=True)
    check(fa.logsumexp_backward, {"grad": x[:, :1], "x": x}, 3, axis=1)
    check(fa.cross_entropy, {"logits": x, "target": np.arange(4.0)[:, None]}, 3)
    check(fa.cross_entropy, {"logits": x[0], "target": np.array(2)}, 3, weight=np.arange(6))
    check(fa.cross_entropy, {"logits": x[0]}, 3, target=2, weight=np.arange(6))
    check(fa.kl_div_with_grad, {"logits": x[0]}, 3, target_logits=x[1], sample_weight=2)
    check(fa.swiglu, {"gate": x[0, 0, ...]}, (), value=2.0)
    for weight in (0.25, [0.25], np.arange(6)):
        check(fa.prelu_backward, {"grad": x, "x": x}, {0: 3, 1: (5, 1)}, weight=weight)


def test_results_have_names_of_their_own_and_can_be_sent():
    x = da.from_array(normal((4, 6)), 3)

    def results():
        plain = [fa.relu(x), fa.tanh(x), fa.elu(x), fa.elu(x, 2), fa.softmax(x), fa.softmax(x, 0)]
        pairs = [fa.swiglu_backward(x, gate=x, value=x), fa.cross_entropy_with_grad(x, [0] * 4)]
        return [*plain, fa.log_softmax(x), fa.softmax(x, temperature=2), *itertools.chain(*pairs)]

    names = [each.name for each in results()]
    assert len(set(names)) == len(names)
    assert names == [each.name for each in results()]
    assert_same_bits(
        computed(pickle.loads(pickle.dumps(tuple(results())))), computed(tuple(results()))
    )


def test_unknown_sizes_that_do_not_pair_up_are_refused():
    x = da.arange(6.0, chunks=3)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        fa.relu(x[x > 1], bias=np.ones(4))
    with pytest.raises(ValueError, match="differ in length"):  # 1 against 3 would broadcast
        computed(fa.relu(x[x < 4], bias=x[x > 1]))


@for_each_case(one_of_each_kind(CASES))
def test_what_cannot_be_lazy_is_refused_by_name(case):
    plain = case.plain()
    lazy = {name: da.from_array(each) for name, each in plain.items()}
    for option in (Option.OUT, Option.OFFSETS, Option.GROUPS):
        if case.takes(option):
            with pytest.raises(TypeError, match=f"{option.value}= does not go with Dask"):
                case(lazy, **{option.value: np.zeros(SIZE, int)})
    if case not in LAZY_CASES:
        with pytest.raises(TypeError, match=f"{case.description.function} does not take Dask"):
            case(lazy)
        return
    for name in set(plain) - {case.description.lead}:
        with pytest.raises(ValueError, match=rf"{name} has shape \(5,"):
            case({**lazy, name: da.ones((5,) * plain[name].ndim, dtype=plain[name].dtype)})


def test_bad_calls_fail_at_once():
    x = normal((4, 6))
    lazy, sparse = da.from_array(x, 3), pytest.importorskip("scipy.sparse")
    for error, message, call in [
        (ValueError, "temperature", lambda: fa.softmax(lazy, temperature=-1)),
        (ValueError, "axis", lambda: fa.logsumexp(lazy, 3)),
        (ValueError, "axis", lambda: fa.logsumexp(lazy, (0, 0))),
        (ValueError, "axis", lambda: fa.cross_entropy(lazy[None], [[0] * 4])),
        (ValueError, "reduction", lambda: fa.cross_entropy(lazy, [0] * 4, reduction="max")),
        (TypeError, "where", lambda: fa.softmax(lazy, where=x)),
        (TypeError, "where=", lambda: fa.softmax(lazy, bias=lazy > 0)),
        (TypeError, "masked", lambda: fa.relu(da.ma.masked_less(lazy, 0))),
        (TypeError, "masked", lambda: fa.relu(lazy, bias=np.ma.masked_less(x, 0))),
        (ValueError, r"weight has shape \(\).*\(4, 6\)", lambda: fa.layer_norm(lazy, 2.0)),
        (TypeError, "value is a lazy Delayed", lambda: fa.glu(gate=lazy, value=dask.delayed(x))),
        (TypeError, "csr_array", lambda: fa.relu(lazy, bias=sparse.csr_array(x))),
        (TypeError, "exactly one of", lambda: fa.relu_backward(lazy)),
        (TypeError, "exactly one of", lambda: fa.relu_backward(lazy, x=lazy, y=lazy)),
        (TypeError, "out=", lambda: fa.relu(x, out=lazy)),
    ]:
        with pytest.raises(error, match=message):
            call()
