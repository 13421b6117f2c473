"""The walk over uneven groups, each of which is a row to the kernel.

Short groups are sorted by size, and packed side by side into the lanes of a panel. Long ones take
the row walk. That choice depends on a group's own size, and pieces are cut by the offsets alone,
so any number of threads gives the same bits.

The other axes are cut into *strips*: a few rows that are adjacent in memory, such as the heads of
an (edges, heads) array, or else one row. A piece is a range of groups in a *band* of strips.
"""

from libc.stdint cimport uint8_t, uint16_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from .._kernels.interface cimport (
    FLOAT64, SCRATCH, Convert, Copy, Grid, Outcome, Panel, RowKernel, Stream, Tile, size_of,
)
from .._kernels.slots cimport (
    LONGEST_SLOT, SPARE_SLOTS, Move, Pad, Slot, Slots, Source, set_slot,
)
from .caching cimport PREFETCH_ROWS_BYTES
from .floats cimport FLUSH_NOTHING, FloatState, enter_kernels, leave_kernels
from .jobs cimport Job, run_job, start_job, start_tile
from .plan cimport (
    MAY_REPEAT, ONCE_PER_PANEL, WRITTEN, Array, Axes, Axis, merge_axes, pace, real_format, runs_of,
    sort_axes,
)
from .rows cimport most_staged_items, walk_rows, walk_rows_alone
from .staging cimport ALIGNMENT, Stage, choose_loop, format_bit

from .builds import table

cdef Copy copy = <Copy><void*><size_t>table("copy", 32).COPY
cdef Convert convert = <Convert><void*><size_t>table("copy", 32).CONVERT
cdef Move pack = <Move><void*><size_t>table("pack", 32).PACK
cdef Move unpack = <Move><void*><size_t>table("pack", 32).UNPACK
cdef Pad pad = <Pad><void*><size_t>table("pack", 32).PAD


cdef extern from * nogil:
    """
    // GCC deletes a loop that does nothing but prefetch.
    static inline void prefetch(const char* line) {
        __builtin_prefetch(line, 0, 2);
        __asm__ volatile("");
    }
    """
    void prefetch(const char*)


cdef enum:
    LONG = LONGEST_SLOT + 1
    # Work is counted in items. A group costs so many besides its own, even an empty one.
    GROUP_COST = 8
    PIECE_COST = 1 << 14  # a slot counts from the start of its piece, in 16 bits
    BAND_ROWS = 256
    MAX_SLOTS = PIECE_COST // GROUP_COST + BAND_ROWS
    # Threads share a group that has so many items, and so large a part of one thread's work.
    SHARED_ITEMS = 1 << 16
    SHARED_PARTS = 8


# One thread's memory.
cdef struct Worker:
    Py_ssize_t cost_done, groups_done  # where its last piece ended
    Plan plan  # of the long group at hand
    Slot slots[MAX_SLOTS + SPARE_SLOTS]
    Source sources[MAX_STREAMS]
    char* strips[MAX_STREAMS][BAND_ROWS]


cdef struct GroupWalk:
    Job job
    const Groups* groups
    Worker* workers
    Py_ssize_t width  # the rows of a strip: a power of two
    Py_ssize_t strips, band_strips, bands
    Py_ssize_t range_cost, ranges
    Py_ssize_t shared_size  # groups of this size or more are left to the whole team
    unsigned constant_arrays  # a bit for each that is one number for all groups
    unsigned fetched_arrays  # and for each whose next piece is worth fetching
    char paddings[MAX_STREAMS][8]  # as the kernel reads them


cdef struct Range:
    Py_ssize_t first, last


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


cdef inline bint is_per_group(const Array* array) noexcept nogil:
    return array.use & ONCE_PER_PANEL


cdef inline Py_ssize_t stride_of(const GroupWalk* walk, int place) noexcept nogil:
    cdef const Array* array = &walk.job.plan.arrays[place]
    if is_per_group(array):
        return walk.groups.strides[array.stream]
    return walk.job.plan.within.axis.strides[place]


cdef inline char* start_of(const GroupWalk* walk, int place, Py_ssize_t group) noexcept nogil:
    cdef const Array* array = &walk.job.plan.arrays[place]
    cdef Py_ssize_t index = group if is_per_group(array) else walk.groups.offsets[group]
    return array.data + index * stride_of(walk, place)


cdef void copy_plan(Plan* own, const Plan* plan) noexcept:
    memcpy(own, plan, <char*>(plan.others.axis + plan.others.count) - <char*>plan)
    own.within.axis = own.axis
    own.others.axis = own.axis + (plan.others.axis - plan.within.axis)


