"""Fit a conditional logit on groups of uneven sizes, by Newton's method in scipy.optimize.

python examples/conditional_logit.py

The data is the diabetes study that comes with scikit-learn. Patients of one age and sex form a
group, and the model predicts in which of them the disease advanced most within a year.
"""

import numpy as np
import scipy.optimize
import scipy.special
from sklearn.datasets import load_diabetes

import fastact as fa

RISK_FACTORS = {"bmi": "bmi", "blood pressure": "bp", "HDL": "s3", "triglycerides": "s5"}


def load():
    """Each patient's standardised risk factors and group, and the worst case in each group."""
    study = load_diabetes(scaled=False)
    columns = dict(zip(study.feature_names, study.data.T, strict=True))
    factors = np.column_stack([columns[name] for name in RISK_FACTORS.values()])
    _, groups = np.unique(2 * columns["age"] + columns["sex"], return_inverse=True)
    worst_first = np.argsort(-study.target, kind="stable")
    _, firsts = np.unique(groups[worst_first], return_index=True)
    return (factors - factors.mean(0)) / factors.std(0), groups, worst_first[firsts]


def loss_and_gradient(weights, factors, groups, cases):
    scores = factors @ weights
    loss = fa.logsumexp(scores, groups=groups).sum() - scores[cases].sum()
    return loss, fa.softmax(scores, groups=groups) @ factors - factors[cases].sum(0)


def hessian(weights, factors, groups, cases):
    """The softmax's backward pass multiplies by its Jacobian: here, each factor's column."""
    p = fa.softmax(factors @ weights, groups=groups)
    y = np.broadcast_to(p[:, None], factors.shape)
    return factors.T @ fa.softmax_backward(factors, y=y, axis=0, groups=groups)


def loss_by_scipy(weights, factors, groups, cases):
    """The same, one group at a time."""
    scores = factors @ weights
    return sum(scipy.special.logsumexp(scores[groups == groups[k]]) - scores[k] for k in cases)


def main():
    data = load()
    sizes, start = np.bincount(data[1]), np.zeros(len(RISK_FACTORS))
    print(f"{sizes.sum()} patients in {len(sizes)} groups of {sizes.min()} to {sizes.max()}")

    fit = scipy.optimize.minimize(
        loss_and_gradient, start, data, method="trust-exact", jac=True, hess=hessian
    )
    errors = np.sqrt(np.diag(np.linalg.inv(hessian(fit.x, *data))))
    print("odds ratio per standard deviation, with its 95% interval:")
    for name, weight, error in zip(RISK_FACTORS, fit.x, errors, strict=True):
        odds, low, high = np.exp(weight + np.array([0, -1.96, 1.96]) * error)
        print(f"{name:15} {odds:.2f} ({low:.2f} to {high:.2f})")

    check = scipy.optimize.minimize(loss_by_scipy, start, data)
    print(f"fastact log-likelihood {-fit.fun:.7f}")
    print(f"SciPy   log-likelihood {-check.fun:.7f}")
    print(f"by chance {-np.log(sizes).sum():.7f}")
    np.testing.assert_allclose(fit.x, check.x, atol=1e-4)


if __name__ == "__main__":
    main()
