"""The one loop: it moves a cursor over a line of a tile, and a step does the work at each Vec.

A step arrives as a constant and is inlined, so each use of the loop compiles to a loop of its own,
and whatever the step leaves unused in the cursor compiles to nothing.
"""

from .interface cimport (
    BFLOAT16, BFLOAT16_LOOP, FLOAT16, FLOAT16_LOOP, GENERAL_LOOP, NATIVE_LOOP, OPTIONS_LOOP, Loop,
    Tile,
)
from .sums cimport SUMS, Accumulators, carry, clear
from .vector cimport (
    BITS, LANES, REGISTER_BYTES, Mask, Vec, first_lanes, largest_lane, load, load_bfloat16,
    load_float16, load_mask, load_repeated, prefetch, real, select, store, store_bfloat16,
    store_float16,
)


cdef enum:
    # Plain additions between compensations: few, so that equal small terms cannot drift.
    STEPS_PER_CARRY = 4
    # Shorter lines gain less from aligned stores than the extra partial step costs.
    STEPS_WORTH_ALIGNING = 16
    OUT = 0  # the stream that a loop aligns, and so a kernel's main output


cdef struct Cursor:
    Tile tile  # a copy, which the compiler knows that no store changes
    const void* state  # the kernel's own
    Accumulators running
    Py_ssize_t line, offset
    # Constants, which a kernel may set after `begin`:
    unsigned rare  # a bit for each optional stream that the quickest loops do not look for
    bint has_half_loops  # if not, 16-bit floats take the general loop, and the build is quicker
    bint steps_fetch  # if not, the loop prefetches for them
    # Constant in each copy of a step that the loop makes:
    Py_ssize_t count  # lanes in use
    Loop loop
    bint across
    bint ordinary_rows  # their largest scores are finite, and a CPU that can flush results does


ctypedef void (*Step)(Cursor*) noexcept nogil


cdef inline void begin(Cursor* at, const Tile* tile, const void* state) noexcept nogil:
    at.tile = tile[0]
    at.state = state
    at.rare, at.steps_fetch = 0, True
    at.has_half_loops = BITS == 32
    at.across = at.ordinary_rows = False
    at.running.strays = Vec(0)
    clear(&at.running)


cdef inline bint sees_options(const Cursor* at) noexcept nogil:
    return at.loop == GENERAL_LOOP or at.loop == OPTIONS_LOOP


cdef inline bint has(const Cursor* at, int stream) noexcept nogil:
    return (sees_options(at) or not at.rare >> stream & 1) and at.tile.present >> stream & 1


cdef inline bint holds_halves(const Cursor* at, int stream) noexcept nogil:
    if at.loop == GENERAL_LOOP:
        return BITS == 32 and at.tile.streams[stream].format >= FLOAT16
    return at.loop == FLOAT16_LOOP or at.loop == BFLOAT16_LOOP


cdef inline bint holds_bfloat16(const Cursor* at, int stream) noexcept nogil:
    if at.loop == GENERAL_LOOP:
        return at.tile.streams[stream].format == BFLOAT16
    return at.loop == BFLOAT16_LOOP


cdef inline char* address(const Cursor* at, int stream, Py_ssize_t itemsize) noexcept nogil:
    cdef char* line = at.tile.streams[stream].data + at.line * at.tile.streams[stream].pitch
    return line + at.offset * itemsize


cdef inline Vec read(const Cursor* at, int stream) noexcept nogil:
    """For an operand of the lead's full shape."""
    if not holds_halves(at, stream):
        return load(address(at, stream, sizeof(real)), at.count)
    if holds_bfloat16(at, stream):
        return load_bfloat16(address(at, stream, 2), at.count)
    return load_float16(address(at, stream, 2), at.count)


cdef inline Vec read_broadcast(const Cursor* at, int stream) noexcept nogil:
    """For numbers of any other shape. Lanes that are not in use need not be 0."""
    if at.tile.streams[stream].repeated:
        return load_repeated(address(at, stream, 0))
    return read(at, stream)


cdef inline Vec read_checked(Cursor* at, int stream) noexcept nogil:
    """For the one operand of the lead's full shape that has a domain."""
    cdef Vec value = read(at, stream)
    cdef Vec seen = padded(at, value, at.tile.settings.low)
    cdef Mask within = (seen >= <real>at.tile.settings.low) & (seen <= <real>at.tile.settings.high)
    at.running.strays = select(within, at.running.strays, 1)
    return value


