import itertools
from functools import partial

import numpy as np
import pytest

import fastact as fa
from helpers import assert_same_bits, normal, with_oracle
from reference import rows, statistics
from reference.errors import assert_within

INF, NAN = np.inf, np.nan
REDUCTIONS = ("mean", "sum", "none")
every_walk = pytest.mark.parametrize(
    ("shape", "axis"),
    [
        *(((6,), 0), ((3, 1), 1), ((200, 2), 1), ((97, 10), 1), ((70, 130), 1), ((3, 9001), 1)),
        *(((40_000,), 0), ((150, 70), 0), ((5, 7, 30), 1), ((4, 5, 33), 2), ((5000, 2), 0)),
    ],
    ids=str,
)
pytestmark = pytest.mark.usefixtures("quiet_oracle")


def check(oracle, alone, with_grad, logits, target, **options):
    expected_loss, expected_gradient = oracle(logits, target, **options)
    loss, gradient = with_grad(logits, target, **options)
    assert_within(loss, *expected_loss, logits.dtype)
    assert_within(gradient, *expected_gradient, logits.dtype)
    assert_same_bits(alone(logits, target, **options), loss)


check_cross_entropy = partial(
    check, rows.cross_entropy, fa.cross_entropy, fa.cross_entropy_with_grad
)
check_divergence = partial(check, statistics.kl_div, fa.kl_div_with_logits, fa.kl_div_with_grad)
check_binary = partial(
    check,
    rows.binary_cross_entropy,
    fa.binary_cross_entropy_with_logits,
    fa.binary_cross_entropy_with_grad,
)


@with_oracle
@every_walk
def test_cross_entropy_with_every_option(shape, axis, dtype):
    rng = np.random.default_rng(0)
    logits = normal(shape, dtype)
    labels = np.asarray(rng.integers(shape[axis], size=np.delete(shape, axis)))
    probabilities = rng.random(shape) * (rng.random(shape) < 0.7)
    targets = [
        {"target": labels},
        {"target": np.where(rng.random(labels.shape) < 0.3, -100, labels)},
        {"target": labels, "ignore_index": 1},
        {"target": probabilities},
    ]
    for target, weight, smoothing, reduction in itertools.product(
        targets, (None, rng.random(shape[axis])), (0, 0.1, 1), REDUCTIONS
    ):
        options = {"weight": weight, "label_smoothing": smoothing, "reduction": reduction}
        check_cross_entropy(logits, axis=axis, **target, **options)


@with_oracle
@every_walk
def test_cross_entropy_with_sample_weights_and_scores(shape, axis, dtype):
    rng = np.random.default_rng(0)
    logits, row_shape = normal(shape, dtype), np.delete(shape, axis)
    labels = np.asarray(rng.integers(shape[axis], size=row_shape))
    where = rng.random(shape) < 0.7
    np.put_along_axis(where, np.expand_dims(labels, axis), True, axis)
    sample_weight = rng.random(row_shape) * (rng.random(row_shape) < 0.9)
    weights = {"sample_weight": sample_weight, "weight": rng.random(shape[axis])}
    temperature = np.expand_dims(0.2 + 3 * rng.random(row_shape), axis)
    ignoring = np.where(rng.random(row_shape) < 0.3, -100, labels)
    for target, smoothing in [(labels, 0), (ignoring, 0), (labels, 0.1), (where * 0.3, 0.1)]:
        for x, options in [
            (logits, {"sample_weight": sample_weight}),
            (logits, {"sample_weight": sample_weight - 0.5, "reduction": "sum"}),
            (logits, {"temperature": temperature, "reduction": "none"}),
            (logits * 1e-12, {"temperature": 1e-12}),
            (logits, {"bias": normal(shape[-1:]), "temperature": 0.5, "reduction": "none"}),
            (np.where(where, logits, NAN).astype(dtype), {"where": where, **weights}),
        ]:
            check_cross_entropy(x, target, axis=axis, label_smoothing=smoothing, **options)


