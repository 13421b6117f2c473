"""Fit a Gaussian mixture by EM through logsumexp and softmax, and check it with scikit-learn.

python examples/gaussian_mixture.py
"""

import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

import fastact as fa

COMPONENTS, STEPS = 8, 40


def numpy_logsumexp(x, axis, bias):
    x = x + bias
    top = x.max(axis)
    return top + np.log(np.exp(x - np.expand_dims(top, axis)).sum(axis))


def numpy_softmax(x, axis, bias, out):
    x = x + bias
    np.exp(x - x.max(axis, keepdims=True), out=out)
    return np.divide(out, out.sum(axis, keepdims=True), out=out)


def fit(points, means, logsumexp, softmax):
    """The mean log-likelihood after EM with diagonal covariances."""
    moments = np.hstack([points, points**2])
    shares, variances = np.full(COMPONENTS, 1 / COMPONENTS), np.ones_like(means)
    for step in range(STEPS + 1):
        # The log-density is linear in the moments, and its constant part is a bias.
        scores = moments @ np.hstack([means / variances, -0.5 / variances]).T
        bias = np.log(shares) - 0.5 * (means**2 / variances + np.log(2 * np.pi * variances)).sum(1)
        likelihood = logsumexp(scores, axis=1, bias=bias).mean()
        if step < STEPS:
            belonging = softmax(scores, axis=1, bias=bias, out=scores)
            counts = np.ones(len(points)) @ belonging
            means, squares = np.hsplit(belonging.T @ moments / counts[:, None], 2)
            shares, variances = counts / len(points), squares - means**2
    return likelihood


def main():
    rng = np.random.default_rng(0)
    centres = rng.uniform(-8, 8, (COMPONENTS, 2))
    points = centres[rng.integers(COMPONENTS, size=100_000)] + rng.standard_normal((100_000, 2))
    means = points[:COMPONENTS]
    reference = GaussianMixture(
        COMPONENTS,
        covariance_type="diag",
        max_iter=STEPS,
        tol=0,
        reg_covar=0,
        init_params="random_from_data",
        weights_init=np.full(COMPONENTS, 1 / COMPONENTS),
        means_init=means,
        precisions_init=np.ones_like(means),
    )
    runs = {
        "fastact": lambda: fit(points, means, fa.logsumexp, fa.softmax),
        "NumPy": lambda: fit(points, means, numpy_logsumexp, numpy_softmax),
        "scikit-learn": lambda: reference.fit(points).score(points),
    }
    likelihoods = {}
    for name, run in runs.items():
        start = time.perf_counter()
        likelihoods[name] = run()
        seconds = time.perf_counter() - start
        print(f"{name:13} log-likelihood {likelihoods[name]:.10f} in {seconds:.2f} s")
    np.testing.assert_allclose(likelihoods["fastact"], likelihoods["scikit-learn"], rtol=1e-10)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # all three take exactly STEPS steps
    main()