cdef inline bint met_stray(const Cursor* at) noexcept nogil:
    return largest_lane(at.running.strays) > 0


cdef inline Mask read_mask(const Cursor* at, int stream) noexcept nogil:
    return load_mask(address(at, stream, 1), at.count)


cdef inline void write(const Cursor* at, int stream, Vec value) noexcept nogil:
    cdef bint bypass_cache = sees_options(at) and at.tile.settings.bypass_cache
    if not holds_halves(at, stream):
        store(address(at, stream, sizeof(real)), value, at.count, bypass_cache)
    elif holds_bfloat16(at, stream):
        store_bfloat16(address(at, stream, 2), value, at.count, bypass_cache)
    else:
        store_float16(address(at, stream, 2), value, at.count, bypass_cache)


cdef inline void add_to(Cursor* at, int sum, Vec term) noexcept nogil:
    at.running.sums[sum].recent = at.running.sums[sum].recent + term


cdef inline void fetch_ahead(const Cursor* at, int stream) noexcept nogil:
    """Start loading what the cursor will meet later, if the engine found that worthwhile."""
    if at.steps_fetch and at.tile.settings.prefetch:
        fetch(at, stream)


cdef inline void fetch(const Cursor* at, int stream) noexcept nogil:
    if holds_halves(at, stream):
        prefetch(address(at, stream, 2) + at.tile.streams[stream].ahead, 2)
    else:
        prefetch(address(at, stream, sizeof(real)) + at.tile.streams[stream].ahead, sizeof(real))


cdef inline Vec padded(const Cursor* at, Vec value, real filler) noexcept nogil:
    """The value, with the filler in the lanes that are not in use."""
    if at.count == LANES:
        return value
    return select(first_lanes(at.count), value, filler)


cdef inline Loop loop_of(const Cursor* at) noexcept nogil:
    return GENERAL_LOOP if at.tile.present & at.rare else at.tile.loop


cdef inline Py_ssize_t unaligned_head(Cursor* at) noexcept nogil:
    """Items before the output is aligned: a store across two cache lines costs two."""
    at.loop = GENERAL_LOOP
    cdef size_t head = -<size_t>address(at, OUT, 0) % <size_t>REGISTER_BYTES
    return head // 2 if holds_halves(at, OUT) else head // sizeof(real)


cdef inline void whole_steps(Cursor* at, Step step, int wanted, Loop loop) noexcept nogil:
    cdef Py_ssize_t last = at.tile.length - LANES
    cdef Py_ssize_t stop = last
    at.count = LANES
    at.loop = loop
    while at.offset <= last:
        if wanted & SUMS:
            stop = min(last, at.offset + (STEPS_PER_CARRY - 1) * LANES)
        while at.offset <= stop:
            step(at)
            at.offset += LANES
        carry(&at.running, wanted)


cdef inline void along_line(Cursor* at, Step step, int wanted) noexcept nogil:
    """Run the step over one line. `wanted` names what it accumulates."""
    cdef Py_ssize_t partial = 0
    at.offset = 0
    # Sums must not depend on the alignment.
    if not wanted and at.tile.length >= STEPS_WORTH_ALIGNING * LANES:
        partial = unaligned_head(at)
    while True:
        if partial:
            at.count = partial & (LANES - 1)  # tells the compiler that the Vec is not full
            at.loop = GENERAL_LOOP
            step(at)
            at.offset += partial
        if at.offset == at.tile.length:
            return
        if loop_of(at) == NATIVE_LOOP:
            whole_steps(at, step, wanted, NATIVE_LOOP)
        elif at.has_half_loops and loop_of(at) == FLOAT16_LOOP:
            whole_steps(at, step, wanted, FLOAT16_LOOP)
        elif at.has_half_loops and loop_of(at) == BFLOAT16_LOOP:
            whole_steps(at, step, wanted, BFLOAT16_LOOP)
        else:
            whole_steps(at, step, wanted, GENERAL_LOOP)
        partial = at.tile.length - at.offset


cdef inline void down_lines(
    Cursor* at, Step step, int wanted, Py_ssize_t count, Loop loop
) noexcept nogil:
    """Run the step on the first `count` items of every line."""
    cdef Py_ssize_t stop = at.tile.lines
    at.count = count
    at.loop = loop
    at.across = True
    at.offset = at.line = 0
    while at.line < at.tile.lines:
        if wanted & SUMS:
            stop = min(at.tile.lines, at.line + STEPS_PER_CARRY)
        while at.line < stop:
            step(at)
            at.line += 1
        carry(&at.running, wanted)
