"""The passes over neighbouring rows in one loop, so that loads, arithmetic and stores overlap.

While one row is summed, the next is searched for its largest score and the last is written. The
steps and the order of every sum are those of separate passes, and so are the bits. One line of
scratch is enough: the writing step reads each place before the summing step fills it again.
"""

from .cursor cimport OUT, STEPS_PER_CARRY, Cursor, Step, address, begin, fetch, unaligned_head
from .interface cimport NATIVE_LOOP, OPTIONS_LOOP, SCRATCH, Loop, Tile
from .sums cimport carry, clear
from .vector cimport CAN_FLUSH, LANES, prefetch, real


cdef extern from * nogil:
    int __builtin_ctz(unsigned)
    int __builtin_clz(unsigned)


# These put what has been accumulated for the cursor's row into the kernel's state. The first
# returns whether the row is an ordinary one, which the quickest loop can take.
ctypedef bint (*FinishSearch)(const Cursor*, void* state) noexcept nogil
ctypedef void (*Finish)(const Cursor*, void* state) noexcept nogil


cdef inline void step_at(Cursor* at, Step step, Py_ssize_t row, Py_ssize_t offset) noexcept nogil:
    at.line, at.offset = row, offset
    if step != NULL:
        step(at)


cdef inline void fetch_all(
    Cursor* at, unsigned streams, Py_ssize_t row, Py_ssize_t offset
) noexcept nogil:
    """For one or two streams."""
    cdef int first = __builtin_ctz(streams), last = 31 - __builtin_clz(streams)
    at.line, at.offset = row, offset
    if first != OUT or not at.tile.settings.bypass_cache:
        fetch(at, first)
    if last != first:
        fetch(at, last)


cdef inline void take_turn(
    Cursor* at, Step search, Step add, int wanted, Step write, unsigned fetched, Py_ssize_t row,
    Loop loop,
) noexcept nogil:
    """The compiler keeps the constants of a step in registers only if no branch leads to it."""
    cdef Py_ssize_t length = at.tile.length, whole = length & -LANES, offset = 0, head = 0
    cdef Py_ssize_t searched = min(row + 1, at.tile.lines - 1)
    cdef bint writes = write != NULL and (row > 0 or search == NULL)
    clear(&at.running)
    if loop == OPTIONS_LOOP and writes and at.tile.settings.bypass_cache:
        at.line, at.offset = row - 1, 0
        head = min(unaligned_head(at), length)  # by which the writing step is then ahead
        at.line, at.offset = row + 1, -LANES  # the ends of rows do go through the cache
        prefetch(address(at, OUT, sizeof(real)), sizeof(real) + 64 // LANES)
    at.loop, at.ordinary_rows = loop, loop == NATIVE_LOOP
    at.count = head & (LANES - 1)  # the mask tells the compiler that the Vec is not full
    if head:
        step_at(at, write, row - 1, 0)
        at.count = (length - head) & (LANES - 1)
        step_at(at, write, row - 1, length - at.count)
    at.count = LANES
    while offset < whole:
        if writes and (head == 0 or offset + head <= length - LANES):
            step_at(at, write, row - 1, offset + head)
        step_at(at, search, searched, offset)
        step_at(at, add, row, offset)
        if at.tile.settings.prefetch and fetched:
            fetch_all(at, fetched, row, offset)
        offset += LANES
        if offset & (STEPS_PER_CARRY * LANES - 1) == 0:
            carry(&at.running, wanted)
    carry(&at.running, wanted)
    at.count = length & (LANES - 1)
    if at.count:
        if writes and head == 0:
            step_at(at, write, row - 1, whole)
        step_at(at, search, searched, whole)
        step_at(at, add, row, whole)


cdef inline void pipeline(
    Step search, FinishSearch finish_search, Step add, int wanted, Finish finish_sums, Step write,
    unsigned certain, unsigned common, unsigned rare, unsigned fetched,
    const Tile* tile, void* state,
) noexcept nogil:
    """For a panel that the engine has marked as pipelined. The first and last step may be NULL.

    Of the optional streams, the kernel always has the `certain` ones. It gets a loop for the
    `common` ones, and one for the `rare` ones. In a huge call, the `fetched` are prefetched.
    """
    cdef Cursor at
    cdef Py_ssize_t row, rows = tile.lines
    cdef bint ordinary = not (tile.present & rare or tile.settings.bypass_cache)
    ordinary &= tile.settings.flushes or not CAN_FLUSH
    begin(&at, tile, state)
    at.steps_fetch = False
    at.tile.present = at.tile.present & ~(1u << SCRATCH) | certain
    if search != NULL:
        take_turn(&at, search, NULL, 0, NULL, 0, -1, OPTIONS_LOOP)
        at.line = 0
        ordinary &= finish_search(&at, state)
    else:
        take_turn(&at, NULL, add, wanted, NULL, 0, 0, OPTIONS_LOOP)
        at.line = 0
        finish_sums(&at, state)
    for row in range(search == NULL, rows):
        if ordinary and not tile.present & common:
            at.rare = rare | common
            take_turn(&at, search, add, wanted, write, fetched, row, NATIVE_LOOP)
        elif ordinary:
            at.rare = rare
            take_turn(&at, search, add, wanted, write, fetched, row, NATIVE_LOOP)
        else:
            take_turn(&at, search, add, wanted, write, fetched, row, OPTIONS_LOOP)
        if search != NULL and row + 1 < rows:
            at.line = row + 1
            ordinary &= finish_search(&at, state)
        at.line = row
        finish_sums(&at, state)
    if write != NULL:
        take_turn(&at, NULL, NULL, 0, write, 0, rows, OPTIONS_LOOP)
