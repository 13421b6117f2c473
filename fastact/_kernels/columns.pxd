"""A kernel's part in sums over all rows. `_engine/column_sums.pyx` has the rest."""

from .cursor cimport Cursor, address, padded
from .sums cimport add_with_loss, usable
from .vector cimport LANES, Vec, load, real, store, sum_of_lanes


cdef inline void add_to_columns(const Cursor* at, int stream, Vec term) noexcept nogil:
    cdef char* sums = address(at, stream, sizeof(real))
    if at.across:
        (<real*>sums)[0] += sum_of_lanes(padded(at, term, 0))
    else:
        store(sums, load(sums, at.count) + term, at.count, False)


cdef inline void carry_some(
    char* totals, char* terms, Py_ssize_t count, bint keeps_rest
) noexcept nogil:
    cdef Vec total = load(totals, count)
    cdef Vec rest = Vec(0)
    add_with_loss(&total, &rest, load(terms, count))
    store(totals, total, count, False)
    if keeps_rest:
        store(terms, usable(rest), count, False)


cdef inline void carry_columns(
    char* totals, char* terms, Py_ssize_t size, bint keeps_rest
) noexcept nogil:
    """See `Carry`."""
    cdef Py_ssize_t left = size // sizeof(real)
    while left >= LANES:
        carry_some(totals, terms, LANES, keeps_rest)
        totals += sizeof(Vec)
        terms += sizeof(Vec)
        left -= LANES
    carry_some(totals, terms, left, keeps_rest)
