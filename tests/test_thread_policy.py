"""The policy on simulated machines, with simulated clocks. Times are in nanoseconds."""

from dataclasses import dataclass, field

import pytest

from fastact._threads import policy

BLAS, TORCH, OPENMP = range(3)
US, MS, SECOND = 10**3, 10**6, 10**9
TIME_SLICE = 4 * MS

pytestmark = pytest.mark.parametrize("cores", [2, 16, 128])


@dataclass
class Machine:
    cores: int
    limit: int = 0
    busy_cores: int = 0  # taken by other processes, which the census cannot see
    rivals: int = 0  # running threads of this process, outside every pool
    awake: dict = field(default_factory=dict)  # the threads of each spinning pool
    has_openmp: bool = True
    time: int = 0
    history: dict = field(default_factory=policy.no_history)
    choices: list = field(default_factory=list)

    def offer(self, pool):
        spinning = sum(threads - 1 for other, threads in self.awake.items() if other != pool)
        absent = [self.cores, 0, 1024 * self.has_openmp][pool]
        threads = self.awake.get(pool, absent)
        return {"threads": threads, "rivals": self.rivals + spinning, "awake": pool in self.awake}

    def duration(self, work, size, width):
        """A team that needs a busy core waits for one turn of the scheduler."""
        if size == 1:
            return work
        return work // size + US + width * 100 + TIME_SLICE * (width > self.cores - self.busy_cores)

    def call(self, work, gap=US, stall=0):
        self.time += gap
        situation = {"time": self.time, "work": work, "gap": gap, "cores": self.cores}
        situation |= {"limit": self.limit or self.cores, "offers": list(map(self.offer, range(3)))}
        choice, self.history = policy.simulate_choice(situation, self.history)
        self.choices.append(choice)
        size, width = choice["size"], choice["width"]
        elapsed = self.duration(work, size, width) + stall * (size > 1)
        self.time += elapsed
        if size > 1:
            gain = work // (size // 2) - elapsed
            self.history = policy.simulate_outcome(self.history, self.time, width, gain)
        return choice

    def mean_time(self, work, duration):
        start, calls = self.time, 0
        while self.time < start + duration:
            self.call(work)
            calls += 1
        return (self.time - start) / calls


def ample(cores):
    """Work that is worth every core, awake."""
    return max(200 * US, 4 * US * cores**2)


def test_a_team_grows_with_the_work_up_to_the_limit(cores):
    for limit in (cores, cores * 3 // 4):
        for gap in (US, SECOND):
            sizes = [Machine(cores, limit).call(10**n, gap)["size"] for n in range(3, 12)]
            assert sizes == sorted(sizes)
            assert (sizes[0], sizes[-1]) == (1, limit)


def test_a_sleeping_pool_is_not_woken_for_little(cores):
    assert Machine(cores).call(20 * US, gap=US)["size"] == 2
    assert Machine(cores).call(20 * US, gap=10 * MS)["size"] == 1


@pytest.mark.parametrize("pool", [BLAS, TORCH])
def test_the_pool_that_is_awake_is_used(cores, pool):
    choice = Machine(cores, awake={pool: cores}).call(2 * ample(cores), gap=10 * MS)
    assert (choice["pool"], choice["size"]) == (pool, cores)
    assert Machine(cores).call(SECOND)["pool"] == OPENMP


def test_a_pool_with_half_the_cores_is_not_joined_by_another(cores):
    choice = Machine(cores, awake={BLAS: max(2, cores // 2)}).call(2 * ample(cores), gap=MS)
    assert choice["pool"] == BLAS


def test_rivals_keep_their_cores(cores):
    work = ample(cores)
    assert Machine(cores, rivals=cores - 1).call(work)["size"] == 1
    assert Machine(cores, rivals=cores // 2).call(work)["size"] == cores // 2
    assert Machine(cores, awake={BLAS: cores, TORCH: cores}).call(work)["size"] == 1
    assert Machine(cores, rivals=cores - 1).call(10 * SECOND)["size"] == cores


def test_openblas_is_not_borrowed_beside_a_thread_that_may_be_using_it(cores):
    for work in (MS, 10 * SECOND):
        assert Machine(cores, rivals=1, awake={BLAS: cores}).call(work)["pool"] != BLAS


def test_openblas_stands_in_where_openmp_cannot_be_used(cores):
    choice = Machine(cores, has_openmp=False).call(10 * SECOND, gap=SECOND)
    assert (choice["pool"], choice["size"]) == (BLAS, cores)


def test_sparse_calls_let_a_borrowed_pool_fall_asleep_but_seldom(cores):
    machine = Machine(cores, awake={BLAS: cores})
    pattern = "".join("-x"[machine.call(50 * US, gap=10 * MS)["size"] > 1] for _ in range(3000))
    assert "-" * 15 in pattern  # OpenBLAS spins for less than these 0.15 s
    assert pattern.count("-") < 0.025 * len(pattern)


def test_an_idle_machine_keeps_its_whole_team(cores):
    machine = Machine(cores)
    for number in range(3000):  # with a stray interruption now and then
        machine.call(ample(cores), stall=2 * MS * (number % 100 == 0))
    assert {choice["size"] for choice in machine.choices} == {cores}


@pytest.mark.parametrize("stall", [20 * MS, 5 * SECOND])
def test_one_slow_team_costs_a_moment_at_half_the_size(cores, stall):
    machine = Machine(cores)
    for _ in range(3):
        machine.mean_time(ample(cores), 200 * MS)
        machine.call(ample(cores), stall=stall)
        start = machine.time
        while (size := machine.call(ample(cores))["size"]) < cores:
            assert size == cores // 2
        assert machine.time - start < 12 * MS


@pytest.mark.parametrize("share", [0, 0.5], ids=["one", "half"])
def test_busy_cores_cost_little_and_the_team_returns(cores, share):
    machine, work = Machine(cores, busy_cores=max(1, int(share * cores))), ample(cores)
    sizes = [2**power for power in range(cores.bit_length())]
    best = min(machine.duration(work, size, size) for size in sizes)
    assert machine.mean_time(work, 3 * SECOND) < 1.1 * best
    machine.busy_cores = 0
    machine.mean_time(work, SECOND)
    assert machine.call(work)["size"] == cores


@pytest.mark.parametrize("work", [20 * US, MS, 100 * MS])
def test_with_every_core_busy_teams_cost_little_more_than_one_thread(cores, work):
    assert Machine(cores, busy_cores=cores).mean_time(work, 2 * SECOND) < 1.1 * work


def test_mixed_sizes_do_not_make_openmp_end_and_restart_threads(cores):
    machine = Machine(cores)
    for work in [ample(cores), 20 * US] * 100:
        machine.call(work)
    assert {choice["width"] for choice in machine.choices} == {cores}
    machine.mean_time(20 * US, 110 * MS)
    assert machine.call(20 * US)["width"] == 2
