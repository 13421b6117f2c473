"""Gradients from finite differences."""

import numpy as np


def gradient(function, point, step=1e-5):
    """Of a function from a float64 array to one number, by central differences."""
    slopes = np.empty_like(point)
    for index in np.ndindex(point.shape):
        nudge = np.zeros_like(point)
        nudge[index] = step
        slopes[index] = (function(point + nudge) - function(point - nudge)) / (2 * step)
    return slopes
