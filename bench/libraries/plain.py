"""No peer, but a yardstick: NumPy's plainest pass that reads and writes the case's bytes.

For one input it is `np.negative(x, out=y)`, and for two `np.add(a, b, out=c)`.
It runs on one thread.
"""

from functools import lru_cache, partial

import numpy as np

from arrays import Array


@lru_cache(maxsize=4)
def _floats(nbytes, key):
    return Array((nbytes // 4,), "float32", "ones").make()


def forms(case, arguments, threads):
    def large(sizes):
        return sum(size for size in sizes if size >= case.items)

    inputs = [value for value in case.arguments.values() if isinstance(value, Array)]
    read = large(each.nbytes for each in inputs if each.layout != "broadcast")
    written = large(out.nbytes for out in case.outs)
    paired = min(max(read - written, 0), written)
    steps = []
    for ufunc, nbytes in [(np.add, paired), (np.negative, written - paired)]:
        if nbytes:
            sources = [_floats(nbytes, (len(steps), k)) for k in range(ufunc.nin)]
            out = sources[0] if case.output == "in place" else _floats(nbytes, (len(steps), "out"))
            steps.append(partial(ufunc, *sources, None if case.output == "new" else out))
    if (unpaired := read - written - paired) > 0:
        steps.append(partial(np.maximum.reduce, _floats(unpaired, None).view(np.int32)))
    yield steps[0] if len(steps) == 1 else lambda: [step() for step in steps]
