"""xarray and pandas operands are matched by their labels, and results keep them."""

import numpy as np
import pytest

import fastact as fa
from fastact._description import Option
from helpers import normal
from named_calls import CASES, TABLE_CASES, assert_close, for_each_case, one_of_each_kind

pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")

ATTRS = {"model": "m"}


def ticks(dim, size):
    return [f"{dim}{k}" for k in range(size)]


def named(case):
    arrays = {}
    for each in case.operands:
        values, dims = case.values(each), case.dims_of(each)
        coords = {dim: ticks(dim, size) for dim, size in zip(dims, values.shape, strict=True)}
        arrays[each.name] = xr.DataArray(values, coords, dims, attrs=ATTRS)
    return arrays


def tables(case):
    arrays = {name: each.to_pandas() for name, each in named(case).items()}
    for each in arrays.values():
        each.attrs = ATTRS
    return arrays


def assert_named(case, results, expected):
    for output, result, values in zip(case.description.outputs, results, expected, strict=True):
        dims = case.dims_of(output)
        assert isinstance(result, xr.DataArray)
        assert result.attrs == ATTRS
        assert {dim: list(result.indexes[dim]) for dim in result.coords} == {
            dim: ticks(dim, size) for dim, size in zip(dims, values.shape, strict=True)
        }
        assert_close(result.transpose(*dims), values)


def shared_axes(case):
    """Each operand with each of its axes that another operand has too."""
    for each in case.operands:
        others = {dim for other in case.operands if other != each for dim in case.dims_of(other)}
        yield from ((each.name, k) for k, dim in enumerate(case.dims_of(each)) if dim in others)


@for_each_case(CASES)
def test_dimensions_are_matched_by_name(case):
    arrays, expected = named(case), case(case.plain())
    axis = {"axis": case.axis} if case.has_axis else {}
    assert_named(case, case(arrays), expected)
    for name in arrays if not case.takes(Option.SEED) else ():  # a mask goes by position
        rolled = arrays[name].transpose(*np.roll(arrays[name].dims, 1).tolist())
        assert_named(case, case({**arrays, name: rolled}, **axis), expected)


@for_each_case(CASES)
def test_coordinates_in_another_order_are_refused(case):
    arrays = named(case)
    for name, axis in shared_axes(case):
        flipped = arrays[name].isel({arrays[name].dims[axis]: slice(None, None, -1)})
        with pytest.raises(ValueError, match=rf"(labels|those) of {name},.*align.*to_numpy"):
            case({**arrays, name: flipped})


@for_each_case(one_of_each_kind(CASES))
def test_a_foreign_dimension_is_refused(case):
    arrays, is_cell = named(case), any(each.blocks > 1 for each in case.operands)
    for name, axis in shared_axes(case):
        renamed = arrays[name].rename({arrays[name].dims[axis]: "other"})
        if not (is_cell and arrays[name].dims[axis] in "cg"):  # these need no common name
            with pytest.raises(ValueError, match="must run along"):
                case({**arrays, name: renamed})


@for_each_case(one_of_each_kind(CASES))
def test_labelled_and_plain_operands_mix(case):
    arrays, plain = named(case), case.plain()
    expected = case(plain)
    for name in arrays:
        assert_close(case({**plain, name: xr.DataArray(plain[name])}), expected)
        if name != case.description.lead:  # without its names, there is nothing to go by
            assert_close(case({**arrays, name: plain[name]}), expected)


@for_each_case([case for case in one_of_each_kind(CASES) if case.takes(Option.OUT)])
def test_out_is_filled_and_returned(case):
    arrays, expected = named(case), case(case.plain())
    places = [k for k, output in enumerate(case.description.outputs) if output.placeable]
    for blank in [lambda r: np.zeros_like(r.data), lambda r: xr.zeros_like(r).T]:
        outs = tuple(blank(case(arrays)[k]) for k in places)
        results = case(arrays, out=outs if len(outs) > 1 else outs[0])
        for k, out in zip(places, outs, strict=True):
            assert results[k] is out
            assert_close(out if isinstance(out, np.ndarray) else out.T, expected[k])


@for_each_case(TABLE_CASES)
def test_tables_keep_their_labels_and_refuse_others(case):
    arrays, expected = tables(case), case(case.plain())
    results = case(arrays, **({"axis": "columns"} if case.has_axis else {}))
    assert_close(results, expected)
    for output, result in zip(case.description.outputs, results, strict=True):
        assert result.attrs == ATTRS
        assert [list(each) for each in result.axes] == list(
            map(ticks, case.dims_of(output), result.shape)
        )
    for name, axis in shared_axes(case):
        with pytest.raises(ValueError, match=rf"(labels|those) of {name},.*align.*to_numpy"):
            case({**arrays, name: arrays[name].sort_index(axis=axis, ascending=False)})


