"""Small calls per second from two Python threads, over those from one: `python
bench/free_threading.py`, on a free-threaded Python. Each thread has arrays of its own.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import fastact as fa

CALLS, ROUNDS = 40_000, 7
FORMS = {
    "relu(x)": lambda x, labels: fa.relu(x),
    "gelu(x, out=x)": lambda x, labels: fa.gelu(x, out=x),
    "leaky_relu(x)": lambda x, labels: fa.leaky_relu(x),
    "softmax(x)": lambda x, labels: fa.softmax(x),
    "layer_norm(x)": lambda x, labels: fa.layer_norm(x),
    "cross_entropy_with_grad(x, labels)": lambda x, labels: fa.cross_entropy_with_grad(x, labels),
}


def rate(form, threads):
    barrier = threading.Barrier(threads)

    def work(_):
        x, labels = np.ones((4, 16), np.float32), np.arange(4)
        barrier.wait()
        start = time.perf_counter()
        for _ in range(CALLS):
            form(x, labels)
        return start, time.perf_counter()

    with ThreadPoolExecutor(threads) as pool:
        starts, ends = zip(*pool.map(work, range(threads)), strict=True)
    return threads * CALLS / (max(ends) - min(starts))


if __name__ == "__main__":
    for name, form in FORMS.items():
        one, two = np.max([[rate(form, 1), rate(form, 2)] for _ in range(ROUNDS)], axis=0)
        print(f"{name:36} {1e9 / one:5.0f} ns alone, {two / one:.2f}x on two threads")
