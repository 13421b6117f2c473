"""Real threads. No test depends on a timing: test_thread_policy.py simulates those."""

import ctypes
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
import threadpoolctl

import fastact as fa
from fastact._threads import host, team
from helpers import (
    SAMPLE_CALLS,
    assert_same_bits,
    exactly_threads,
    for_each,
    normal,
    plain_malloc,
    python,
    run_script,
)

OPENMP = fa.info()["openmp"]
# NumPy's wheels keep their OpenBLAS in this folder.
OPENBLAS = sys.platform == "linux" and any(
    "numpy.libs" in library["filepath"]
    and library["num_threads"] > 1
    and hasattr(ctypes.CDLL(library["filepath"]), "gotoblas_pthread")
    for library in threadpoolctl.threadpool_info()
)
needs_teams = pytest.mark.skipif(not OPENMP or sys.platform != "linux", reason="OpenMP on Linux")
needs_two_cores = pytest.mark.skipif(fa.get_num_threads() < 2, reason="one core")
needs_openblas = pytest.mark.skipif(not OPENBLAS, reason="no OpenBLAS pool to borrow")
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="no PyTorch")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")

PRELUDE = """
import os, threading, time
import numpy as np
import fastact as fa
from fastact._threads import limits, team
x = np.linspace(-5, 5, 1 << 21, dtype=np.float32)
out, right = x.copy(), np.logaddexp(0, x)
def pools_of_a_call():
    before = team.launches()
    fa.softplus(x, out=out)
    return [pool for pool, count in team.launches().items() if count > before[pool]]
def is_right():
    return np.allclose(fa.softplus(x), right)
def comes_to_use(pools, between=lambda: None):
    "A busy machine may delay a team, but not for good."
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        between()
        if set(pools_of_a_call()) & set(pools.split()):
            return is_right()
    return False
def thread_count():
    return len(os.listdir("/proc/self/task"))
def team_size(x=np.zeros(1 << 24, np.float32)):
    "In a process that has started no pool."
    before = thread_count()
    fa.softplus(x)
    return thread_count() - before + 1
def in_child(check):
    if (child := os.fork()) == 0:
        import signal
        signal.alarm(60)
        os._exit(0 if check() else 1)
    return os.waitpid(child, 0)[1] == 0
def in_thread(function):
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()
"""


def run(script, before="", blas_threads=1, **variables):
    source = f"{before}\nexec({PRELUDE!r})\nif True:\n        {script.strip()}"
    return run_script(source, OPENBLAS_NUM_THREADS=str(blas_threads), **variables)


@for_each(SAMPLE_CALLS)
@pytest.mark.parametrize("shape", [(400_003,), (3, 70_001), (40_001, 5), (301, 1027)], ids=str)
def test_bits_do_not_depend_on_the_thread_count(call, shape):
    for dtype in (np.float32, np.float64):
        arrays = call.arrays(shape, dtype)
        with exactly_threads(1):
            expected = call(*arrays)
        for threads in (2, 3, 7):
            with exactly_threads(threads):
                assert_same_bits(call(*arrays), expected)


@needs_teams
@needs_two_cores
@pytest.mark.parametrize(
    "pool", [pytest.param("blas", marks=needs_openblas), pytest.param("torch", marks=needs_torch)]
)
def test_bits_do_not_depend_on_the_pool(pool):
    if pool == "torch":
        import torch  # noqa: F401
    np.ones((200, 200)) @ np.ones((200, 200))  # restarts a pool that a fork has ended
    for call in SAMPLE_CALLS:
        for shape in [(3, 70_001), (301, 527)]:
            arrays = call.arrays(shape)
            with exactly_threads(1):
                expected = call(*arrays)
            before = team.launches()[pool]
            with exactly_threads(7, pool):
                assert_same_bits(call(*arrays), expected)
        assert team.launches()[pool] > before, call


@pytest.mark.skipif(not OPENMP, reason="no OpenMP")
@needs_two_cores
def test_large_calls_get_a_team_on_any_system():
    script = 'print(comes_to_use("openmp"), in_thread(lambda: comes_to_use("openmp")))'
    assert run(script) == "True True"


@needs_teams
def test_teams_are_real_and_scale_with_the_work():
    script = "print(team_size(x[:20_000]) <= 2, team_size() > 2)"
    assert run(script, OMP_NUM_THREADS="64") == "True True"
    assert run("team.force(7); print(team_size())") == "7"


