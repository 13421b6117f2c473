"""Many Python threads at once. Without the GIL, even their small calls overlap."""

import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from described import arguments_for, run
from fastact._description import DESCRIPTIONS
from helpers import FLOATS, assert_same_bits, run_script

THREADS = 8


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL")
def test_the_gil_stays_off():
    assert run_script("import sys, fastact; print(sys._is_gil_enabled())") == "False"


@pytest.mark.parametrize(("shape", "rounds"), [((3, 12), 10), ((300, 204), 1)])
def test_threads_that_share_their_inputs_get_what_one_thread_gets(shape, rounds):
    calls = [
        (description, arguments_for(description, shape, dtype, given=...))
        for description in DESCRIPTIONS
        for dtype in (FLOATS if rounds > 1 else [np.float32])
    ]
    expected = [run(*call) for call in calls]
    arrays = [a for _, given in calls for a in given.values() if isinstance(a, np.ndarray)]
    references = [sys.getrefcount(array) for array in arrays]
    barrier = threading.Barrier(THREADS)

    def work(seed):
        barrier.wait()
        for index in np.random.default_rng(seed).permutation(rounds * len(calls)) % len(calls):
            for got, wanted in zip(run(*calls[index]), expected[index], strict=True):
                assert_same_bits(got, wanted)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))
    assert [sys.getrefcount(array) for array in arrays] == references
