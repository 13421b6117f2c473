"""One process per library. Only one runs at a time, as idle thread pools disturb one another."""

import importlib
import multiprocessing
import os
import signal
import traceback
import warnings

import numpy as np

from cases import GATED_UNITS
from timing import seconds

AVX2_ONLY = {  # ONNX Runtime has no such switch, and keeps AVX-512
    "FASTACT_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def fingerprint(case, result):
    """Enough of a result to see that two libraries did the same job."""
    parts = result if isinstance(result, tuple) else (result,)
    if case.function in GATED_UNITS:  # a single gradient holds the value's half first
        parts = parts[::-1]
    parts = [np.asarray(part.double() if hasattr(part, "double") else part) for part in parts]
    firsts = [part[(0,) * (part.ndim - 1)] if part.ndim else part[None] for part in parts]
    return np.concatenate([first.astype(np.float64) for first in firsts])


def serve(connection, library, threads):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])  # JAX's only thread setting
    warnings.simplefilter("ignore")
    module = importlib.import_module(f"libraries.{library}")
    while case := connection.recv():
        try:
            times, marks = [], []
            for form in module.forms(case, case.arrays(), threads):
                marks.append(fingerprint(case, form()))
                times.append(seconds(form))
            connection.send((min(times), marks) if times else None)
        except Exception:
            connection.send(RuntimeError(f"{library}, {case}:\n{traceback.format_exc()}"))


class Worker:
    def __init__(self, library, threads, isa):
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(far_end, library, threads))
        before = os.environ.copy()
        os.environ.update(AVX2_ONLY if isa == "avx2" else {})
        self.process.start()
        os.environ.clear()
        os.environ.update(before)
        os.kill(self.process.pid, signal.SIGSTOP)

    def time(self, case):
        """(seconds, a fingerprint of each form's result), or None if the library cannot do it."""
        os.kill(self.process.pid, signal.SIGCONT)
        self.connection.send(case)
        answer = self.connection.recv()
        os.kill(self.process.pid, signal.SIGSTOP)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self):
        self.process.kill()
        self.process.join()