@needs_teams
@needs_two_cores
@needs_openblas
def test_a_call_uses_the_pool_that_is_awake():
    script = """
        a = np.ones((256, 256))
        print(comes_to_use("blas", lambda: a @ a))
        time.sleep(0.3)
        print(comes_to_use("openmp", lambda: time.sleep(0.2)))
    """
    assert run(script, blas_threads=2).split() == ["True", "True"]


@needs_teams
@needs_two_cores
@needs_openblas
def test_a_pool_that_has_fallen_asleep_is_no_rival():
    script = """
        a, end = np.ones((256, 256)), time.monotonic() + 0.5
        while time.monotonic() < end:
            a @ a
        while True:
            spent = time.process_time()
            time.sleep(0.05)
            if time.process_time() - spent < 0.001:
                break
        print(pools_of_a_call())
        # Nor is it once signals have stirred its threads.
        import subprocess
        def stir():
            subprocess.run(["sh", "-c", "kill -STOP $PPID; kill -CONT $PPID"], check=True)
        for _ in range(30):
            stir()
            pools_of_a_call()
        print(comes_to_use("openmp", stir))
    """
    assert run(script, blas_threads=2).split() == ["['openmp']", "True"]


@needs_teams
@needs_two_cores
@needs_openblas
def test_a_call_does_not_queue_behind_a_product_of_another_thread():
    script = """
        a, done = np.ones((1500, 1500)), threading.Event()
        def multiply():
            while not done.is_set():
                a @ a
        threading.Thread(target=multiply).start()
        time.sleep(0.3)
        pools = {pool for _ in range(200) for pool in pools_of_a_call()}
        done.set()
        print("blas" in pools)
    """
    assert run(script, blas_threads=2) == "False"


@needs_teams
@needs_two_cores
@needs_torch
@pytest.mark.parametrize("before", ["import torch", ""], ids=["torch first", "torch after"])
def test_beside_pytorch(before):
    script = """
        import torch
        from threadpoolctl import ThreadpoolController
        torch.set_num_threads(2)
        a = torch.ones(256, 256)
        runtimes = ThreadpoolController().select(user_api="openmp")  # with one, the pools are one
        assert comes_to_use("torch" if len(runtimes) > 1 else "torch openmp", lambda: a @ a)

        assert not limits.set_torch_calling(True)
        assert not in_thread(lambda: limits.set_torch_calling(True))
        torch.set_num_threads(3)
        assert (fa.get_num_threads(), pools_of_a_call(), is_right()) == (3, ["torch"], True)
        assert in_child(lambda: pools_of_a_call() == ["torch"] and a.exp().sum() > 0)
        fa.set_num_threads(1)
        assert (fa.get_num_threads(), pools_of_a_call(), torch.get_num_threads()) == (1, [], 3)

        fa.set_num_threads(2)
        torch.set_num_threads(1)
        for calling in (True, False):
            limits.set_torch_calling(calling)
            assert (fa.get_num_threads(), pools_of_a_call()) == (1, [])
        print("done")
    """
    assert run(script, before) == "done"


@needs_teams
@pytest.mark.parametrize(("value", "expected"), [("1", 1), ("3", 3), ("3,2", 3)])
def test_omp_num_threads_sets_the_default(value, expected):
    script = "print(fa.get_num_threads(), team_size())"
    assert run(script, OMP_NUM_THREADS=value) == f"{expected} {expected}"


