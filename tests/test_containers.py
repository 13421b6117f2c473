"""Dask arrays stay lazy and right; xarray and pandas objects keep their labels."""

import numpy as np
import pytest

import fastact as fa
from helpers import HALVES, assert_same_bits, normal
from reference.activations import ACTIVATIONS

da = pytest.importorskip("dask.array")
pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")

X = normal((6, 10, 8))
CHUNKS = [-1, (2, 3, 2), (6, 1, 8), ((1, 5), (9, 1), (3, 4, 1))]
every_chunking = pytest.mark.parametrize("chunks", CHUNKS, ids=str)


def unreadable(array):
    def fail(block):
        raise AssertionError("computed too early")

    return array.map_blocks(fail, meta=array._meta)


def check(function, x, chunks, *arguments, **options):
    lazy = da.from_array(x, chunks)
    function(unreadable(lazy), *arguments, **options)
    result = function(lazy, *arguments, **options)
    eager = {name: np.asarray(v) if isinstance(v, da.Array) else v for name, v in options.items()}
    expected = function(x, *arguments, **eager)
    assert isinstance(result, da.Array)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(result.compute(), expected, rtol=2e-6, atol=1e-7, strict=True)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_lazy_activations(name):
    check(getattr(fa, name), X, (2, 3, 2))


@every_chunking
def test_lazy_parameters_and_vectors(chunks):
    check(fa.elu, X, chunks, 0.3, bias=normal(8, float))
    check(fa.hardtanh, X, chunks, -2, 3, bias=da.from_array(normal(8), 3))
    check(fa.gelu, X.astype(np.int8), chunks)
    check(fa.prelu, X, chunks, normal(10), axis=1)
    check(fa.prelu, X, chunks, normal(8).tolist(), axis=-1)
    check(fa.prelu, X, chunks, 0.25)
    check(fa.prelu, X, chunks, [0.25])


@every_chunking
@pytest.mark.parametrize("axis", [-1, 0, (0, 2), None])
def test_lazy_softmax_family(chunks, axis):
    x = X.copy()
    x[0, 0, :2], x[1, 1], x[2, 2, 3] = np.inf, -np.inf, 1e4
    sides = {"where": normal((10, 1), seed=1) > -2, "bias": da.from_array(normal((6, 1, 8)), 5)}
    for function in (fa.softmax, fa.log_softmax):
        check(function, x, chunks, axis)
        check(function, X, chunks, axis, temperature=2, **sides)
    for keepdims in (False, True):
        check(fa.logsumexp, x, chunks, axis, keepdims=keepdims)
        check(fa.logsumexp, X, chunks, axis, keepdims=keepdims, **sides)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_a_lazy_16_bit_logsumexp_is_rounded_once(dtype):
    x = normal((40, 64), dtype)
    assert_same_bits(fa.logsumexp(da.from_array(x, 4), 1).compute(), fa.logsumexp(x, 1))


def test_lazy_results_have_names_of_their_own():
    lazy = da.from_array(X, 3)
    results = [fa.relu(lazy), fa.tanh(lazy), fa.elu(lazy), fa.elu(lazy, 2), fa.softmax(lazy)]
    results += [fa.log_softmax(lazy), fa.softmax(lazy, 0), fa.softmax(lazy, temperature=2)]
    assert len({result.name for result in results}) == len(results)
    assert fa.elu(lazy).name == results[2].name


def test_unknown_chunk_sizes():
    lazy = da.from_array(X[0], (3, 8))
    np.testing.assert_array_equal(fa.relu(lazy[lazy > 1]).compute(), X[0][X[0] > 1])
    np.testing.assert_allclose(fa.softmax(lazy[lazy[:, 0] > 0]).compute().sum(1), 1, rtol=1e-6)


def test_bad_lazy_calls_fail_at_once():
    lazy = unreadable(da.from_array(X, 3))
    for error, message, call in [
        (ValueError, "temperature", lambda: fa.softmax(lazy, temperature=0)),
        (ValueError, "axis", lambda: fa.logsumexp(lazy, 3)),
        (ValueError, r"bias has shape \(7,\)", lambda: fa.relu(lazy, bias=np.ones(7))),
        (ValueError, r"bias has shape \(1,\)", lambda: fa.relu(lazy, bias=np.ones(1))),
        (ValueError, r"where has shape \(9, 8\)", lambda: fa.softmax(lazy, where=X[0, 1:] > 0)),
        (TypeError, "where must be boolean", lambda: fa.softmax(lazy, where=X)),
        (TypeError, "masked", lambda: fa.relu(da.ma.masked_less(lazy, 0))),
        (TypeError, "other-libraries.md", lambda: fa.relu(lazy, out=X.copy())),
        (TypeError, "other-libraries.md", lambda: fa.relu(X, out=lazy)),
        (TypeError, "other-libraries.md", lambda: fa.relu(X, bias=lazy[0, 0])),
        (TypeError, "other-libraries.md", lambda: fa.relu_backward(X, x=xr.DataArray(lazy))),
        (TypeError, "other-libraries.md", lambda: fa.swiglu(gate=lazy, value=lazy)),
        (TypeError, "other-libraries.md", lambda: fa.cross_entropy(lazy[0], [0] * 10)),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.fixture
def labelled():
    coords = {"time": np.arange(6) * 10, "kind": list("abcdefgh")}
    return xr.DataArray(X, coords, ("time", "place", "kind"), name="score", attrs={"model": "m"})


@pytest.mark.parametrize("lazy", [False, True])
def test_xarray_keeps_its_labels(labelled, lazy):
    x = labelled.chunk(3) if lazy else labelled
    keep = (labelled > 0).isel(place=0, drop=True).transpose()
    for result, values in [
        (fa.silu(x, bias=labelled[0, 0]), fa.silu(X, bias=X[0, 0])),
        (fa.prelu(x, labelled[:, 0, 0], axis="time"), fa.prelu(X, X[:, 0, 0], axis=0)),
        (fa.log_softmax(x), fa.log_softmax(X)),
        (fa.softmax(x, "kind", where=keep), fa.softmax(X, where=X[:, :1] > 0)),
    ]:
        assert (result.chunks is not None) == lazy
        assert (result.name, result.attrs) == ("score", {"model": "m"})
        xr.testing.assert_allclose(result, labelled.copy(data=values))
    np.testing.assert_allclose(
        fa.logsumexp(x, ("time", "kind")), fa.logsumexp(X, (0, 2)), rtol=1e-6
    )


def test_pandas_keeps_its_labels():
    frame = pd.DataFrame(X[0], index=np.arange(10) * 3, columns=list("abcdefgh"))
    bias = frame.iloc[0]
    for result, values in [
        (fa.tanh(frame, bias=bias), fa.tanh(X[0], bias=X[0, 0])),
        (fa.softmax(frame, 0, where=frame > 0), fa.softmax(X[0], 0, where=X[0] > 0)),
    ]:
        pd.testing.assert_frame_equal(result, pd.DataFrame(values, frame.index, frame.columns))
    pd.testing.assert_series_equal(fa.relu(frame["c"]), frame["c"].clip(lower=0))
    out = np.empty_like(X[0])
    assert fa.relu(frame, out=out) is out


def test_labels_that_disagree_are_refused(labelled):
    frame = labelled[:, 0].to_pandas()
    for call in [
        lambda: fa.relu(labelled, bias=labelled[0, 0, ::-1]),
        lambda: fa.relu(labelled, bias=labelled[0, :8, 0]),
        lambda: fa.softmax(frame, bias=frame.iloc[0, ::-1]),
    ]:
        with pytest.raises(ValueError, match="labels of bias"):
            call()
