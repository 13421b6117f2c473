import timeit
from functools import partial


def as_written(function, *arguments, **options):
    """Like functools.partial, which is slower with keywords than a call written out is."""
    if not options:
        return partial(function, *arguments)
    values = {f"_{k}": value for k, value in enumerate(arguments)}
    listed = ", ".join([*values, *(f"{name}={name}" for name in options)])
    return eval(f"lambda: function({listed})", {"function": function, **values, **options})


def seconds(function, budget=0.02):
    """The best of several batches of calls. The first call warms up and is not counted."""
    timer = timeit.Timer(function)
    timer.timeit(1)
    once = timer.timeit(1)
    if once > budget:
        return min(once, *timer.repeat(2 if once < 0.1 else 1, 1))
    number = max(1, int(budget / 10 / once))
    return min(timer.repeat(10 if once < budget / 4 else 5, number)) / number


def ratio(function, yardstick, rounds=5, budget=0.003):
    """One time over another, from rounds in turn, so that drift hits both alike."""
    times = [(seconds(function, budget), seconds(yardstick, budget)) for _ in range(rounds)]
    return min(first for first, _ in times) / min(second for _, second in times)