cdef void narrow(Plan* own, const GroupWalk* walk, Py_ssize_t group) noexcept nogil:
    """Make a copy of the walk's plan that of one group."""
    cdef const Py_ssize_t* offsets = walk.groups.offsets
    cdef int place
    own.settings = walk.job.plan.settings
    own.within.size = own.within.axis.size = offsets[group + 1] - offsets[group]
    for place in range(own.count):
        own.arrays[place].data = start_of(walk, place, group)


cdef Py_ssize_t sort_by_size(
    const Py_ssize_t* offsets, Py_ssize_t groups, Slot* slots
) noexcept nogil:
    """List the groups, longest first. Returns the number of long ones, which count as one size."""
    cdef int places[LONG + 1]
    cdef uint8_t sizes[MAX_SLOTS]
    cdef uint16_t ranks[MAX_SLOTS]  # among those of the same size
    cdef Py_ssize_t group, size, first = offsets[0]
    cdef int size_bound = 0, total = 0
    memset(places, 0, sizeof(places))
    for group in range(groups):
        sizes[group] = size = min(offsets[group + 1] - offsets[group], <Py_ssize_t>LONG)
        ranks[group] = places[size]
        places[size] += 1
        size_bound |= size
    cdef Py_ssize_t long_groups = places[<int>LONG]
    for size in reversed(range(min(size_bound, <int>LONG) + 1)):
        places[size], total = total, total + places[size]
    for group in range(groups):
        size = sizes[group]
        set_slot(slots + places[size] + ranks[group], offsets[group] - first, size, group)
    return long_groups


cdef void repeat_slots(Slot* slots, Py_ssize_t count, Py_ssize_t strips) noexcept nogil:
    """Once for each strip, and add the spare ones."""
    cdef Py_ssize_t k, strip
    cdef Slot slot
    for k in reversed(range(count if strips > 1 else 0)):
        slot = slots[k]
        for strip in range(strips):
            slot.strip = strip
            slots[k * strips + strip] = slot
    memset(slots + count * strips, 0, SPARE_SLOTS * sizeof(Slot))


cdef inline Py_ssize_t offset_of_row(const Axes* axes, Py_ssize_t row, int place) noexcept nogil:
    cdef Py_ssize_t offset = 0
    cdef int k
    for k in range(axes.count - 1):
        offset += row % axes.axis[k].size * axes.axis[k].strides[place]
        row //= axes.axis[k].size
    return offset + row * axes.axis[axes.count - 1].strides[place]


cdef void find_sources(
    const GroupWalk* walk, Worker* worker, Py_ssize_t group, Range strips
) noexcept nogil:
    cdef const Plan* plan = walk.job.plan
    cdef Py_ssize_t strip
    cdef int place
    for place in range(plan.count):
        worker.sources[place] = Source(
            &worker.strips[place][0], stride_of(walk, place), plan.others.axis.strides[place],
            plan.arrays[place].itemsize, is_per_group(&plan.arrays[place]),
        )
        for strip in range(strips.first, strips.last):
            worker.strips[place][strip - strips.first] = (
                start_of(walk, place, group)
                + offset_of_row(&plan.others, strip * walk.width, place)
            )


cdef void start_panel(const GroupWalk* walk, Panel* panel, const Stage* stage) noexcept nogil:
    """Point its streams at the buffers."""
    cdef const Plan* plan = walk.job.plan
    cdef Tile* tile = &panel.tile
    cdef const Array* array
    cdef unsigned formats = 0
    cdef int place
    memset(panel, 0, sizeof(Panel))
    start_tile(tile, plan)
    tile.across = True
    tile.streams[<int>SCRATCH] = Stream(
        stage.scratch, plan.kernel.lanes * plan.kernel.itemsize, 0, real_format(plan), False
    )
    for place in range(plan.count):
        array = &plan.arrays[place]
        if walk.constant_arrays >> place & 1:
            tile.streams[array.stream] = Stream(array.data, 0, 0, array.seen, True)
        else:
            tile.streams[array.stream] = Stream(
                stage.buffers[place], plan.kernel.lanes * size_of(array.seen), 0, array.seen, False
            )
        if not is_per_group(array):
            formats |= format_bit(tile, array.stream)
    tile.loop = choose_loop(plan, formats)


cdef void swap_bytes(char* buffer, Py_ssize_t items, int itemsize) noexcept nogil:
    copy(Grid(buffer, 0, itemsize), Grid(buffer, 0, itemsize), 1, items, itemsize, True)


