"""Passes over offsets and group numbers, in plain loops that the compiler vectorises."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from .slots cimport LONG, MAX_SLOTS, Slot, Survey


cdef inline Survey survey(const Py_ssize_t* items, Py_ssize_t count) noexcept nogil:
    cdef size_t largest = items[0] if count else 0, step = 0
    cdef Py_ssize_t k
    for k in range(1, count):
        largest = max(largest, <size_t>items[k])
        step = max(step, <size_t>items[k] - <size_t>items[k - 1])
    return Survey(largest, step)


cdef inline Py_ssize_t sort_by_size(
    const Py_ssize_t* offsets, Py_ssize_t groups, Slot* slots
) noexcept nogil:
    """List the groups, longest first. Returns the number of long ones, which count as one size."""
    cdef int places[LONG + 1]
    cdef uint8_t sizes[MAX_SLOTS]
    cdef uint8_t longest = 0
    cdef Py_ssize_t group, size, first = offsets[0]
    cdef uint64_t slot  # in a little-endian CPU's order: one store takes half as long as four
    cdef int place, total = 0
    for group in range(groups):
        sizes[group] = min(offsets[group + 1] - offsets[group], <Py_ssize_t>LONG)
        longest = max(longest, sizes[group])
    memset(places, 0, sizeof(places))
    for group in range(groups):
        places[sizes[group]] += 1
    cdef Py_ssize_t long_groups = places[<int>LONG]
    for size in reversed(range(longest + 1)):
        places[size], total = total, total + places[size]
    for group in range(groups):
        size = sizes[group]
        slot = offsets[group] - first | size << 16 | group << 32
        place = places[size]
        places[size] = place + 1
        memcpy(slots + place, &slot, sizeof(slot))
    return long_groups
