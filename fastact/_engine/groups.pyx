"""The walk over uneven groups, each of which is a row to the kernel.

Short groups are sorted by size, and packed side by side into the lanes of a panel. Long ones take
the row walk. That choice depends on a group's own size, and pieces are cut by the offsets alone,
so any number of threads gives the same bits.

The other axes are cut into *strips*: a few rows that are adjacent in memory, such as the heads of
an (edges, heads) array, or else one row. A piece is a range of groups in a *band* of strips.
"""

from libc.stdlib cimport free, malloc

from .._kernels.interface cimport Outcome
from .._kernels.slots cimport LONG, MAX_SLOTS, SPARE_SLOTS, Slot, Sort
from .cutting cimport most_staged_items
from .jobs cimport Job, run_job, start_job
from .plan cimport Axis, merge_axes, pace, runs_of, sort_axes
from .rows cimport walk_rows, walk_rows_alone
from .short_groups cimport (
    BAND_ROWS, Packing, Piece, Range, Sources, prepare_packing, run_short_groups,
)
from .staging cimport Stage

from .builds import table

cdef Sort sort_by_size = <Sort><void*><size_t>table("pack", 32).SORT_BY_SIZE


cdef enum:
    # Work is counted in items. A group costs so many besides its own, even an empty one.
    GROUP_COST = 8
    PIECE_COST = (MAX_SLOTS - BAND_ROWS) * GROUP_COST  # a slot's start must fit in 16 bits
    FEW_RANGES = 16  # up to here their number is a power of two, which most teams divide
    # Threads share a group that has so many items, and so large a part of one thread's work.
    SHARED_ITEMS = 1 << 16
    SHARED_PARTS = 8


# One thread's memory.
cdef struct Worker:
    Py_ssize_t cost_done, groups_done  # where its last piece ended
    Plan plan  # of the long group at hand
    Slot slots[MAX_SLOTS + SPARE_SLOTS]
    Sources sources


cdef struct GroupWalk:
    Job job
    const Groups* groups
    Packing packing
    Worker* workers
    Py_ssize_t strips, band_strips, bands
    Py_ssize_t range_cost, ranges
    Py_ssize_t shared_size  # groups of this size or more are left to the whole team


cdef inline Py_ssize_t groups_before(
    const Groups* groups, Py_ssize_t cost, Py_ssize_t group_cost, Py_ssize_t low, Py_ssize_t most
) noexcept nogil:
    """How many groups start before so much work is done: from `low` to `most` more."""
    cdef Py_ssize_t half, count = min(most, groups.count - low)
    if count == 0:
        return low
    while count > 1:
        half = count // 2
        low += half * (groups.offsets[low + half] + (low + half) * group_cost < cost)
        count -= half
    return low + (groups.offsets[low] + low * group_cost < cost)


cdef Range groups_from(const GroupWalk* walk, Worker* worker, Py_ssize_t cost) noexcept nogil:
    """Those that start in one range of the work. A search of all offsets would miss the cache."""
    cdef const Groups* groups = walk.groups
    cdef Py_ssize_t first = worker.groups_done
    if cost != worker.cost_done:
        first = groups_before(groups, cost, GROUP_COST, 0, groups.count)
    worker.cost_done = cost + walk.range_cost
    worker.groups_done = groups_before(groups, worker.cost_done, GROUP_COST, first, MAX_SLOTS)
    return Range(first, worker.groups_done)


cdef void copy_plan(Plan* own, const Plan* plan) noexcept:
    own[0] = plan[0]
    own.within.axis = own.axis
    own.others.axis = own.axis + (plan.others.axis - plan.within.axis)


cdef void narrow(Plan* own, const GroupWalk* walk, Py_ssize_t group) noexcept nogil:
    """Make a copy of the walk's plan that of one group."""
    cdef const Py_ssize_t* offsets = walk.groups.offsets
    cdef int place
    own.settings = walk.job.plan.settings
    own.within.size = own.within.axis.size = offsets[group + 1] - offsets[group]
    for place in range(own.count):
        own.arrays[place].data = start_of(walk.job.plan, walk.groups, place, group)


cdef void run_long_group(
    const GroupWalk* walk, Plan* own, Stage* stage, Py_ssize_t group, Py_ssize_t band
) noexcept nogil:
    cdef int place
    narrow(own, walk, group)
    if own.within.size < walk.shared_size:
        for place in range(own.count):  # what the buffers held has been overwritten
            stage.contents[place].source = NULL
        walk_rows_alone(own, stage, band, walk.bands)