def test_a_whole_sample_weight_repeats_its_row():
    logits, labels, counts = normal((4, 3), np.float64), np.array([0, 2, 1, 2]), [2, 0, 1, 3]
    logits[1] = NAN
    for target in (labels, np.eye(3)[labels]):
        repeated = (np.repeat(each, counts, axis=0) for each in (logits, target))
        loss, gradient = fa.cross_entropy_with_grad(
            logits, target, weight=[1, 2, 5], sample_weight=counts
        )
        assert loss == pytest.approx(fa.cross_entropy(*repeated, weight=[1, 2, 5]), rel=1e-14)
        assert not gradient[1].any()


def test_an_ignored_row_needs_no_sample_weight():
    logits, labels = normal((70, 3)), np.tile([0, -100], 35)
    loss = fa.cross_entropy(logits, labels, sample_weight=np.tile([2, NAN], 35), weight=[1, 2, 3])
    assert loss == pytest.approx(fa.cross_entropy(logits[::2], labels[::2]), rel=1e-6)


def test_a_masked_class_is_as_if_it_were_not_there():
    logits, keep = normal((2, 4), np.float64), np.array([True, True, False, True])
    loss, gradient = fa.cross_entropy_with_grad(logits, [0, 1], where=keep, label_smoothing=0.2)
    fewer = fa.cross_entropy_with_grad(logits[:, keep], [0, 1], label_smoothing=0.2)
    assert loss == pytest.approx(fewer[0], rel=1e-14)
    np.testing.assert_allclose(gradient, np.insert(fewer[1], 2, 0, axis=1), rtol=1e-14)
    for target in ([2, 2], np.eye(4)[[2, 2]]):
        loss, gradient = fa.cross_entropy_with_grad(logits, target, where=keep, reduction="sum")
        assert loss == INF
        np.testing.assert_allclose(gradient, fa.softmax(logits, where=keep), rtol=1e-14)


def test_a_tiny_temperature_overflows_only_what_it_must():
    logits = np.float32([[1, 0, -1]])
    for target in ([0], [[1, 0, 0]]):
        loss, gradient = fa.cross_entropy_with_grad(logits, target, temperature=1e-42)
        assert (loss, gradient.tolist()) == (0, [[0, 0, 0]])
    assert fa.kl_div_with_grad(logits, 2 * logits, temperature=1e-42)[1].tolist() == [[0, 0, 0]]


@with_oracle
@every_walk
def test_divergence_is_within_the_bounds(shape, axis, dtype):
    rng = np.random.default_rng(0)
    logits, row_shape = normal(shape, dtype), np.delete(shape, axis)
    for distance in (0, 1e-6, 1e-3, 1, 30):
        target = logits + normal(shape, dtype, 1, distance)
        check_divergence(logits, target, axis=axis, reduction="none")
        assert (fa.kl_div_with_logits(logits, target, axis=axis, reduction="none") >= 0).all()
    target, where = normal(shape, np.float64, 1), rng.random(shape) < 0.7
    temperature = np.expand_dims(0.2 + 3 * rng.random(row_shape), axis)
    check_divergence(logits + 1e4, target, axis=axis, temperature=temperature)
    check_divergence(logits, target, axis=axis, sample_weight=rng.random(row_shape))
    check_divergence(logits, np.where(where, target, -INF), axis=axis, reduction="sum")
    spoilt = np.where(where, logits, NAN).astype(dtype)
    check_divergence(spoilt, np.where(where, target, INF), axis=axis, where=where)


