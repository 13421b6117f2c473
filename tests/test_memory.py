import ctypes
import gc
import mmap
import sys

import numpy as np
import pytest

import fastact as fa
from helpers import (
    SAMPLE_CALLS,
    as_tuple,
    assert_same_bits,
    every_float,
    for_each,
    normal,
    plain_malloc,
    run_script,
)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def forbid(address, size):
    if sys.platform == "win32":
        no_access, before = 1, ctypes.c_ulong()
        assert ctypes.windll.kernel32.VirtualProtect(address, size, no_access, ctypes.byref(before))
    else:
        assert ctypes.CDLL(None).mprotect(address, size, 0) == 0


class Fence:
    """Memory between two pages that may not be touched."""

    SIZE = 1 << 16

    def __init__(self):
        self.memory = np.frombuffer(mmap.mmap(-1, 3 * self.SIZE), np.uint8)
        for start in (0, 2 * self.SIZE):
            forbid(ctypes.c_void_p(self.memory.ctypes.data + start), ctypes.c_size_t(self.SIZE))

    def hold(self, array, at_end):
        start = 2 * self.SIZE - array.nbytes if at_end else self.SIZE
        view = self.memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
        view[...] = array
        return view


@for_each(SAMPLE_CALLS)
@every_float
@pytest.mark.parametrize("at_end", [True, False])
def test_arrays_that_touch_a_protected_page(call, dtype, at_end):
    fences = [Fence() for _ in range(call.inputs + call.outputs)]
    shapes = [(n,) for n in [*range(1, 130), *range(800, 864)]]
    shapes += [shape for n in range(1, 35) for shape in [(n, 3), (3, n), (n, 9), (33, n)]]
    for shape in shapes:
        arrays = call.arrays(shape, dtype)
        held = [*arrays, *[arrays[0]] * call.outputs]
        held = [fence.hold(array, at_end) for fence, array in zip(fences, held, strict=True)]
        inputs, outs = held[: call.inputs], held[call.inputs :]
        got = call.into(outs, *inputs) if outs else call(*inputs)
        for a, b in zip(as_tuple(got), as_tuple(call(*arrays)), strict=True):
            assert a.tobytes() == b.tobytes()


@every_float
def test_side_operands_that_end_at_a_protected_page(dtype):
    first, second = Fence(), Fence()
    for n in range(1, 130):
        x, side, keep = normal((n, n), dtype), normal(n, dtype), normal(n) > -1
        labels = np.arange(n)
        for run, a, b in [
            (lambda x, a, b: fa.softmax(x, bias=a, where=b), side, keep),
            (lambda x, a, b: fa.logsumexp_backward(a, x=x, axis=0, where=b), side, keep),
            (lambda x, a, b: fa.cross_entropy(x, b, weight=a), np.abs(side), labels),
            (lambda x, a, b: fa.prelu_backward(x, x=x, weight=a), side, keep),
            (lambda x, a, b: fa.logsumexp(x, 1, out=a).copy(), side, keep),
        ]:
            assert_same_bits(run(x, first.hold(a, True), second.hold(b, True)), run(x, a, b))


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * mmap.PAGESIZE


@linux_only
@plain_malloc
def test_a_million_calls_leak_neither_memory_nor_references():
    x, half, keep, labels = normal((4, 6)), normal((4, 6), np.float16), normal(6) > 0, np.arange(4)
    out, beta, both = x.copy(), float("1.25"), normal((4, 12))
    calls = [
        lambda: fa.relu(x),
        lambda: fa.softplus(x, beta, out=out),
        lambda: fa.gelu(x.T, bias=labels),
        lambda: fa.tanh_backward(half, y=[[0.5] * 6] * 4),
        lambda: fa.sigmoid(out, out=out[::-1]),
        lambda: fa.swiglu_backward(x, gate=both[:, :6], value=both[:, 6:]),
        lambda: fa.prelu_backward(x, x=x, weight=beta),
        lambda: fa.softmax(x, where=keep, temperature=beta),
        lambda: fa.logsumexp(half),
        lambda: fa.cross_entropy_with_grad(x, labels, weight=keep, out=out),
        lambda: fa.binary_cross_entropy_with_logits(x, x > 0, reduction="none"),
    ]
    refused = [
        lambda: fa.relu(x, out=half),
        lambda: fa.softplus(x, -beta),
        lambda: fa.softmax(x, where=labels),
        lambda: fa.cross_entropy_with_grad(x, labels - 1),
        lambda: fa.binary_cross_entropy_with_grad(x, x),
    ]

    def run(rounds):
        refusals = 0
        for _ in range(rounds):
            for call in calls:
                call()
            for call in refused:
                try:
                    call()
                except (TypeError, ValueError):
                    refusals += 1
        assert refusals == rounds * len(refused)
        gc.collect()
        watched = (x, half, keep, labels, out, beta, both, x.dtype, half.dtype)
        if sys.version_info < (3, 12):  # later they are immortal, and their counts mean nothing
            watched += (None, True)
        return resident_bytes(), sys.getallocatedblocks(), *map(sys.getrefcount, watched)

    before = run(1000)
    growth = np.subtract(run(1_000_000 // len(calls + refused)), before)
    assert growth[0] < 1 << 20
    assert np.abs(growth[1:]).max() < 1000  # one leaking path would add 62,500


@linux_only
@plain_malloc
def test_a_failed_allocation_is_a_memory_error():
    script = """
        import ctypes, resource
        import numpy as np, fastact as fa
        fa.set_num_threads(1)
        rows, row = np.zeros((40, 10_000), np.float32), np.zeros(1_000_000, np.float32)
        calls = [
            lambda: fa.relu(rows),
            lambda: fa.softmax(rows, out=rows),
            lambda: fa.relu(row[::2], out=row[::2]),
            lambda: fa.relu(row[1:], out=row[:-1]),
        ]
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        resource.setrlimit(resource.RLIMIT_AS, (1, resource.RLIM_INFINITY))
        if resource.getrlimit(resource.RLIMIT_AS)[0] != 1:
            print("no limit")
            raise SystemExit
        while libc.malloc(16384):
            pass
        failures = 0
        for call in calls:
            try:
                call()
            except MemoryError:
                failures += 1
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        print(failures, fa.softmax(rows)[0, 0])
    """
    printed = run_script(script)
    if printed == "no limit":
        pytest.skip("qemu ignores limits on memory")
    assert printed == "4 1e-04"


@pytest.mark.skipif("not config.getoption('huge')", reason="needs --huge, and 10 GB")
def test_more_than_2_to_the_31_elements():
    size = 2**31 + 1001
    x = np.full(size, -1, np.float32)
    x[-1] = 3
    fa.relu(x, out=x)
    assert (x[-1], np.count_nonzero(x)) == (3, 1)

    total = size - 1 + np.exp(3)
    assert fa.logsumexp(x) == pytest.approx(np.log(total), rel=1e-6)
    loss, _ = fa.cross_entropy_with_grad(x, size - 2, out=x)
    assert loss == pytest.approx(np.log(total), rel=1e-6)
    np.testing.assert_allclose(x[[0, -2, -1]], [1 / total, -1, np.exp(3) / total], rtol=1e-6)

    x[-2] = 0
    rows = fa.softmax(x[1:].reshape(-1, 8), out=x[1:].reshape(-1, 8))
    np.testing.assert_allclose([rows.min(), rows.max()], 1 / 8, rtol=1e-6)
    fa.softmax(x, out=x)
    assert x[-1] == pytest.approx(1 / size, rel=1e-6)
