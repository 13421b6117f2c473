"""No peer, but a yardstick: a plain copy of the input, on one thread."""

from functools import partial

import numpy as np


def forms(case, a, threads):
    source = np.ascontiguousarray(a.x)
    yield partial(np.copyto, np.ones_like(source), source)
