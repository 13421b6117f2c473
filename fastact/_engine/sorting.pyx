"""Turns group numbers into offsets, and into an order in which each group's items are adjacent.

Each number is read once and kept within bounds, so whatever they hold, the offsets are valid and
the places are a permutation.
"""

from libc.string cimport memcpy, memset


cdef inline Py_ssize_t number_at(Numbers numbers, Py_ssize_t position) noexcept nogil:
    cdef size_t number = (<const volatile Py_ssize_t*>numbers.items)[position]
    return min(number, <size_t>numbers.count - 1)


cdef void find_offsets(Numbers ordered, Py_ssize_t* offsets) noexcept nogil:
    cdef Py_ssize_t k, end = 0
    memset(offsets, 0, (ordered.count + 1) * sizeof(Py_ssize_t))
    for k in range(ordered.length):
        offsets[number_at(ordered, k) + 1] = k + 1
    for k in range(ordered.count + 1):
        end = max(end, offsets[k])
        offsets[k] = end


cdef void find_places(Numbers numbers, Py_ssize_t* offsets, Py_ssize_t* places) noexcept nogil:
    """A counting sort, which keeps the order within a group."""
    cdef Py_ssize_t* ends = offsets + 1
    cdef Py_ssize_t k, number, total = 0
    memset(offsets, 0, (numbers.count + 1) * sizeof(Py_ssize_t))
    for k in range(numbers.length):
        places[k] = number = number_at(numbers, k)
        ends[number] += 1
    for k in range(numbers.count):
        ends[k], total = total, total + ends[k]
    for k in range(numbers.length):
        number = places[k]
        places[k], ends[number] = ends[number], ends[number] + 1


cdef inline void move_blocks(
    Blocks blocks, size_t size, const Py_ssize_t* places, char* own, char* sorted, bint back
) noexcept nogil:
    cdef Py_ssize_t k
    for _ in range(blocks.outer):
        if back:
            for k in range(blocks.length):
                memcpy(own + k * size, sorted + places[k] * size, size)
        else:
            for k in range(blocks.length):
                memcpy(sorted + places[k] * size, own + k * size, size)
        own += blocks.length * size
        sorted += blocks.length * size


cdef void permute(
    Blocks blocks, const Py_ssize_t* places, char* own, char* sorted, bint back
) noexcept nogil:
    """Copy each position to its place, or back. A constant size spares a call for each."""
    if blocks.size == 1:
        move_blocks(blocks, 1, places, own, sorted, back)
    elif blocks.size == 2:
        move_blocks(blocks, 2, places, own, sorted, back)
    elif blocks.size == 4:
        move_blocks(blocks, 4, places, own, sorted, back)
    elif blocks.size == 8:
        move_blocks(blocks, 8, places, own, sorted, back)
    elif blocks.size == 32:
        move_blocks(blocks, 32, places, own, sorted, back)
    else:
        move_blocks(blocks, blocks.size, places, own, sorted, back)
