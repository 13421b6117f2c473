"""A NumPy twin of each function: the textbook formula, tuned to work in place.

These are what the benchmarks call NumPy. They make no promise about tails or infinities.
"""

from . import activations, layers, losses, rows

__all__ = ["activations", "layers", "losses", "rows"]
