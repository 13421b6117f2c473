"""A guard against timing the wrong thing. It is no test of accuracy."""

import numpy as np

SUMS = {"axis", "bias", "target"}  # the arguments that bring sums with them
TOLERANCES = {"float64": 1e-5, "float32": 2e-3, "float16": 0.05, "bfloat16": 0.1}


def _sample(result):
    """The first items in C order, and some from all over."""
    if hasattr(result, "detach") and result.element_size() == 2:  # NumPy cannot view bfloat16
        result = result.float()
    result = np.asarray(result)
    places = np.r_[: min(result.size, 8192), 0 : result.size : result.size // 509 + 1]
    sample = result.flat[places].astype(np.float64)
    if not sample.any():  # a sparse result may have more elsewhere
        sample[0] = np.abs(result).max()
    return sample


def fingerprint(case, arguments, results):
    """A sample of each result. A result that is a function is called first."""
    results = results() if callable(results) else results
    samples = [_sample(each) for each in (results if isinstance(results, tuple) else [results])]
    if "seed" in arguments:  # each library draws its own mask: compare the factors that occur
        given = _sample(arguments[case.lead])
        factors = samples[0][abs(given) > 0.01] / given[abs(given) > 0.01]
        return [np.array([factors.min(), factors.max()])]
    return samples


def difference(case, expected, got):
    """What is wrong with the fingerprint `got`, in words, or None."""
    if [len(sample) for sample in got] != [len(sample) for sample in expected]:
        return "its results have other shapes"
    for number, (ours, theirs) in enumerate(zip(expected, got, strict=True), 1):
        if np.isnan(theirs).any():
            return f"its result {number} has NaN"
        if not theirs.any():
            return f"its result {number} is all zero"
        if "16" in case.dtype and SUMS & set(case.arguments):  # peers round each sum
            continue
        scale = np.abs(ours[np.isfinite(ours)]).max(initial=0)
        if not np.allclose(theirs, ours, rtol=0, atol=TOLERANCES[case.dtype] * scale):
            return f"its result {number} differs from fastact's"
    return None
