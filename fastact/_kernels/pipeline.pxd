"""The passes over neighbouring rows in one loop, so that loads, arithmetic and stores overlap.

While one row is summed, the next is searched for its largest score and the last is written. The
steps and the order of every sum are those of separate passes, and so are the bits. One line of
scratch is enough: the writing step reads each place before the summing step fills it again.
"""

from .cursor cimport STEPS_PER_CARRY, Cursor, Step, begin, unaligned_head
from .interface cimport NATIVE_LOOP, OPTIONS_LOOP, Loop, Tile
from .sums cimport carry, clear
from .vector cimport LANES

# These put what has been accumulated for the cursor's row into the kernel's state. The first
# returns whether the row is an ordinary one, which the quickest loop can take.
ctypedef bint (*FinishSearch)(const Cursor*, void* state) noexcept nogil
ctypedef void (*Finish)(const Cursor*, void* state) noexcept nogil


cdef enum:
    NO_ROW = -1


cdef struct Turn:
    Py_ssize_t searched, summed, written  # the row that each step is at
    Py_ssize_t head  # items by which the writing step is ahead, to align its stores


cdef inline void step_at(Cursor* at, Step step, Py_ssize_t row, Py_ssize_t offset) noexcept nogil:
    if step != NULL and row != NO_ROW:
        at.line, at.offset = row, offset
        step(at)


cdef inline void take_turn(
    Cursor* at, Step search, Step add, int wanted, Step write, Turn turn, Loop loop
) noexcept nogil:
    cdef Py_ssize_t length = at.tile.length, whole = length & -LANES, offset = 0
    at.loop = loop
    at.ordinary_rows = loop == NATIVE_LOOP
    at.count = turn.head & (LANES - 1)  # the mask tells the compiler that the Vec is not full
    if turn.head:
        step_at(at, write, turn.written, 0)
    at.count = (length - turn.head) & (LANES - 1)
    if at.count:
        step_at(at, write, turn.written, length - at.count)
    at.count = LANES
    while offset < whole:
        if turn.head == 0 or offset + turn.head <= length - LANES:
            step_at(at, write, turn.written, offset + turn.head)
        step_at(at, search, turn.searched, offset)
        step_at(at, add, turn.summed, offset)
        offset += LANES
        if offset & (STEPS_PER_CARRY * LANES - 1) == 0:
            carry(&at.running, wanted)
    carry(&at.running, wanted)
    at.count = length & (LANES - 1)
    if at.count:
        step_at(at, search, turn.searched, whole)
        step_at(at, add, turn.summed, whole)


cdef inline void pipeline(
    Step search, FinishSearch finish_search, Step add, int wanted, Finish finish_sums, Step write,
    unsigned rare, const Tile* tile, void* state,
) noexcept nogil:
    """For a panel that the engine has marked as pipelined. The first and last step may be NULL."""
    cdef Cursor at
    cdef Turn turn
    cdef Py_ssize_t row, rows = tile.lines
    cdef bint ordinary = not (tile.present & rare or tile.settings.bypass_cache)
    begin(&at, tile, state)
    at.rare = rare
    for row in range(0 if search == NULL else -1, rows + (write != NULL)):
        clear(&at.running)
        turn = Turn(
            row + 1 if row + 1 < rows else NO_ROW, row if row < rows else NO_ROW, max(row - 1, -1), 0
        )
        if ordinary:
            take_turn(&at, search, add, wanted, write, turn, NATIVE_LOOP)
        else:
            if write != NULL and at.tile.settings.bypass_cache and row > 0:
                at.line, at.offset = turn.written, 0
                turn.head = min(unaligned_head(&at), at.tile.length)
            take_turn(&at, search, add, wanted, write, turn, OPTIONS_LOOP)
        if search != NULL and row + 1 < rows:
            at.line = row + 1
            ordinary &= finish_search(&at, state)
        if 0 <= row < rows:
            at.line = row
            finish_sums(&at, state)
