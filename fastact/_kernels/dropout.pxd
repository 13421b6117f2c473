"""Dropout: item n is dropped if the n-th random word is below p 2^32."""

from libc.stdint cimport UINT32_MAX, uint32_t, uint64_t

from .cursor cimport OUT, Cursor, along_line, begin, fetch_ahead, read, write
from .integers cimport words_at_least
from .interface cimport Outcome, Tile
from .philox cimport draw_words
from .vector cimport Mask, real, select


cdef extern from "<partial.h>" nogil:
    ctypedef Py_ssize_t (*Draw)(uint32_t*, uint64_t, uint64_t, Py_ssize_t) noexcept nogil
    Draw shared "SHARED_PARTIAL"(...)


cdef enum:  # streams
    X = 1


cdef enum:
    BATCH = 512  # words that are drawn at a time
    MARGIN = 64  # for aligning them, and for the unused lanes of a step


cdef struct Parameters:
    double p
    uint64_t seed


cdef struct Draws:
    uint32_t* words
    Py_ssize_t first, end  # the indices of the items that they are for
    uint32_t limit
    real scale


cdef inline void draw_from(const Cursor* at, Draws* draws, Py_ssize_t index) noexcept nogil:
    cdef uint64_t seed = (<const Parameters*>at.tile.settings.parameters).seed
    cdef Py_ssize_t left = at.tile.length - at.offset
    if at.tile.index_pitch == at.tile.length:  # the next lines' items follow on
        left += (at.tile.lines - at.line - 1) * at.tile.length
    draws.first = index & -4
    draws.end = draws.first + shared(draw_words)(
        draws.words, seed, index // 4, min(index % 4 + left, <Py_ssize_t>BATCH)
    )


cdef inline void step(Cursor* at) noexcept nogil:
    """As in PyTorch, a dropped item is multiplied by 0, so that a NaN still shows."""
    cdef Draws* draws = <Draws*>at.state
    cdef Py_ssize_t index = at.tile.start + at.line * at.tile.index_pitch + at.offset
    if index + at.count > draws.end:
        draw_from(at, draws, index)
    cdef Mask kept = words_at_least(draws.words + (index - draws.first), draws.limit)
    fetch_ahead(at, X)
    write(at, OUT, read(at, X) * select(kept, draws.scale, 0))


cdef inline Outcome dropout(const Tile* tile) noexcept nogil:
    cdef double p = (<const Parameters*>tile.settings.parameters).p
    cdef uint32_t room[BATCH + MARGIN]
    cdef Draws draws = Draws(&room[-<size_t>room % 64 // 4], 0, 0, UINT32_MAX, 0)
    if p < 1:
        draws.limit, draws.scale = <uint32_t>(p * 2.0**32), 1 / (1 - p)
    cdef Cursor at
    begin(&at, tile, &draws)
    for at.line in range(at.tile.lines):
        along_line(&at, step, 0)
    return Outcome(0, False)
