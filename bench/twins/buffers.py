"""Temporaries that are allocated once, as a tuned program's are."""

from functools import lru_cache

import numpy as np


@lru_cache(maxsize=8)
def _buffer(shape, strides, dtype, number):
    order = np.argsort([-abs(stride) for stride in strides], kind="stable")
    return np.empty([shape[axis] for axis in order], dtype).transpose(np.argsort(order))


def spare(like, number=0, dtype=None):
    """The same array for the same arguments, with its axes in the memory order of `like`."""
    return _buffer(like.shape, like.strides, dtype or like.dtype, number)