@needs_teams
def test_affinity_sets_the_default():
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert run("print(fa.get_num_threads(), team_size())", pin) == "1 1"


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("0::/outside/the/container", {"cpu.max": "20000 100000"}, 1),
        (
            "5:memory:/m\n4:cpu,cpuacct:/job\n0::/",
            {"cpu/job/cpu.cfs_quota_us": "400000", "cpu/job/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ("", {}, None),
    ],
)
def test_cgroup_quota(tmp_path, membership, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {**files, "proc/self/cgroup": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert host.cpu_quota(str(tmp_path)) == expected


@needs_teams
def test_the_quota_sets_the_default():
    script = """
        import builtins, io, numpy
        files = {"/proc/self/cgroup": b"0::/", "/sys/fs/cgroup/cpu.max": b"50000 100000"}
        builtins.open = lambda path, mode: io.BytesIO(files.get(path, b""))
        import fastact
        print(fastact.get_num_threads())
    """
    assert run_script(script) == "1"


@needs_teams
@pytest.mark.parametrize("variable", [1, 4])
def test_the_smallest_limit_holds(variable):
    script = f"""
        from threadpoolctl import threadpool_limits
        with threadpool_limits(1):
            fa.set_num_threads(2)
            assert (fa.get_num_threads(), team_size()) == (1, 1)
        for ours in (1, 3, 8):
            fa.set_num_threads(ours)
            assert fa.get_num_threads() == in_thread(fa.get_num_threads) == min(ours, {variable})
            for theirs in (1, 2, 4):
                def limited():
                    with threadpool_limits(theirs, "openmp"):
                        return fa.get_num_threads()
                assert limited() == in_thread(limited) == min(ours, theirs)
        with threadpool_limits(1):  # OpenMP's limit belongs to the thread that sets it
            assert in_thread(fa.get_num_threads) == {variable}
            assert in_child(is_right) and fa.get_num_threads() == 1
        print(fa.info()["num_threads"], team_size())
    """
    assert run(script, OMP_NUM_THREADS=str(variable)) == f"{variable} {variable}"


@pytest.mark.parametrize(("n", "error"), [(0, ValueError), (10**30, ValueError), (2.0, TypeError)])
def test_a_bad_thread_count_is_refused(n, error):
    with pytest.raises(error, match="n must be"):
        fa.set_num_threads(n)


def test_other_libraries_and_the_environment_are_left_alone():
    before = threadpoolctl.threadpool_info()
    with exactly_threads(5):
        fa.softplus(normal(10**6))
        assert threadpoolctl.threadpool_info() == before
    script = """
        import os, numpy
        before = dict(os.environ)
        import fastact
        fastact.softplus(numpy.zeros(10**6))
        print(dict(os.environ) == before)
    """
    assert run_script(script) == "True"


@needs_teams
@plain_malloc
@pytest.mark.parametrize(("megabytes", "sizes"), [(4, [1]), (300, [2, 3, 4])])
def test_a_call_finishes_on_the_threads_that_memory_allows(megabytes, sizes):
    script = f"""
        import resource
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        limit = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (used + ({megabytes} << 20), limit[1]))
        team.force(16)
        for _ in range(3):
            fa.softplus(x, out=out)
        resource.setrlimit(resource.RLIMIT_AS, limit)
        assert np.allclose(out, right)
        print(thread_count())
    """
    assert int(run(script, OMP_STACKSIZE="64M", MALLOC_ARENA_MAX="1")) in sizes


@needs_teams
@pytest.mark.parametrize("pool", ["openmp", pytest.param("torch", marks=needs_torch)])
def test_a_call_finishes_when_no_thread_may_be_started(pool):
    script = f"""
        import resource
        if "{pool}" == "torch":
            import torch
        if os.getuid() == 0:  # the limit does not bind root
            os.setuid(65534)
        limit = resource.getrlimit(resource.RLIMIT_NPROC)
        resource.setrlimit(resource.RLIMIT_NPROC, (1, limit[1]))
        team.force(4, "{pool}")
        print(pools_of_a_call(), is_right())
        resource.setrlimit(resource.RLIMIT_NPROC, limit)
        print(comes_to_use("{pool}", lambda: time.sleep(0.1)))
    """
    assert run(script, OMP_NUM_THREADS="2") == "[] True\nTrue"


@pytest.mark.parametrize(
    ("value", "size"), [("", 0), ("big", 0), ("512", 512 << 10), (" 2 m ", 2 << 20), ("900B", 900)]
)
def test_the_stack_size_is_read_as_openmp_reads_it(monkeypatch, value, size):
    monkeypatch.setenv("OMP_STACKSIZE", value)
    monkeypatch.delenv("GOMP_STACKSIZE", raising=False)
    assert host.requested_stack() == size


@needs_teams
def test_the_widest_teams_start_from_a_small_stack():
    script = """
        threading.stack_size(max(1 << 16, os.sysconf("SC_THREAD_STACK_MIN")))
        for size, pool in [(2, "blas"), (2, "openmp"), (100, "openmp")]:
            team.force(size, pool)
            print(in_thread(lambda: is_right() and np.isclose(fa.softmax(x).sum(), 1)))
    """
    assert run(script, blas_threads=2).split() == ["True"] * 3


@needs_teams
@needs_two_cores
def test_children_get_their_threads(tmp_path):
    (tmp_path / "program.py").write_text(
        f"""{PRELUDE}
import multiprocessing
if __name__ == "__main__":
    assert comes_to_use("openmp")
    print(in_child(lambda: comes_to_use("openmp") and in_child(lambda: comes_to_use("openmp"))))
    for method in ("fork", "forkserver"):
        assert comes_to_use("openmp")
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply_async(comes_to_use, ["openmp"]).get(60))
"""
    )
    assert python(tmp_path / "program.py", OPENBLAS_NUM_THREADS="1").stdout.split() == ["True"] * 3


@needs_fork
@needs_torch
def test_a_child_can_use_pytorch_after_a_team():
    script = """
        def use_torch():
            import torch
            torch.set_num_threads(2)
            return torch.ones(4_000_000).exp().sum() > 0 and is_right()
        team.force(2)
        print(is_right(), in_child(use_torch))
    """
    assert run(script) == "True True"


@needs_fork
@needs_torch
def test_a_child_does_not_wait_for_a_pool_that_pytorch_left():
    script = f"""
        import os, signal, torch
        torch.set_num_threads(2)
        for imported in (False, True):
            if imported:
                import fastact
            torch.ones(4_000_000).exp()
            if (child := os.fork()) == 0:
                signal.alarm(60)
                exec({PRELUDE!r})
                team.force(2)
                os._exit(0 if is_right() and in_child(is_right) else 1)
            print(os.waitpid(child, 0)[1])
    """
    assert run_script(script).split() == ["0", "0"]


@needs_teams
@needs_openblas
def test_a_fork_or_an_exit_may_come_while_openblas_is_borrowed():
    script = """
        a, turn, called = np.ones((200, 200)), threading.Lock(), threading.Event()
        team.force(2, "blas")
        def call_forever():
            while True:
                with turn:
                    called.clear()
                    a @ a  # restarts the pool; a fork now would hang with or without fastact
                while pools_of_a_call():
                    called.set()
        threading.Thread(target=call_forever, daemon=True).start()
        for _ in range(3):
            called.wait()
            with turn:
                assert in_child(is_right)
                called.clear()
        print(called.wait())
    """
    assert run(script, blas_threads=2, timeout=60) == "True"


def test_calls_from_many_python_threads_are_right():
    jobs = [(call, call.arrays((301, 517))) for call in SAMPLE_CALLS] * 5
    expected = [call(*arrays) for call, arrays in jobs]
    with ThreadPoolExecutor(8) as pool:
        for got, wanted in zip(pool.map(lambda job: job[0](*job[1]), jobs), expected, strict=True):
            assert_same_bits(got, wanted)


@needs_teams
@needs_two_cores
def test_busy_python_threads_do_not_each_start_a_team():
    script = """
        fa.set_num_threads(2)
        barrier, most, x = threading.Barrier(8), [], np.zeros(1 << 24, np.float32)
        def work():
            barrier.wait()
            for _ in range(3):
                fa.softplus(x, out=x)
            most.append(sum(team.launches().values()))
        workers = [threading.Thread(target=work) for _ in range(8)]
        [w.start() for w in workers], [w.join() for w in workers]
        print(sum(count > 0 for count in most))
    """
    assert int(run(script)) <= 2  # the first to arrive, and the last to leave


@needs_teams
@needs_two_cores
def test_idle_threads_cost_no_team_and_the_census_opens_no_file():
    script = """
        import sys
        done, opened = threading.Event(), []
        for _ in range(500):
            threading.Thread(target=done.wait, daemon=True).start()
        sys.addaudithook(lambda event, _: event in ("open", "os.listdir") and opened.append(event))
        print(comes_to_use("openmp", lambda: time.sleep(0.03)), opened)
    """
    assert run(script) == "True []"


def test_the_gil_is_released():
    x, started, finished = np.zeros(1 << 24), threading.Event(), []

    def work():
        started.set()
        for _ in range(5):
            fa.softplus(x, out=x)
        finished.append(True)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a release lets this thread run
    try:
        worker = threading.Thread(target=work)
        worker.start()
        started.wait()
        assert not finished
        worker.join()
    finally:
        sys.setswitchinterval(interval)
