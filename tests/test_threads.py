import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import fastact as fa
from fastact._engine import host, policy
from helpers import SAMPLE_CALLS, assert_same_bits, exactly_threads, for_each, normal, run_script

OPENMP = fa.info()["openmp"]
needs_teams = pytest.mark.skipif(not OPENMP or sys.platform != "linux", reason="OpenMP on Linux")
needs_two_cores = pytest.mark.skipif(fa.get_num_threads() < 2, reason="one core")
# Counts the threads that a call adds to a process in which nothing else has started any.
COUNTING = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np
import fastact as fa
x = np.zeros(1 << 24, np.float32)
def team(x=x):
    before = len(os.listdir("/proc/self/task"))
    fa.softplus(x)
    return len(os.listdir("/proc/self/task")) - before + 1
"""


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
def test_teams_are_real_and_scale_with_the_work():
    script = COUNTING + "fa.set_num_threads(64); print(team(x[:20_000]) <= 2, team() > 2)"
    assert run_script(script) == "True True"
    script = (
        COUNTING + "fa.set_num_threads(7); fa._engine.policy.set_adaptive(False); print(team())"
    )
    assert run_script(script) == "7"


def test_the_planned_size_grows_slowly_to_the_limit():
    for awake in (False, True):
        sizes = [policy.planned_size(10**power, 48, awake) for power in range(3, 11)]
        assert sizes == sorted(sizes)
        assert (sizes[0], sizes[-1]) == (1, 48)
    assert policy.planned_size(20_000, 64, True) == 2
    assert policy.planned_size(20_000, 64, False) == 1


@needs_teams
@pytest.mark.parametrize(("value", "expected"), [("1", 1), ("3", 3), ("3,2", 3)])
def test_omp_num_threads_sets_the_default(value, expected):
    script = COUNTING + "print(fa.get_num_threads(), team())"
    assert run_script(script, OMP_NUM_THREADS=value) == f"{expected} {expected}"


@needs_teams
def test_affinity_sets_the_default():
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    assert run_script(pin + COUNTING + "print(fa.get_num_threads(), team())") == "1 1"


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
    assert host.cpu_quota(tmp_path) == expected


@needs_teams
def test_the_quota_sets_the_default():
    script = """
        import pathlib
        files = {"/proc/self/cgroup": "0::/", "/sys/fs/cgroup/cpu.max": "50000 100000"}
        pathlib.Path.read_text = lambda path, **options: files.get(str(path), "")
        import fastact
        print(fastact.get_num_threads())
    """
    assert run_script(script) == "1"


@needs_teams
def test_set_num_threads_holds_for_every_python_thread():
    with exactly_threads(5), ThreadPoolExecutor(1) as pool:
        assert pool.submit(fa.get_num_threads).result() == fa.info()["num_threads"] == 5


@pytest.mark.parametrize(("n", "error"), [(0, ValueError), (10**30, ValueError), (2.0, TypeError)])
def test_a_bad_thread_count_is_refused(n, error):
    with pytest.raises(error, match="n must be"):
        fa.set_num_threads(n)


@needs_teams
def test_threadpoolctl_limits_apply():
    script = COUNTING + (
        "import threadpoolctl\n"
        "with threadpoolctl.threadpool_limits(1): print(fa.get_num_threads(), team())\n"
        "print(fa.get_num_threads(), team())"
    )
    assert run_script(script, OMP_NUM_THREADS="3") == "1 1\n3 3"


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


FORKING = """
import multiprocessing, os
import numpy as np
x = np.linspace(-5, 5, 2_000_000)
def check(_=None):
    import fastact as fa
    fa.set_num_threads(2)
    sums_to_one = np.isclose(fa.softmax(x).sum(), 1)
    return bool(sums_to_one and np.allclose(fa.softplus(x), np.logaddexp(0, x)))
{parent}
if (child := os.fork()) == 0:
    import signal
    signal.alarm(60)
    os._exit(0 if check() else 1)
assert os.waitpid(child, 0)[1] == 0
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(all(pool.map_async(check, range(4)).get(60)))
"""
USE_TORCH = "import torch; torch.set_num_threads(2); torch.ones(4_000_000).exp()"


@pytest.mark.parametrize(
    "parent",
    ["check()", f"{USE_TORCH}; import fastact", f"import fastact; {USE_TORCH}", USE_TORCH],
    ids=["fastact", "torch first", "torch after", "fastact only in the child"],
)
def test_a_forked_child_is_right_and_does_not_hang(parent):
    if "torch" in parent:
        pytest.importorskip("torch")
    assert run_script(FORKING.format(parent=parent), timeout=150) == "True"


def test_calls_from_many_python_threads_are_right():
    jobs = [(call, call.arrays((301, 517))) for call in SAMPLE_CALLS] * 5
    expected = [call(*arrays) for call, arrays in jobs]
    with ThreadPoolExecutor(8) as pool:
        for got, wanted in zip(pool.map(lambda job: job[0](*job[1]), jobs), expected, strict=True):
            assert_same_bits(got, wanted)


@needs_teams
@needs_two_cores
def test_busy_python_threads_do_not_each_start_a_team():
    script = COUNTING + (
        "import threading\n"
        "fa.set_num_threads(2)\n"
        "barrier, most = threading.Barrier(8), []\n"
        "def work():\n"
        "    barrier.wait()\n"
        "    for _ in range(3): fa.softplus(x)\n"
        "    most.append(len(os.listdir('/proc/self/task')))\n"
        "    barrier.wait()\n"
        "workers = [threading.Thread(target=work) for _ in range(8)]\n"
        "[w.start() for w in workers], [w.join() for w in workers]\n"
        "print(max(most) - 9)"
    )
    assert int(run_script(script)) <= 2  # the first to arrive, and the last to leave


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


@pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="Linux")
def test_the_census_sees_a_running_thread():
    x, stop = np.zeros(1 << 22), threading.Event()
    others = set(map(int, os.listdir("/proc/self/task")))
    assert host.running_threads(others) == 0

    def work():
        while not stop.is_set():
            np.sin(x)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(work)
        counts = [time.sleep(0.002) or host.running_threads(others) for _ in range(50)]
        stop.set()
    assert max(counts) == 1
