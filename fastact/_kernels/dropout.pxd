"""Dropout. Each item has a random fraction, and is dropped if that is below p.

A block of the generator has one binary digit of each of 128 items' fractions. Digits are drawn from
the top, and only until all the items at hand differ from p: about 12 for each, and 4 for p = 1/2.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .cursor cimport OUT, Cursor, along_line, begin, fetch_ahead, read, write
from .integers cimport (
    LONG_LANES, Longs, counting_from, has_any_bit, in_every_lane, join_low_halves, load_bits,
    store_in_turns,
)
from .interface cimport Outcome, Tile
from .philox cimport Block, philox
from .vector cimport Mask, real, select

ctypedef void (*Draw)(char*, uint64_t, uint64_t, uint64_t) noexcept nogil


cdef extern from "<partial.h>" nogil:
    Draw out_of_line "SHARED_PARTIAL"(Draw)


cdef enum:  # streams
    X = 1


cdef enum:
    BLOCK_ITEMS = 128


cdef struct Parameters:
    double p
    uint64_t seed


# A bit for each of 64 items in a lane.
cdef struct Verdicts:
    Longs dropped
    Longs undecided  # its digits so far are those of p


cdef inline void count_to(Block* block, uint64_t first_block, int digit) noexcept nogil:
    block.a = counting_from(first_block)
    block.b = block.a >> 32
    block.c = in_every_lane(digit)
    block.d = in_every_lane(0)


cdef inline void compare(Verdicts* items, Longs digits, Longs p_digit) noexcept nogil:
    items.dropped = items.dropped | (items.undecided & p_digit & ~digits)
    items.undecided = items.undecided & ~(digits ^ p_digit)


cdef inline void compare_block(Verdicts* halves, const Block* block, uint64_t p) noexcept nogil:
    """With the top digit of p."""
    cdef Longs p_digit = in_every_lane(-(p >> 63))
    compare(&halves[0], join_low_halves(block.a, block.b), p_digit)
    compare(&halves[1], join_low_halves(block.c, block.d), p_digit)


cdef inline void draw(
    char* dropped, uint64_t seed, uint64_t p, uint64_t first_block
) noexcept nogil:
    """Store a bit for each item of LONG_LANES blocks. p is in units of 2^-64."""
    cdef Block blocks[4]
    cdef Verdicts halves[2]
    cdef int digit = 0
    halves[0].dropped = halves[1].dropped = in_every_lane(0)
    halves[0].undecided = halves[1].undecided = ~in_every_lane(0)
    while p and has_any_bit(halves[0].undecided | halves[1].undecided):
        count_to(&blocks[0], first_block, digit)
        count_to(&blocks[1], first_block, digit + 1)
        count_to(&blocks[2], first_block, digit + 2)
        count_to(&blocks[3], first_block, digit + 3)
        philox(blocks, seed)
        compare_block(halves, &blocks[0], p)
        compare_block(halves, &blocks[1], p << 1)
        compare_block(halves, &blocks[2], p << 2)
        compare_block(halves, &blocks[3], p << 3)
        digit += 4
        p <<= 4
    store_in_turns(dropped, halves[0].dropped, halves[1].dropped)


cdef struct Dropout:
    uint64_t seed, p
    real scale
    char* dropped
    Py_ssize_t end  # the index of the item after the last that has a bit in `dropped`


cdef inline void step(Cursor* at) noexcept nogil:
    """As in PyTorch, a dropped item is multiplied by 0, so that a NaN still shows."""
    cdef Dropout* own = <Dropout*>at.state
    cdef Py_ssize_t index = at.tile.start + at.line * at.tile.index_pitch + at.offset
    cdef Py_ssize_t block, drawn = LONG_LANES * BLOCK_ITEMS
    if index + at.count > own.end:
        memcpy(own.dropped - 8, own.dropped + drawn // 8 - 8, 8)  # this step may begin there
        block = max(own.end, index) // BLOCK_ITEMS
        out_of_line(draw)(own.dropped, own.seed, own.p, block)
        own.end = block * BLOCK_ITEMS + drawn
    cdef Mask dropped = load_bits(own.dropped, index - (own.end - drawn))
    fetch_ahead(at, X)
    write(at, OUT, read(at, X) * select(dropped, 0, own.scale))


cdef inline Outcome dropout(const Tile* tile) noexcept nogil:
    cdef const Parameters* given = <const Parameters*>tile.settings.parameters
    cdef Longs room[4]  # two for the bits, and one on each side for a step that reaches beyond them
    cdef Dropout own = Dropout(given.seed, 0, 0, <char*>&room[1], 0)
    if given.p < 1:
        own.p, own.scale = <uint64_t>(given.p * 2.0**64), 1 / (1 - given.p)
    cdef Cursor at
    begin(&at, tile, &own)
    for at.line in range(at.tile.lines):
        along_line(&at, step, 0)
    return Outcome(0, False)