cdef void pack_converted(
    const Array* array, const Source* source, const Slots* slots, char* buffer, char* unconverted
) noexcept nogil:
    cdef Py_ssize_t items = slots.lanes * (1 if source.per_group else slots.slot.size)
    pack(source, slots, unconverted)
    if array.swapped:
        swap_bytes(unconverted, items, array.itemsize)
    cdef FloatState state = enter_kernels(FLUSH_NOTHING)  # a subnormal may become a normal number
    convert(unconverted, array.format, array.itemsize, buffer, array.seen, items)
    leave_kernels(state)


cdef inline void run_panel(
    const GroupWalk* walk, const Worker* worker, Stage* stage, Panel* panel, const Slots* slots
) noexcept nogil:
    cdef const Plan* plan = walk.job.plan
    cdef Py_ssize_t lanes = plan.kernel.lanes, lines = max(slots.slot.size, 1)
    cdef const Source* source
    cdef const Array* array
    cdef char* buffer
    cdef int place
    for place in range(plan.count):
        array = &plan.arrays[place]
        source = &worker.sources[place]
        buffer = stage.buffers[place]
        if array.use & WRITTEN or walk.constant_arrays >> place & 1:
            continue
        if array.readable:
            pack(source, slots, buffer)
        else:
            pack_converted(array, source, slots, buffer, stage.unconverted)
        if slots.slot[slots.count - 1].size < lines and not source.per_group:
            pad(slots, buffer, walk.paddings[place], size_of(array.seen))
    panel.row_length = panel.tile.lines = lines
    panel.rows = panel.tile.length = slots.count * slots.width
    (<RowKernel>plan.kernel.run)(panel)
    for place in range(plan.count):
        array = &plan.arrays[place]
        source = &worker.sources[place]
        buffer = stage.buffers[place]
        if array.use & WRITTEN:
            if array.swapped:
                swap_bytes(buffer, lanes * (1 if source.per_group else lines), array.itemsize)
            unpack(source, slots, buffer)


