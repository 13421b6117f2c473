# A group number for each position. Another thread may be changing them.
cdef struct Numbers:
    const Py_ssize_t* items
    Py_ssize_t length
    Py_ssize_t count  # of groups


# An array in C order, as its axes before that of the groups, that one, and those after it.
cdef struct Blocks:
    Py_ssize_t outer, length, size  # the last is in bytes


# Both fill in `count + 1` offsets.
cdef void find_offsets(Numbers ordered, Py_ssize_t* offsets) noexcept nogil
cdef void find_places(Numbers, Py_ssize_t* offsets, Py_ssize_t* places) noexcept nogil
cdef void permute(
    Blocks, const Py_ssize_t* places, char* own, char* sorted, bint back
) noexcept nogil
