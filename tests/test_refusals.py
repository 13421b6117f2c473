"""Bad input gets an error that names the cause, and nothing is written."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from scipy.sparse import csr_array

import fastact as fa
from helpers import CALLS_WITH_OUT, SAMPLE_CALLS, assert_same_bits, for_each, normal

X = normal((3, 4))
CUBE = normal((2, 3, 4))
LABELS = [0, 1, 2]
BAD_ARRAYS = {
    "complex": (X.astype(complex), "complex128"),
    "object": (X.astype(object), "object"),
    "string": (X.astype("U5"), "U5"),
    "time": (np.zeros((3, 4), "m8[s]"), "timedelta"),
    "record": (np.zeros((3, 4), [("a", "u2")]), "dtype"),
    "masked": (np.ma.masked_less(X, 0), "masked"),
}
if np.dtype(np.longdouble).itemsize > 8:
    BAD_ARRAYS["long double"] = (X.astype(np.longdouble), str(np.dtype(np.longdouble)))
READ_ONLY = np.zeros((3, 4), np.float32)
READ_ONLY.flags.writeable = False
BAD_OUTS = {
    "list": (X.tolist(), TypeError, "NumPy array"),
    "masked": (np.ma.zeros((3, 4), np.float32), TypeError, "mask"),
    "dtype": (np.zeros((3, 4)), TypeError, "float64"),
    "integer": (np.zeros((3, 4), np.int32), TypeError, "int32"),
    "shape": (np.zeros((4, 3), np.float32), ValueError, "shape"),
    "larger": (np.zeros((1, 3, 4), np.float32), ValueError, "shape"),
    "read-only": (READ_ONLY, ValueError, "read-only"),
    "repeated": (
        as_strided(np.zeros(4, np.float32), (3, 4), (0, 4)),
        ValueError,
        "overlaps itself",
    ),
    "windows": (
        as_strided(np.zeros(12, np.float32), (3, 4), (12, 4)),
        ValueError,
        "overlaps itself",
    ),
    "half items": (
        as_strided(np.zeros(12, np.float32), (3, 4), (16, 2)),
        ValueError,
        "overlaps itself",
    ),
}


@for_each(SAMPLE_CALLS)
@pytest.mark.parametrize("kind", BAD_ARRAYS)
def test_bad_arrays(call, kind):
    bad, cause = BAD_ARRAYS[kind]
    for which in range(call.inputs):
        arrays = call.arrays((3, 4))
        arrays[which] = bad
        with pytest.raises(TypeError, match=rf"^(x|y|grad|gate|value|logits|target) .*{cause}"):
            call(*arrays)


@for_each(CALLS_WITH_OUT)
@pytest.mark.parametrize("kind", BAD_OUTS)
def test_bad_outs(call, kind):
    bad, error, cause = BAD_OUTS[kind]
    good = np.zeros((3, 4), np.float32)
    with pytest.raises(error, match=f"^out.*{cause}"):
        call.into([good, bad][-call.outputs :], *call.arrays((3, 4)))
    assert not good.any()


def test_an_out_with_tangled_but_distinct_items_is_taken():
    out = as_strided(np.zeros(20, np.float32), (3, 4), (16, 12))
    assert_same_bits(fa.relu(X, out=out), np.maximum(X, 0))


@for_each([call for call in SAMPLE_CALLS if call.inputs > 1])
def test_data_operands_never_broadcast(call):
    arrays = call.arrays((3, 4))
    with pytest.raises(ValueError, match="shape"):
        call(*arrays[:-1], arrays[-1][:1])


REFUSALS = [
    (TypeError, "exactly one", fa.relu_backward, [X], {}),
    (TypeError, "exactly one", fa.relu_backward, [X], {"x": X, "y": X}),
    (TypeError, "positional", fa.relu_backward, [X, X], {}),
    (TypeError, "positional", fa.swiglu, [X, X], {}),
    (TypeError, "^x must be an array", fa.relu, [None], {}),
    (ValueError, "^x is not a rectangular", fa.relu, [[[1], [2, 3]]], {}),
    *(
        (ValueError, "pass x=", getattr(fa, name + "_backward"), [X], {"y": X})
        for name in ("gelu", "gelu_tanh", "silu", "mish", "hardswish")
    ),
    (
        ValueError,
        "negative_slope.*pass x=",
        fa.leaky_relu_backward,
        [X],
        {"y": X, "negative_slope": -1.0},
    ),
    (ValueError, "alpha.*pass x=", fa.elu_backward, [X], {"y": X, "alpha": 0.0}),
    (ValueError, "alpha.*pass x=", fa.celu_backward, [X], {"y": X, "alpha": -1.0}),
    (ValueError, "^bias goes with x=", fa.relu_backward, [X], {"y": X, "bias": X[0]}),
    (ValueError, "^bias has shape", fa.relu, [X], {"bias": X[:, 0]}),
    (ValueError, "^bias has shape", fa.relu, [X], {"bias": CUBE}),
    (ValueError, "^bias has shape", fa.relu, [np.float32(1)], {"bias": [1.0]}),
    (TypeError, "^x is a csr_array", fa.relu, [csr_array(X)], {}),
    (TypeError, "^bias is boolean.*where=", fa.softmax, [X], {"bias": True}),
    (TypeError, "^bias has dtype", fa.relu, [X], {"bias": X[0] * 1j}),
    (ValueError, "^alpha", fa.celu, [X, 0.0], {}),
    (ValueError, "^alpha.*float32", fa.celu, [X, 1e-60], {}),
    (ValueError, "^alpha.*float32", fa.elu, [X, 1e60], {}),
    (ValueError, "^alpha", fa.elu, [X, 10**400], {}),
    (ValueError, "^negative_slope", fa.leaky_relu, [X, np.nan], {}),
    (ValueError, "^negative_slope.*one number", fa.leaky_relu, [X, X[0]], {}),
    (TypeError, "^negative_slope", fa.leaky_relu, [X, "0.1"], {}),
    (TypeError, "^beta", fa.softplus, [X, None], {}),
    (ValueError, "^beta.*above 0", fa.softplus, [X, -1.0], {}),
    (ValueError, "^min_val.*above max_val", fa.hardtanh, [X, 2.0, 1.0], {}),
    (ValueError, "^max_val", fa.hardtanh, [X, 0.0, np.nan], {}),
    (TypeError, "^min_val", fa.hardtanh, [X, None, None], {}),
    (ValueError, "^axis is required", fa.prelu, [CUBE, X[0]], {}),
    (ValueError, "^weight has shape", fa.prelu, [X, X[:, 0]], {}),
    (ValueError, "^axis 2", fa.prelu, [X, 0.5], {"axis": 2}),
    *(
        (ValueError, "^temperature", function, [X], {"temperature": value})
        for function in (fa.softmax, fa.log_softmax)
        for value in (-1, np.inf, np.nan, 1e60, [[1], [-1], [1]], [1, 1, 1, 1])
    ),
    (ValueError, "^temperature", fa.softmax_backward, [X], {"y": X, "temperature": 0}),
    (ValueError, "^axis 2", fa.softmax, [X, 2], {}),
    (ValueError, "^axis", fa.softmax, [X, -(10**30)], {}),
    (ValueError, "^axis.*twice", fa.softmax, [X, (1, -1)], {}),
    (TypeError, "^axis", fa.softmax, [X, 1.0], {}),
    (TypeError, "^axis", fa.softmax, [X, True], {}),
    (TypeError, r"^where.*astype\(bool\).*bias=", fa.softmax, [X], {"where": X}),
    (ValueError, r"^where.*astype\(bool\).*bias=", fa.softmax, [X], {"where": [0, 0, -9999, 0]}),
    (ValueError, "^where.*broadcast", fa.softmax, [X], {"where": CUBE > 0}),
    (ValueError, "^bias.*broadcast", fa.log_softmax, [X], {"bias": X[:, 0]}),
    (ValueError, "^out has shape", fa.logsumexp, [X, 1], {}),
    (ValueError, "^grad has shape", fa.logsumexp_backward, [X[0]], {"x": X, "axis": 1}),
    (TypeError, "^out must be a tuple of 2", fa.glu_backward, [X], {"gate": X, "value": X}),
    (ValueError, "^axis is required", fa.cross_entropy_with_grad, [CUBE, CUBE], {}),
    (ValueError, "0-d", fa.cross_entropy_with_grad, [1.0, 0], {}),
    (ValueError, "^target holds 4", fa.cross_entropy_with_grad, [X, [0, 1, 4]], {}),
    (ValueError, "^target holds -1", fa.cross_entropy_with_grad, [X, [0, 1, -1]], {}),
    (ValueError, "^target has shape", fa.cross_entropy_with_grad, [X, [0, 1]], {}),
    (ValueError, "0.5 is not whole", fa.cross_entropy_with_grad, [X, [0.5, 1, 2]], {}),
    (ValueError, "nan is not whole", fa.cross_entropy_with_grad, [X, [0, np.nan, 2]], {}),
    (ValueError, "^target holds 1e", fa.cross_entropy_with_grad, [X, [0, 1e30, 2]], {}),
    (ValueError, "^weight has shape", fa.cross_entropy_with_grad, [X, LABELS], {"weight": [1, 2]}),
    (
        ValueError,
        "^label_smoothing",
        fa.cross_entropy_with_grad,
        [X, LABELS],
        {"label_smoothing": 2},
    ),
    (ValueError, "^reduction", fa.cross_entropy_with_grad, [X, LABELS], {"reduction": "avg"}),
    (TypeError, "^ignore_index", fa.cross_entropy_with_grad, [X, LABELS], {"ignore_index": 1.5}),
    (ValueError, "^ignore_index", fa.cross_entropy_with_grad, [X, X * 0], {"ignore_index": 1}),
    (
        ValueError,
        "^pos_weight",
        fa.binary_cross_entropy_with_grad,
        [X, X > 0],
        {"pos_weight": [1, 2]},
    ),
    (ValueError, "^reduction", fa.binary_cross_entropy_with_grad, [X, X > 0], {"reduction": None}),
]


@pytest.mark.parametrize(("error", "message", "function", "arguments", "options"), REFUSALS)
def test_refused_with_nothing_written(error, message, function, arguments, options):
    out = np.full_like(X, 7)
    with pytest.raises(error, match=message):
        function(*arguments, **options, out=out)
    assert (out == 7).all()


def test_the_two_gradients_of_a_gated_unit_may_not_overlap():
    room = np.zeros((3, 5), np.float32)
    with pytest.raises(ValueError, match="overlap"):
        fa.glu_backward(X, gate=X, value=X, out=(room[:, :4], room[:, 1:]))
    assert not room.any()
