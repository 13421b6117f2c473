"""The oracle for layer norm and RMS norm. Each result is (exact, allowed error)."""

import numpy as np

from . import bounds
from .rows import total, wide


class Norm:
    """Rows along the last axis. Use it under np.errstate(all="ignore")."""

    def __init__(self, x, eps, centred):
        self.dtype, self.centred = x.dtype, centred
        x = wide(x, x.dtype)
        if centred:
            x = x - x[..., :1]  # or a large mean would cost even the wider type its digits
            x = x - mean(x)
        self.inverse = 1 / np.sqrt(mean(x * x) + wide(eps, self.dtype))
        self.z = x * self.inverse
        self.z_error = bounds.NORM_EPS * bounds.eps(self.dtype) * (centred + np.abs(self.z))
        self.z_error += bounds.NEGLIGIBLE[self.dtype]

    def forward(self, weight=1, bias=0):
        weight = wide(weight, self.dtype)
        y = self.z * weight + wide(bias, self.dtype)
        return y, self.z_error * np.abs(weight) + bounds.PRODUCT_ULP * bounds.ulp(y, self.dtype)

    def backward(self, grad, weight=1):
        grad = wide(grad, self.dtype)
        g, reach = grad * wide(weight, self.dtype), 1 + np.abs(self.z)
        grad_x = (g - self.centred * mean(g) - self.z * mean(g * self.z)) * self.inverse
        terms = (np.abs(g) + reach * mean(np.abs(g) * reach)) * self.inverse
        rows = tuple(range(grad.ndim - 1))
        return [
            (grad_x, bounds.NORM_EPS * bounds.eps(self.dtype) * terms),
            total(grad * self.z, np.abs(grad) * self.z_error, self.dtype, rows),
            total(grad, 0, self.dtype, rows),
        ][: 2 + self.centred]


def mean(array):
    """NumPy sums pairwise only along adjacent items."""
    return np.ascontiguousarray(array).mean(-1, keepdims=True)
