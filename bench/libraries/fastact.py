import fastact as fa
from cases import GATED_UNITS
from timing import as_written


def forms(case, a, threads):
    if threads:
        fa.set_num_threads(threads)
    name = "binary_cross_entropy_with_logits" if case.name == "binary_cross_entropy" else case.name
    arguments, options = [a.x], {} if case.output == "new" else {"out": a.out}
    if hasattr(a, "target"):
        arguments = [a.x, a.target]
        options = options if case.backward else {}
    elif case.function in GATED_UNITS:
        arguments = [a.grad] if case.backward else []
        options = {"gate": a.x, "value": a.value, "out": a.outs if case.backward else a.out}
    elif case.backward:
        arguments = [a.grad]
        options["y" if case.from_y else "x"] = a.x
    elif case.function == "logsumexp":
        options = {}

    if case.function in ("softmax", "log_softmax", "logsumexp", "cross_entropy"):
        options["axis"] = case.axis
    if case.temperature != 1:
        options["temperature"] = case.temperature
    for side in ("bias", "where", "weight"):
        if getattr(a, side, None) is not None:
            options[side] = getattr(a, side)
    yield as_written(getattr(fa, name), *arguments, **options)