@for_each_case(one_of_each_kind(TABLE_CASES))
@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_nullable_and_arrow_columns(case, backend):
    if backend == "pyarrow":
        pytest.importorskip("pyarrow")
    arrays = {k: each.convert_dtypes(dtype_backend=backend) for k, each in tables(case).items()}
    assert_close(case(arrays), case(case.plain()))


@for_each_case(one_of_each_kind(CASES))
def test_a_dataset_is_mapped_over_its_variables(case):
    arrays, lead = named(case), case.description.lead
    halved = arrays[lead].copy(data=arrays[lead].data / 2)
    dataset = xr.Dataset({"u": arrays[lead], "v": halved}, {"spare": [1, 2]}, {"title": "t"})
    results = case({**arrays, lead: dataset})
    assert all(each.attrs == {"title": "t"} and "spare" in each.coords for each in results)
    assert_named(case, [each["v"] for each in results], case({**case.plain(), lead: halved.data}))


@pytest.fixture
def scores():
    coords = {"kind": ["cat", "dog"], "owner": ("photo", ["ann", "bo", "cy"]), "year": 2020}
    return xr.DataArray(normal((3, 2)), coords, ("photo", "kind"), name="score", attrs=ATTRS)


@pytest.fixture
def frame():
    return pd.DataFrame(normal((3, 2)), [7, 8, 9], ["cat", "dog"])


def test_what_a_result_keeps(scores):
    scores.encoding = {"dtype": "int16"}
    xr.testing.assert_identical(fa.relu(scores), scores.copy(data=np.maximum(scores.data, 0)))
    assert fa.relu(scores).encoding == {}
    for keepdims in (False, True):
        model = scores.sum("kind", keep_attrs=True, keepdims=keepdims)
        values = fa.logsumexp(scores.data, 1, keepdims=keepdims)
        result = fa.logsumexp(scores, "kind", keepdims=keepdims)
        xr.testing.assert_identical(result, model.copy(data=values))
        grad = fa.logsumexp_backward(result.T, x=scores, axis="kind")
        assert_close(grad, fa.softmax(scores.data) * values.reshape(3, 1))
    stacked = scores.stack(both=["photo", "kind"])
    assert fa.softmax(stacked).indexes["both"].equals(stacked.indexes["both"])
    xr.testing.assert_identical(fa.tanh(scores.variable), fa.tanh(scores).variable)
    assert isinstance(fa.relu(scores[0, 0]), xr.DataArray)


def test_a_result_without_axes_is_a_number(scores, frame):
    for x in (scores, frame):
        assert type(fa.logsumexp(x)) is np.float32
        assert type(fa.cross_entropy(x, [0, 1, 1])) is np.float32
        assert type(fa.binary_cross_entropy_with_grad(x, x > 0)[0]) is np.float32


def test_subclasses_and_names_are_kept(frame):
    class Scores(pd.DataFrame):
        pass

    assert type(fa.softmax(Scores(frame), "index")) is Scores
    pd.testing.assert_series_equal(fa.relu(frame["cat"]), frame["cat"].clip(lower=0))
    assert fa.logsumexp(frame, 1, keepdims=True).index.equals(frame.index)


def test_labels_count_even_beside_a_plain_lead(frame):
    x, target = frame.to_numpy(), frame > 0
    with pytest.raises(ValueError, match="labels of weight"):
        fa.binary_cross_entropy_with_logits(x, target, weight=frame.iloc[0, ::-1])
    assert type(fa.relu(x, bias=frame.iloc[0])) is np.ndarray
    pd.testing.assert_frame_equal(fa.relu_backward(frame, x=x), frame.clip(lower=0))


def test_xarray_and_pandas_labels_are_compared(scores, frame):
    assert_close(fa.relu(scores, bias=frame.iloc[0]), fa.relu(scores.data, bias=frame.values[0]))
    with pytest.raises(ValueError, match="labels of bias"):
        fa.relu(scores, bias=frame.iloc[0, ::-1])


def test_targets_as_tables_hold_them(frame):
    kinds = pd.Series(["dog", "cat", "dog"], frame.index, dtype="category")
    expected = fa.cross_entropy(frame.to_numpy(), [1, 0, 1])
    for target in (kinds.cat.codes, kinds.cat.codes.to_frame("kind"), pd.get_dummies(kinds)):
        assert_close(fa.cross_entropy(frame, target), expected)
    with pytest.raises(TypeError, match=r"target must hold numbers.*category"):
        fa.cross_entropy(frame, kinds)


