"""Dropout: its generator, its masks' statistics, and its values."""

import numpy as np
import pytest

import fastact as fa
from helpers import LAYOUTS, assert_same_bits, every_float, exactly_threads, normal, with_oracle
from reference import bounds
from reference.differences import gradient
from reference.errors import assert_within
from reference.philox import fractions, philox

# Counter, key and result, from the file kat_vectors of D. E. Shaw Research's Random123.
PUBLISHED = [
    "00000000 00000000 00000000 00000000 00000000 00000000 5f6fb709 0d893f64 4f121f81 4f730a48",
    "ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 5207ddc2 45165e59 4d8ee751 8c52f662",
    "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 4dfccaba 190a87f0 c47362ba b6b5242a",
]
VECTORS = [[int(word, 16) for word in line.split()] for line in PUBLISHED]
SIGMAS = 5.5  # of 10,000 normal scores, one is beyond this once in 2,600 seeds


def mask(shape, p, seed, dtype=np.float32):
    return fa.dropout(np.ones(shape, dtype), p, seed=seed) != 0


def expected_mask(shape, p, seed):
    return fractions(np.prod(shape, dtype=int), seed).reshape(shape) >= p


@pytest.mark.parametrize("vector", VECTORS)
def test_the_reference_gives_the_published_vectors(vector):
    assert philox(vector[:4], vector[4:6]) == vector[6:]


def test_the_first_published_vector_is_a_mask():
    bits = sum(word << 32 * place for place, word in enumerate(VECTORS[0][6:]))
    assert mask(128, 0.5, 0).tolist() == [bits >> index & 1 for index in range(128)]


@every_float
def test_every_digit_of_p_counts(dtype):
    for index, fraction in enumerate(fractions(300, 4)):
        assert mask(300, fraction, 4, dtype)[index]
        assert not mask(300, fraction + 2**-53, 4, dtype)[index]


@every_float
@pytest.mark.parametrize("seed", [0, 1, 2**32, 0x299F31D0A4093822, 2**64 - 1])
def test_the_mask_is_the_reference_in_any_dtype(dtype, seed):
    for shape in [(), (1,), (31,), (129,), (513,), (7, 1031)]:
        assert (mask(shape, 0.3, seed, dtype) == expected_mask(shape, 0.3, seed)).all()


@pytest.mark.parametrize("shape", [(3000, 3), (41, 701), (2, 9001), (7, 30, 5, 11)], ids=str)
def test_the_mask_is_the_same_in_any_layout_on_any_threads(shape):
    x = normal(shape)
    expected = x * (2 * expected_mask(shape, 0.5, 3)).astype(x.dtype)
    for arrange in LAYOUTS.values():
        for threads in (1, 3):
            with exactly_threads(threads):
                assert_same_bits(fa.dropout(arrange(x), seed=3), expected)
                assert_same_bits(fa.dropout(x, seed=3, out=arrange(x)), expected)
    assert_same_bits(fa.dropout(np.broadcast_to(1.0, shape), seed=3), 2.0 * (expected != 0))


@pytest.mark.skipif("not config.getoption('huge')", reason="needs --huge: 9 GB")
def test_the_mask_does_not_repeat_after_2_to_the_32_items():
    y = fa.dropout(np.broadcast_to(np.float16(1), 2**32 + 1024), seed=5)
    assert ((y[-2048:] != 0) == (fractions(2048, 5, y.size // 128 - 16) >= 0.5)).all()


def scores(p, seed):
    """A mask's items, with a mean of 0 and a variance of 1 if it is fair."""
    return (mask((1024, 1024), p, seed) - np.float32(1 - p)) / np.float32(p * (1 - p)) ** 0.5


def assert_like_noise(terms, axis=None):
    sums = terms.sum(axis, np.float64)
    assert np.abs(sums).max() < SIGMAS * (terms.size / sums.size) ** 0.5


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
def test_masks_have_no_bias_and_no_correlation(p):
    own = scores(p, 11)
    for axis in (None, 0, 1):
        assert_like_noise(own, axis)
    for lag in (1, 2, 3, 32, 64, 128, 512):
        assert_like_noise(own[lag:] * own[:-lag])
        assert_like_noise(own[:, lag:] * own[:, :-lag])
    for seed in (10, 12, 11 + 2**32, 11 + 2**63):
        other = scores(p, seed)
        assert_like_noise(own * other)
        for lag in (1, 128):  # a seed is no mere offset into one sequence
            assert_like_noise(own[:, lag:] * other[:, :-lag])
            assert_like_noise(own[:, :-lag] * other[:, lag:])


def test_an_item_is_fair_from_seed_to_seed():
    own = np.array([mask(8, 0.5, seed) for seed in range(10_000)]) * 2 - 1
    assert_like_noise(own, 0)
    assert_like_noise(own[1:] * own[:-1], 0)


@with_oracle
@pytest.mark.parametrize("p", [1e-9, 0.1, 0.7, 0.999])
def test_kept_items_are_scaled_within_the_bound(dtype, p):
    x = normal(20_000, dtype)
    exact = x.astype(bounds.wider(dtype)) * expected_mask(x.shape, p, 2)
    exact /= 1 - exact.dtype.type(p)
    allowed = bounds.DROPOUT_ULP * bounds.ulp(exact, dtype)
    assert_within(fa.dropout(x, p, seed=2), exact, allowed, dtype)


@every_float
@pytest.mark.parametrize("p", [0, 1])
def test_the_ends_of_p_are_as_in_pytorch(dtype, p):
    x = np.array([1.5, -2, -0.0, np.inf, np.nan] * 20, dtype)
    with np.errstate(invalid="ignore"):
        assert_same_bits(fa.dropout(x, p, seed=0), x * dtype.type(1 - p))


def test_against_pytorch_where_both_keep_an_item():
    torch = pytest.importorskip("torch")
    x = normal(1000, np.float64)
    ours = fa.dropout(x, 0.2, seed=0)
    theirs = torch.nn.functional.dropout(torch.tensor(x), 0.2).numpy()
    both = (ours != 0) & (theirs != 0)
    assert both.sum() > 500
    np.testing.assert_allclose(ours[both], theirs[both], rtol=1e-15)


def test_against_finite_differences():
    x, grad = normal((4, 9), np.float64), normal((4, 9), np.float64, 1)
    expected = gradient(lambda moved: np.vdot(fa.dropout(moved, 0.3, seed=8), grad), x)
    np.testing.assert_allclose(fa.dropout_backward(grad, 0.3, seed=8), expected, atol=1e-7)


def test_a_seed_may_be_any_integer_of_64_bits():
    assert (mask(99, 0.5, np.uint64(2**64 - 1)) == mask(99, 0.5, 2**64 - 1)).all()
    for seed in (-1, 2**64):
        with pytest.raises(ValueError, match="seed must be from 0 to"):
            mask(3, 0.5, seed)
    for seed in (None, 1.0, True, np.random.default_rng(0)):
        with pytest.raises(TypeError, match="seed must be an integer"):
            mask(3, 0.5, seed)


@pytest.mark.parametrize("p", [-1e-60, 1 + 1e-12, np.nan])
def test_a_bad_p_is_refused(p):
    with pytest.raises(ValueError, match="p must be between 0 and 1"):
        mask(3, p, 0)