cdef inline void fetch(
    const GroupWalk* walk, const Worker* worker, Py_ssize_t position, Py_ssize_t count
) noexcept nogil:
    cdef const Source* source
    cdef Py_ssize_t line
    cdef int place
    for place in range(walk.job.plan.count):
        if walk.fetched_arrays >> place & 1:
            source = &worker.sources[place]
            for line in range(count * source.stride // ALIGNMENT + 1):
                prefetch(source.strips[0] + position * source.stride + line * ALIGNMENT)


cdef void run_panels(
    const GroupWalk* walk, const Worker* worker, Stage* stage, Slot* first, Py_ssize_t groups,
    Py_ssize_t strips, Range ahead,
) noexcept nogil:
    """`ahead` is the positions to fetch meanwhile: no CPU can foresee the order of sorted groups."""
    cdef Py_ssize_t lanes = walk.job.plan.kernel.lanes, count = groups * strips
    cdef Slots slots = Slots(first, lanes // walk.width, walk.width, lanes, strips)
    cdef Py_ssize_t step = runs_of(ahead.last - ahead.first, runs_of(count, slots.count))
    cdef Panel panel
    repeat_slots(first, groups, strips)
    start_panel(walk, &panel, stage)
    while count > 0:
        slots.count = min(slots.count, count)
        if walk.fetched_arrays:
            fetch(walk, worker, ahead.first, step)
            ahead.first += step
        run_panel(walk, worker, stage, &panel, &slots)
        slots.slot += slots.count
        count -= slots.count


cdef inline Stage* forget(Stage* stage) noexcept nogil:
    """What its buffers hold: the last group was cut in another way, or was packed."""
    cdef int place
    for place in range(MAX_STREAMS):
        stage.contents[place].source = NULL
    return stage


cdef inline Range groups_from(const GroupWalk* walk, Worker* worker, Py_ssize_t cost) noexcept nogil:
    """Those that start in one range of the work. A search of all offsets would miss the cache."""
    cdef const Groups* groups = walk.groups
    cdef Py_ssize_t first = worker.groups_done
    if cost != worker.cost_done:
        first = groups_before(groups, cost, GROUP_COST, 0, groups.count)
    worker.cost_done = cost + walk.range_cost
    worker.groups_done = groups_before(groups, worker.cost_done, GROUP_COST, first, MAX_SLOTS)
    return Range(first, worker.groups_done)


cdef Outcome visit_groups(Job* job, Stage* stage, Py_ssize_t piece) noexcept nogil:
    cdef const GroupWalk* walk = <GroupWalk*>job
    cdef Worker* worker = walk.workers + (stage - job.stages)
    cdef Py_ssize_t band = piece % walk.bands, cost = piece // walk.bands * walk.range_cost
    cdef Range strips = Range(band * walk.band_strips, (band + 1) * walk.band_strips)
    cdef Range groups = groups_from(walk, worker, cost)
    strips.last = min(strips.last, walk.strips)
    if groups.first == groups.last:  # they lie within a long group
        return Outcome(0, False)

    cdef const Py_ssize_t* offsets = walk.groups.offsets
    cdef Slot* slots = worker.slots
    cdef Py_ssize_t k, group, count = groups.last - groups.first
    cdef Py_ssize_t length = offsets[groups.last] - offsets[groups.first]
    cdef Py_ssize_t long_groups = sort_by_size(offsets + groups.first, count, slots)
    if count > long_groups:
        find_sources(walk, worker, groups.first, strips)
        run_panels(
            walk, worker, stage, slots + long_groups, count - long_groups,
            strips.last - strips.first, Range(length, length + min(length, walk.range_cost)),
        )
    for k in range(long_groups):
        group = groups.first + slots[k].group
        if offsets[group + 1] - offsets[group] < walk.shared_size:
            narrow(&worker.plan, walk, group)
            walk_rows_alone(&worker.plan, forget(stage), band, walk.bands)
    return Outcome(0, False)


cdef Py_ssize_t cut(GroupWalk* walk, const Plan* plan) noexcept:
    """Into pieces of equal work. Returns the work in one row."""
    cdef const Groups* groups = walk.groups
    cdef const Axis* rows = plan.others.axis
    cdef Py_ssize_t cost = groups.offsets[groups.count] + groups.count * GROUP_COST
    cdef Py_ssize_t band_rows = max(1, PIECE_COST // cost)
    walk.width = 1
    if pace(rows, plan.lead) < pace(plan.within.axis, plan.lead):
        walk.width = min(rows.size & -rows.size, <Py_ssize_t>plan.kernel.lanes)
        band_rows = max(band_rows, rows.size)
    walk.strips = plan.others.size // walk.width
    walk.band_strips = min(min(band_rows, <Py_ssize_t>BAND_ROWS) // walk.width, walk.strips)
    walk.bands = runs_of(walk.strips, walk.band_strips)
    walk.range_cost = PIECE_COST // (walk.band_strips * walk.width)
    walk.ranges = runs_of(cost, walk.range_cost)
    return cost


cdef void settle_operands(GroupWalk* walk, const Plan* plan) noexcept:
    cdef const Array* array
    cdef int place, k
    cdef bint constant
    cdef bint large = plan.within.size * plan.others.size * plan.kernel.itemsize >= PREFETCH_ROWS_BYTES
    walk.constant_arrays = walk.fetched_arrays = 0
    for place in range(plan.count):
        array = &plan.arrays[place]
        if is_per_group(array):
            constant = array.use & MAY_REPEAT and array.readable and array.seen == real_format(plan)
            for k in range(plan.others.count):
                constant &= plan.others.axis[k].strides[place] == 0
            walk.constant_arrays |= (constant and walk.groups.strides[array.stream] == 0) << place
            continue
        if large and plan.within.axis.strides[place] == array.itemsize * walk.width * walk.band_strips:
            walk.fetched_arrays |= 1 << place
        if not array.use & WRITTEN:
            convert(
                <const char*>&walk.groups.paddings[array.stream], FLOAT64, 8,
                walk.paddings[place], array.seen, 1,
            )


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
    settle_operands(&walk, plan)
    start_job(job, plan, cost * plan.others.size)
    job.visit, job.pieces = visit_groups, walk.ranges * walk.bands
    # Squares write up to three lines past the end of the longest group.
    job.staged_items = plan.kernel.lanes * (min(groups.size_bound, <Py_ssize_t>LONG) + 3)

    walk.shared_size = groups.size_bound + 1
    if job.team.size > 1:
        walk.shared_size = max(
            <Py_ssize_t>LONG, SHARED_ITEMS // plan.others.size,
            cost * walk.bands // (SHARED_PARTS * job.team.size),
        )
    walk.workers = <Worker*>malloc(job.team.size * sizeof(Worker))
    if walk.workers == NULL:
        raise MemoryError("fastact could not allocate room for sorting groups")
    if groups.size_bound >= LONG:
        job.staged_items = max(job.staged_items, most_staged_items(plan))
    for worker in range(job.team.size):
        walk.workers[worker].cost_done = walk.workers[worker].groups_done = 0
        copy_plan(&walk.workers[worker].plan, plan)
    try:
        run_job(job)
        if groups.size_bound >= walk.shared_size:
            walk_shared_groups(&walk, &walk.workers.plan)
    finally:
        free(walk.workers)
