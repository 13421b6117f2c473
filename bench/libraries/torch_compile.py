"""`torch.compile`, for the calls that take PyTorch several operators.

Compiling takes seconds, so it runs only where it can win: not on small arrays, where its guards
cost more than the work. Long axes are dynamic, so that one compilation serves several sizes.
"""

import torch

from twins.activations import GATED_UNITS

from .torch import prepare

SEVERAL_OPERATORS = (*GATED_UNITS, "entropy", "kl_div", "logsumexp", "_norm", "_cell")
FUSED_OPERANDS = {"bias", "where", "temperature"}
torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1000


@torch.compile(fullgraph=True, dynamic=False)
def run(function, t, outs):
    results = function(**t)
    results = list(results) if isinstance(results, tuple) else [results]
    first = int(results[0].ndim == 0)  # after a loss
    for k, out in enumerate(outs, first):
        results[k] = out.copy_(results[k])
    return tuple(results)


def tries(case):
    fused = any(word in case.function for word in SEVERAL_OPERATORS)
    uneven = "offsets" in case.arguments or "groups" in case.arguments
    return (fused or FUSED_OPERANDS & set(case.arguments)) and not uneven and case.items >= 50_000


def forms(case, arguments, threads):
    function, t, out = prepare(case, arguments, threads)
    if not function:
        return
    outs = () if out is None else out if isinstance(out, tuple) else (out,)
    for tensor in filter(torch.is_tensor, [*t.values(), *outs, *t.get("saved", ())]):
        for axis in (axis for axis, length in enumerate(tensor.shape) if length > 128):
            torch._dynamo.maybe_mark_dynamic(tensor, axis)
    yield lambda: run(function, t, outs)
