from .._kernels.interface cimport Carry, Tile
from .jobs cimport Job
from .plan cimport Plan
from .staging cimport Stage


cdef enum:
    FEWEST_SHARED_ROWS = 16  # fewer are one range, whose terms are simply added in order


cdef struct ColumnSums:
    unsigned arrays  # a bit for each of the plan's arrays that is such a sum
    Py_ssize_t pitch  # bytes from the sums of one array to those of the next
    Py_ssize_t size  # bytes of the sums of all arrays
    Py_ssize_t term_rows  # those that a kernel adds at once
    Py_ssize_t ranges
    Carry carry
    char* room  # the sums of each range, then a total for each thread


# Runs the kernel on the rows from `first` to before `last`, in order.
ctypedef void (*AddRows)(Job*, Stage*, Py_ssize_t first, Py_ssize_t last, char* sums) noexcept nogil

cdef int prepare_sums(ColumnSums*, const Job*, Py_ssize_t term_rows) except -1
cdef void sum_range(const ColumnSums*, Py_ssize_t index, AddRows, Job*, Stage*) noexcept nogil
cdef void present_sums(Tile*, const ColumnSums*, const Plan*, char* own) noexcept nogil
cdef void deliver_sums(const ColumnSums*, const Plan*) noexcept
cdef void deliver_zeros(const Plan*) noexcept