def test_groups_go_with_the_rows(scores, frame):
    numbers = [1, 0, 1]
    groups = pd.Series(numbers, frame.index, dtype="Int64")
    y = fa.softmax(frame, "index", groups=groups)
    assert y.index.equals(frame.index)
    assert_close(y, fa.softmax(frame.to_numpy(), 0, groups=numbers))
    assert_close(fa.softmax(frame, 0, offsets=pd.Series([0, 1, 3]))[:1], np.ones((1, 2), "f4"))
    with pytest.raises(ValueError, match="labels of groups"):
        fa.softmax(frame, "index", groups=groups[::-1])

    # A result for each group is numbered as the groups are.
    expected = fa.logsumexp(frame.to_numpy(), 0, groups=numbers)
    totals = fa.logsumexp(frame, "index", groups=groups)
    pd.testing.assert_frame_equal(totals, pd.DataFrame(expected, columns=frame.columns))
    options = {"axis": "photo", "groups": xr.DataArray(numbers, dims="photo")}
    assert_close(
        fa.softmax(scores, temperature=xr.DataArray([2, 3], dims="group"), **options),
        fa.softmax(scores.data, 0, temperature=[[2], [3]], groups=numbers),
    )
    totals = fa.logsumexp(scores, **options)
    assert set(totals.coords) == {"kind", "year"}
    assert_close(
        fa.logsumexp_backward(totals.rename(photo="group").T, x=scores, **options),
        fa.logsumexp_backward(expected, x=scores.data, axis=0, groups=numbers),
    )


def test_one_slope_for_all(scores, frame):
    for x in (scores, frame):
        for weight in (0.25, [0.25], xr.DataArray(0.25)):
            grad_x, grad_weight = fa.prelu_backward(x, x=x, weight=weight)
            assert type(grad_x) is type(x)
            assert_close(grad_weight, fa.prelu_backward(x.values, x=x.values, weight=weight)[1])


def test_mixed_columns_and_missing_values():
    table = pd.DataFrame({"f": np.float32([0, 2]), "b": [True, False], "i": np.int8([-1, 3])})
    assert_close(fa.relu(table), np.float32([[0, 1, 0], [2, 0, 3]]))
    for dtype, wide in [("Float32", "f4"), ("Int64", "f8"), ("boolean", "f8"), ("Sparse", "f8")]:
        column = pd.Series([1, None, 0]).astype(dtype)
        assert_close(fa.relu(column), np.array([1, np.nan, 0], wide))
    with pytest.raises(ValueError, match="where has missing values"):
        fa.softmax([1, 2], where=pd.Series([True, None], dtype="boolean"))
    with pytest.raises(TypeError, match="where="):
        fa.softmax([1, 2], bias=pd.Series([True, None], dtype="boolean"))
    with pytest.raises(TypeError, match="x must hold numbers, but its column 'name'"):
        fa.relu(table.assign(name=["a", "b"]))


def test_refusals_name_their_cause(scores, frame):
    dataset = scores.to_dataset()
    for error, message, call in [
        (ValueError, "'time' is not one of", lambda: fa.softmax(scores, "time")),
        (ValueError, "'columns' is not one of", lambda: fa.softmax(frame["cat"], "columns")),
        (ValueError, "axis 2", lambda: fa.softmax(scores, 2)),
        (ValueError, "value must run along", lambda: fa.glu(gate=scores, value=scores[0])),
        (ValueError, "bias has 2 dimensions", lambda: fa.relu(scores[0], bias=scores)),
        (ValueError, "target has the dim.*axis=", lambda: fa.cross_entropy(scores.T, scores[:, 0])),
        (ValueError, r"other axis.*\[:, None\]", lambda: fa.relu(frame, bias=frame["cat"])),
        (ValueError, "other axis.*transpose", lambda: fa.glu(gate=frame, value=frame.T)),
        (TypeError, "out is a DataFrame", lambda: fa.relu(frame, out=frame)),
        (TypeError, "exactly one of", lambda: fa.relu_backward(scores)),
        (TypeError, "bias is a Dataset", lambda: fa.relu(scores, bias=dataset)),
        (TypeError, "out=", lambda: fa.relu(dataset, out=scores.data)),
        (ValueError, "variables", lambda: fa.relu(dataset, bias=dataset.rename(score="other"))),
        (ValueError, "variable 'n'", lambda: fa.softmax(dataset.assign(n=1.0), "kind")),
    ]:
        with pytest.raises(error, match=message):
            call()
