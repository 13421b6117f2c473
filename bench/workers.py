"""One process per library. Only one runs at a time, as idle thread pools disturb one another."""

import ctypes
import importlib
import os
import resource
import signal
import subprocess
import sys
import time
import timeit
import traceback
import warnings
from multiprocessing.connection import Connection, Pipe

from cases import Case
from same_job import fingerprint

# Huge pages for all, as NumPy has them, and malloc as it is once a program has run for a while.
MALLOC = {"hugetlb": 1, "mmap_threshold": 32 << 20, "trim_threshold": 256 << 20}
MEMORY = {
    "THP_MEM_ALLOC_ENABLE": "1",
    "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in MALLOC.items()),
}
AVX2_ONLY = {  # ONNX Runtime and XNNPACK have no such switch
    "FASTACT_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
ROUND, SETTLING = 0.002, 0.0005  # seconds
PR_SET_PDEATHSIG = 1


def one_round(form):
    """The best time per call among a few batches."""
    timer = timeit.Timer(form)
    once = timer.timeit(1)
    if once > 5 * ROUND:  # so long that cold caches and sleeping threads do not show
        return once
    once = timer.timeit(1)
    if once > ROUND / 2:
        return once
    number = max(1, int(ROUND / 5 / once))
    return min(timer.repeat(5, number)) / number


def first_round(form):
    """Memory that a process touches for the first time is slow, which says nothing of the form."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    first = one_round(form)
    faulted = resource.getrusage(resource.RUSAGE_SELF).ru_minflt > before
    return min(first, one_round(form)) if faulted else first


class Library:
    """What runs in a worker's process."""

    def __init__(self, name, threads):
        self.module, self.threads = importlib.import_module(f"libraries.{name}"), threads
        self.checked = name != "plain"

    def start(self, case: Case):
        """The time of the fastest form, which it keeps, and every form's fingerprint; or None."""
        self.best = None
        if hasattr(self.module, "tries") and not self.module.tries(case):
            return None
        arguments, times, marks = case.make() if self.checked else {}, [], []
        for form in self.module.forms(case, arguments, self.threads):
            if self.checked:
                case.reset(arguments)
                marks.append(fingerprint(case, arguments, form()))
            times.append(first_round(form))
            if times[-1] == min(times):
                self.best = form
        return (min(times), marks) if times else None

    def again(self):
        return one_round(self.best)


def serve(descriptor, name, threads):
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # or a stopped one would stay forever
    warnings.simplefilter("ignore")
    connection, library = Connection(int(descriptor)), Library(name, int(threads))
    cores = sorted(os.sched_getaffinity(0))[: int(threads)]
    os.sched_setaffinity(0, cores)  # JAX's only thread setting
    connection.send(None)
    while True:
        method, *arguments = connection.recv()
        if len(cores) > 1:  # or the threads that were just continued may all be on one core
            time.sleep(SETTLING)
        try:
            connection.send(getattr(library, method)(*arguments))
        except Exception:
            connection.send(RuntimeError(traceback.format_exc(-3)))


class Worker:
    def __init__(self, library, threads, isa="", path=None):
        """`path` is a folder to import the library from."""
        self.connection, far_end = Pipe()
        environment = os.environ | MEMORY | (AVX2_ONLY if isa == "avx2" else {})
        environment |= {"PYTHONPATH": str(path)} if path else {}
        self.process = subprocess.Popen(
            [sys.executable, __file__, str(far_end.fileno()), library, str(threads)],
            env=environment,
            pass_fds=[far_end.fileno()],
            start_new_session=True,  # a stopped process is hung up on when its shell exits
        )
        far_end.close()

    def answer(self):
        """The first one says that the library is imported."""
        answer = self.connection.recv()
        self.process.send_signal(signal.SIGSTOP)
        return answer

    def ask(self, *request):
        """Calls a method of its `Library`. An error is returned, not raised."""
        self.process.send_signal(signal.SIGCONT)
        self.connection.send(request)
        return self.answer()

    def close(self):
        self.process.kill()
        self.process.wait()


if __name__ == "__main__":
    serve(*sys.argv[1:])
