"""The one loop: it moves a cursor over a line of a tile, and a step does the work at each Vec.

Steps and formulas arrive as function pointers and are inlined, so each use of the loop compiles to
a kernel of its own, and whatever a kernel leaves unused in the cursor compiles to nothing.
"""

from .activations cimport Formula, Parameters
from .elementary cimport Divisor
from .interface cimport BFLOAT16, FLOAT16, FLOAT32, FLOAT64, MIXED, OUT, Format, Tile
from .sums cimport COMPENSATED, Found, Known, carry, clear
from .vector cimport (
    BITS, LANES, REGISTER_BYTES, Mask, Vec, first_lanes, load, load_bfloat16, load_float16,
    load_mask, prefetch, real, select, store, store_bfloat16, store_float16,
)


cdef enum:
    # Plain additions between compensations: few, so that equal small terms cannot drift.
    STEPS_PER_CARRY = 4
    # Shorter lines gain less from aligned stores than the extra partial step costs.
    STEPS_WORTH_ALIGNING = 12


cdef struct Cursor:
    Tile tile  # a copy, which the compiler knows that no store changes
    Parameters parameters
    Known known
    Found found
    Py_ssize_t line, offset
    # Constant in each copy of a step that the loop makes:
    Py_ssize_t count  # lanes in use
    Format format
    bint across


ctypedef void (*Step)(Cursor*, Formula, Formula) noexcept nogil


cdef inline Format native() noexcept nogil:
    return FLOAT32 if BITS == 32 else FLOAT64


cdef inline void begin(Cursor* at, const Tile* tile) noexcept nogil:
    at.tile = tile[0]
    at.parameters.first = tile.settings.first
    at.parameters.second = tile.settings.second
    at.parameters.by_first = Divisor(tile.settings.first, tile.settings.reciprocal)
    at.across = False
    clear(&at.found)


cdef inline bint has(const Cursor* at, int slot) noexcept nogil:
    return at.tile.streams[slot].data != NULL


cdef inline bint is_plain(const Cursor* at) noexcept nogil:
    return at.format != MIXED


cdef inline bint has_option(const Cursor* at, int slot) noexcept nogil:
    return not is_plain(at) and has(at, slot)


cdef inline Format format_at(const Cursor* at, int slot) noexcept nogil:
    return at.format if is_plain(at) else at.tile.streams[slot].format


cdef inline bint holds_halves(const Cursor* at, int slot) noexcept nogil:
    return BITS == 32 and format_at(at, slot) >= FLOAT16


cdef inline char* address(const Cursor* at, int slot, Py_ssize_t itemsize) noexcept nogil:
    return at.tile.streams[slot].data + at.line * at.tile.streams[slot].pitch + at.offset * itemsize


cdef inline Vec read(const Cursor* at, int slot) noexcept nogil:
    if not holds_halves(at, slot):
        return load(address(at, slot, sizeof(real)), at.count)
    if format_at(at, slot) == BFLOAT16:
        return load_bfloat16(address(at, slot, 2), at.count)
    return load_float16(address(at, slot, 2), at.count)


cdef inline Mask read_mask(const Cursor* at, int slot) noexcept nogil:
    return load_mask(address(at, slot, 1), at.count)


cdef inline void write(const Cursor* at, int slot, Vec value) noexcept nogil:
    cdef bint bypass_cache = not is_plain(at) and at.tile.settings.bypass_cache
    if not holds_halves(at, slot):
        store(address(at, slot, sizeof(real)), value, at.count, bypass_cache)
    elif format_at(at, slot) == BFLOAT16:
        store_bfloat16(address(at, slot, 2), value, at.count, bypass_cache)
    else:
        store_float16(address(at, slot, 2), value, at.count, bypass_cache)


cdef inline void fetch_ahead(const Cursor* at, int slot) noexcept nogil:
    """Start loading what the cursor will meet later, if the engine found that worthwhile."""
    if not at.tile.settings.prefetch:
        return
    if holds_halves(at, slot):
        prefetch(address(at, slot, 2) + at.tile.streams[slot].ahead, 2)
    else:
        prefetch(address(at, slot, sizeof(real)) + at.tile.streams[slot].ahead, sizeof(real))


cdef inline Vec padded(const Cursor* at, Vec value, real filler) noexcept nogil:
    """The value, with the filler in the lanes that are not in use."""
    if at.count == LANES:
        return value
    return select(first_lanes(at.count), value, filler)


cdef inline Py_ssize_t unaligned_head(Cursor* at) noexcept nogil:
    """Items before the output is aligned: a store across two cache lines costs two."""
    at.format = MIXED
    cdef size_t head = -<size_t>address(at, OUT, 0) % <size_t>REGISTER_BYTES
    return head // 2 if holds_halves(at, OUT) else head // sizeof(real)


cdef inline void whole_steps(
    Cursor* at, Step step, Formula f, Formula slope, int sums, Format format
) noexcept nogil:
    cdef Py_ssize_t last = at.tile.length - LANES
    cdef Py_ssize_t stop = last
    at.count = LANES
    at.format = format
    while at.offset <= last:
        if sums & COMPENSATED:
            stop = min(last, at.offset + (STEPS_PER_CARRY - 1) * LANES)
        while at.offset <= stop:
            step(at, f, slope)
            at.offset += LANES
        carry(&at.found, sums)


cdef inline void along_line(
    Cursor* at, Step step, Formula f, Formula slope, int sums
) noexcept nogil:
    """Run the step over one line; `sums` names what it accumulates in at.found."""
    cdef Py_ssize_t partial = 0
    at.offset = 0
    # Sums must not depend on the alignment.
    if not sums and at.tile.length >= STEPS_WORTH_ALIGNING * LANES:
        partial = unaligned_head(at)
    while True:
        if partial:
            at.count = partial & (LANES - 1)  # tells the compiler that the Vec is not full
            at.format = MIXED
            step(at, f, slope)
            at.offset += partial
        if at.offset == at.tile.length:
            return
        if at.tile.settings.format == native():
            whole_steps(at, step, f, slope, sums, native())
        elif BITS == 32 and at.tile.settings.format == FLOAT16:
            whole_steps(at, step, f, slope, sums, FLOAT16)
        elif BITS == 32 and at.tile.settings.format == BFLOAT16:
            whole_steps(at, step, f, slope, sums, BFLOAT16)
        else:
            whole_steps(at, step, f, slope, sums, MIXED)
        partial = at.tile.length - at.offset


cdef inline void down_lines(
    Cursor* at, Step step, int sums, Py_ssize_t count, Format format
) noexcept nogil:
    """Run the step on the first `count` items of every line."""
    cdef Py_ssize_t stop = at.tile.lines
    at.count = count
    at.format = format
    at.across = True
    at.offset = at.line = 0
    while at.line < at.tile.lines:
        if sums & COMPENSATED:
            stop = min(at.tile.lines, at.line + STEPS_PER_CARRY)
        while at.line < stop:
            step(at, NULL, NULL)
            at.line += 1
        carry(&at.found, sums)
