"""softmax, logsumexp, and a loss with its gradient, of an array larger than a cluster's memory.

pip install "dask[array,distributed]" && python examples/dask_cluster.py
"""

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import fastact as fa

WORKERS, MEMORY_LIMIT = 2, 500e6


def main():
    # Each row is spread over four chunks.
    x = da.random.default_rng(0).random((20_000, 20_000), np.float32, chunks=(200, 5000))
    print(f"{x.nbytes / 1e6:.0f} MB on {WORKERS} workers of {MEMORY_LIMIT / 1e6:.0f} MB")
    labels = np.arange(len(x))
    labels[::2] = -100  # ignored, so the mean is over the other rows, whatever their chunks
    loss, grad = fa.cross_entropy_with_grad(x, labels)
    lazy = fa.softmax(fa.gelu(x)).sum(axis=1), fa.logsumexp(x), loss, abs(grad).sum()

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    cluster = LocalCluster(n_workers=WORKERS, memory_limit=MEMORY_LIMIT, **options)
    with cluster, Client(cluster):
        sums, total, loss, size = da.compute(*lazy)
    print(f"rows sum to between {sums.min():.6f} and {sums.max():.6f}; logsumexp is {total:.4f}")
    print(f"the loss is {loss:.4f}, and the absolute values of its gradient sum to {size:.4f}")


if __name__ == "__main__":
    main()
