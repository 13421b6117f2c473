"""The oracle for uneven groups: those of one size are the rows of a dense array."""

import numpy as np


def members(numbers, count):
    """For each size that occurs, the groups of that size and their positions, a row for each."""
    positions = [[] for _ in range(count)]
    for position, number in enumerate(np.asarray(numbers).tolist()):
        positions[number].append(position)
    by_size = {}
    for group, own in enumerate(positions):
        by_size.setdefault(len(own), []).append(group)
    return [
        (np.array(groups), np.array([positions[group] for group in groups], int))
        for groups in by_size.values()
    ]


def in_groups(oracle, numbers, count, axis, per_position, per_group=None, reduces=False):
    """Apply a dense oracle, which works on the last axis, to each group along `axis`.

    It gets the arrays of both dicts by name; the first one has the full shape. An array with one
    item per group arrives with a last axis of length 1, and so does its result if it `reduces`.
    """
    shape = next(iter(per_position.values())).shape
    group_shape = (*shape[:axis], count, *shape[axis:][1:])

    def last(arrays, shape):
        return {k: np.moveaxis(np.broadcast_to(a, shape), axis, -1) for k, a in arrays.items()}

    per_position, per_group = last(per_position, shape), last(per_group or {}, group_shape)
    results = []
    for groups, positions in members(numbers, count):
        parts = oracle(
            **{name: array[..., positions] for name, array in per_position.items()},
            **{name: array[..., groups[:, None]] for name, array in per_group.items()},
        )
        results = results or [np.empty(group_shape if reduces else shape, a.dtype) for a in parts]
        for result, part in zip(results, parts, strict=True):
            np.moveaxis(result, axis, -1)[..., groups[:, None] if reduces else positions] = part
    return results