@pytest.mark.parametrize("classes", [2, 10, 1000, 50_000])
@pytest.mark.parametrize("temperature", [1, 3])
def test_close_distributions_keep_their_digits(classes, temperature):
    target = normal((max(4, 2000 // classes), classes), sigma=2)
    move, options = normal(target.shape, seed=1), {"temperature": temperature, "reduction": "none"}
    near = statistics.kl_div(target + 1e-3 * move, target, **options)[0][0]
    logits = (target + 5 + move * np.sqrt(1e-12 / near)[:, None]).astype(np.float32)
    exact = statistics.kl_div(logits, target, **options)[0][0]
    np.testing.assert_allclose(exact, 1e-6, rtol=0.2)
    np.testing.assert_allclose(fa.kl_div_with_logits(logits, target, **options), exact, rtol=1e-3)


@pytest.mark.parametrize(
    ("logits", "target", "loss", "gradient"),
    [
        ([3, 4], [3, 4], 0, [0, 0]),
        ([0, 0], [0, -INF], np.log(2), [-0.5, 0.5]),
        ([0, -INF], [0, -INF], 0, [0, 0]),
        ([0, -INF], [0, 0], INF, [0.5, -0.5]),
        ([-INF, -INF], [0, 0], INF, [-0.5, -0.5]),
        ([0, 0], [-INF, -INF], 0, [0, 0]),
        ([INF, INF], [INF, 0], np.log(2), [-0.5, 0.5]),
        ([NAN, 0], [0, 0], NAN, [NAN, NAN]),
        ([0, -INF], [NAN, -INF], NAN, [NAN, NAN]),
        ([], [], 0, []),
    ],
    ids=str,
)
def test_divergence_of_edge_rows(logits, target, loss, gradient):
    for dtype, copies in itertools.product((np.float32, np.float64), (1, 40)):
        x, t = (np.tile(np.array(each, dtype), (copies, 1)) for each in (logits, target))
        losses, gradients = fa.kl_div_with_grad(x, t, reduction="none")
        np.testing.assert_allclose(losses, [loss] * copies, rtol=1e-6)
        np.testing.assert_allclose(gradients, [gradient] * copies, rtol=1e-6)


@with_oracle
@pytest.mark.parametrize("copies", [1, 30])
def test_cross_entropy_of_edge_rows(copies, dtype):
    logits = [[0, -INF, 1], [-INF] * 3, [INF, 0, INF], [INF, 0, 0], [NAN, 0, 1], [1e30, -1e30, 0]]
    logits = np.array(logits * copies, dtype)
    for label, smoothing in itertools.product([0, 1, 2, -100], [0, 0.2]):
        labels = np.full(len(logits), label)
        check_cross_entropy(logits, labels, label_smoothing=smoothing, reduction="none")
        if label >= 0:
            check_cross_entropy(logits, np.eye(3)[labels], reduction="none")


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_nothing_to_average_gives_zero(smoothing):
    spoilt = np.array([[NAN, INF], [1, 2]])
    for logits, target, weight in [
        (spoilt, [-100, -100], None),
        (spoilt, [0, 0], [0, 1]),
        (np.empty((0, 2)), [], None),
        (np.empty((0, 2)), np.empty((0, 2)), None),
        (np.empty((2, 0)), [-100, -100], None),
    ]:
        options = {"weight": weight, "label_smoothing": smoothing}
        loss, gradient = fa.cross_entropy_with_grad(logits, target, **options)
        assert loss == 0
        np.testing.assert_array_equal(gradient, np.zeros_like(logits), strict=True)
    assert fa.binary_cross_entropy_with_logits([], []) == 0


@pytest.mark.parametrize("kind", ["i1", "u1", ">i2", "u2", "i4", "u4", ">i8", "u8"])
def test_labels_of_any_integer_dtype(kind):
    logits, labels = normal((5, 4)), [0, 3, 1, 1, 2]
    assert fa.cross_entropy(logits, np.array(labels, kind)) == fa.cross_entropy(logits, labels)


def test_ignore_index_is_compared_by_value():
    logits = normal((2, 200))
    assert fa.cross_entropy(logits, np.uint8([156, 1])) == fa.cross_entropy(logits, [156, 1])
    with pytest.raises(ValueError, match=str(2**64 - 100)):
        fa.cross_entropy(logits, np.array([2**64 - 100, 1], np.uint64))
    largest = np.array([2**64 - 1, 1], np.uint64)
    assert fa.cross_entropy(logits, largest, ignore_index=2**64 - 1) == fa.cross_entropy(
        logits[1], 1
    )
    with pytest.raises(ValueError, match="-1"):
        fa.cross_entropy(logits, [-1, 1], ignore_index=2**64 - 1)


def test_a_label_beyond_the_integers_of_float32():
    logits = np.zeros(2**24 + 9, np.float32)
    _, gradient = fa.cross_entropy_with_grad(logits, 2**24 + 1, out=logits)
    assert np.flatnonzero(gradient < 0).tolist() == [2**24 + 1]


@with_oracle
def test_the_sum_of_many_losses_does_not_drift(dtype):
    logits = np.tile(np.array([0.1, 0.7], dtype), (300_000, 1))
    check_cross_entropy(logits, np.zeros(len(logits), int))
    check_binary(logits, np.ones_like(logits))


@with_oracle
@pytest.mark.parametrize("shape", [(), (9,), (700, 3), (30, 257), (3, 5, 1500)], ids=str)
def test_binary_loss_with_every_option(shape, dtype):
    rng = np.random.default_rng(0)
    logits, soft = normal(shape, dtype, sigma=8), np.asarray(rng.random(shape))
    for target, weight, pos_weight, reduction in itertools.product(
        (soft, np.asarray(soft > 0.5), np.asarray(soft > 0.5).astype(np.int32)),
        ({}, {"weight": rng.random(shape)}),
        ({}, {"pos_weight": 3 * rng.random(shape[-1:])}),
        REDUCTIONS,
    ):
        check_binary(logits, target, reduction=reduction, **weight, **pos_weight)


@with_oracle
def test_binary_loss_of_extreme_logits(dtype):
    logits = np.repeat(np.array([-INF, -1e30, -120, -40, 0, 40, 120, 1e30, INF, NAN], dtype), 3)
    check_binary(logits, np.tile([0, 0.5, 1], 10), reduction="none")
    assert fa.binary_cross_entropy_with_logits(logits[:3], [0, 1, 0]) == INF


@pytest.mark.parametrize("bad", [-0.002, NAN, INF])
@pytest.mark.parametrize("shape", [(1, 2), (100, 3), (2, 70_000)])
def test_a_bad_target_is_found_anywhere_and_costs_no_logits(shape, bad):
    logits = normal(shape)
    for place in (0, logits.size // 2, -1):
        target = np.zeros(shape)
        target.flat[place] = bad
        for loss in (fa.cross_entropy_with_grad, fa.binary_cross_entropy_with_grad):
            for out in (None, logits, logits[::-1]):
                with pytest.raises(ValueError, match=f"^target must be .*, not {bad}"):
                    loss(logits, target, out=out)
    assert_same_bits(logits, normal(shape))


def test_a_binary_target_may_be_off_by_rounding_and_no_more():
    loss = fa.binary_cross_entropy_with_logits
    assert loss(np.float32([0]), np.float32([1.0000002])) == pytest.approx(0.693147181)
    assert loss([2.0], [-0.001]) == pytest.approx(np.logaddexp(0, 2) + 0.002)
    with pytest.raises(ValueError, match="between 0 and 1"):
        loss([0.0], [1.002])


@pytest.mark.parametrize(
    "target", [[1], [1.0], [[1]], [True], [[0, 1, 0]], [[False, True, False]], [[0.0, 1.0, 0.0]]]
)
def test_the_shape_of_a_target_says_what_it_is(target):
    assert fa.cross_entropy(np.float32([[1, 2, 0.5]]), target) == pytest.approx(0.464368784)


@with_oracle
def test_a_target_may_hold_counts(dtype):
    logits, counts = normal((50, 9), dtype), np.random.default_rng(0).poisson(3, (50, 9))
    check_cross_entropy(logits, counts.astype(dtype))
    assert fa.cross_entropy(logits, counts) == fa.cross_entropy(logits, counts.astype(dtype))


@with_oracle
@pytest.mark.parametrize("count", [64, 100_000])
def test_a_mean_is_finite_where_its_sum_is_not(count, dtype):
    large = np.finfo(dtype).max / 30
    logits = np.tile(np.array([large, 0], dtype), (count, 1))
    for loss in (
        fa.binary_cross_entropy_with_logits(logits[:, 0], np.zeros(count)),
        fa.cross_entropy(logits, np.ones(count, int)),
    ):
        assert loss == pytest.approx(large, rel=1e-6)


def test_targets_are_converted_before_they_are_checked():
    assert fa.binary_cross_entropy_with_logits(np.float32([200]), [1 + 1e-12]) == 0
