"""How rows are cut into panels and segments."""

from .builds cimport Kernel


cdef enum:
    BRIEF_ROW_BYTES = 128  # up to here, transposing costs less than reducing across lanes
    PIPELINE_ROWS = 4  # the fewest that keep a pipeline busy for half of its turns


cdef inline bint is_brief(Py_ssize_t length, const Kernel* kernel) noexcept nogil:
    return length <= BRIEF_ROW_BYTES and length * kernel.itemsize <= BRIEF_ROW_BYTES


cdef inline Py_ssize_t padded(Py_ssize_t length) noexcept nogil:
    """Keeps each line of scratch aligned."""
    return (length + 15) & ~15