cdef Outcome visit_piece(Job* job, Stage* stage, Py_ssize_t index) noexcept nogil:
    cdef const GroupWalk* walk = <GroupWalk*>job
    cdef Worker* worker = walk.workers + (stage - job.stages)
    cdef Py_ssize_t k, band = index % walk.bands
    cdef Piece piece
    piece.groups = groups_from(walk, worker, index // walk.bands * walk.range_cost)
    piece.strips = Range(band * walk.band_strips, min((band + 1) * walk.band_strips, walk.strips))
    cdef Py_ssize_t first = piece.groups.first, count = piece.groups.last - first
    if count == 0:  # it lies within a long group
        return Outcome(0, False)
    cdef Py_ssize_t long_groups = sort_by_size(walk.groups.offsets + first, count, worker.slots)
    piece.slots = &worker.slots[long_groups]
    piece.count = count - long_groups
    if piece.count:
        run_short_groups(&walk.packing, &piece, &worker.sources, stage)
    for k in range(long_groups):
        run_long_group(walk, &worker.plan, stage, first + worker.slots[k].group, band)
    return Outcome(0, False)


cdef Py_ssize_t cut(GroupWalk* walk, const Plan* plan) noexcept:
    """Into pieces of equal work. Returns the work in one row."""
    cdef const Groups* groups = walk.groups
    cdef const Axis* rows = plan.others.axis
    cdef Py_ssize_t cost = groups.offsets[groups.count] + groups.count * GROUP_COST
    cdef Py_ssize_t band_rows = max(1, PIECE_COST // cost)
    cdef Py_ssize_t width = 1
    if pace(rows, plan.lead) < pace(plan.within.axis, plan.lead):
        width = min(rows.size & -rows.size, <Py_ssize_t>plan.kernel.lanes)
        band_rows = max(band_rows, rows.size)
    walk.strips = plan.others.size // width
    walk.band_strips = min(min(band_rows, <Py_ssize_t>BAND_ROWS) // width, walk.strips)
    walk.bands = runs_of(walk.strips, walk.band_strips)
    walk.ranges = runs_of(cost, PIECE_COST // (walk.band_strips * width))
    while walk.ranges < FEW_RANGES and walk.ranges & walk.ranges - 1:
        walk.ranges += 1
    walk.range_cost = runs_of(cost, walk.ranges)
    walk.packing.plan = plan
    walk.packing.groups = groups
    walk.packing.width = width
    prepare_packing(&walk.packing, walk.band_strips * width)
    return cost


cdef int walk_shared_groups(const GroupWalk* walk, Plan* own) except -1:
    """One after another, each with all threads. Each holds some multiple of `shared_size`."""
    cdef const Py_ssize_t* offsets = walk.groups.offsets
    cdef Py_ssize_t group, position = 0
    while position < offsets[walk.groups.count]:
        group = groups_before(walk.groups, position + 1, 0, 0, walk.groups.count) - 1
        if offsets[group + 1] - offsets[group] >= walk.shared_size:
            narrow(own, walk, group)
            walk_rows(own)
        position = max(position + walk.shared_size, offsets[group + 1])


cdef int walk_groups(Plan* plan, const Groups* groups) except -1:
    cdef GroupWalk walk
    cdef Job* job = &walk.job
    cdef int worker
    if groups.count == 0 or plan.others.size == 0:
        return 0
    sort_axes(&plan.others, plan.lead)
    merge_axes(&plan.others, plan.count)
    walk.groups = groups
    cdef Py_ssize_t cost = cut(&walk, plan)
    start_job(job, plan, cost * plan.others.size)
    job.visit, job.pieces = visit_piece, walk.ranges * walk.bands
    # Squares write up to three lines past the end of the longest group.
    job.staged_items = plan.kernel.lanes * (min(groups.longest, <Py_ssize_t>LONG) + 3)

    walk.shared_size = groups.longest + 1
    if job.team.size > 1:
        walk.shared_size = max(
            <Py_ssize_t>LONG, SHARED_ITEMS // plan.others.size,
            cost * walk.bands // (SHARED_PARTS * job.team.size),
        )
    walk.workers = <Worker*>malloc(job.team.size * sizeof(Worker))
    if walk.workers == NULL:
        raise MemoryError("fastact could not allocate room for sorting groups")
    if groups.longest >= LONG:
        job.staged_items = max(job.staged_items, most_staged_items(plan))
    for worker in range(job.team.size):
        walk.workers[worker].cost_done = walk.workers[worker].groups_done = 0
        if groups.longest >= LONG:
            copy_plan(&walk.workers[worker].plan, plan)
    try:
        run_job(job)
        if groups.longest >= walk.shared_size:
            walk_shared_groups(&walk, &walk.workers.plan)
    finally:
        free(walk.workers)
