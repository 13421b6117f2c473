from .plan cimport Operand


# `lines` runs of `length` items, at any strides.
cdef struct Block:
    char* data
    Py_ssize_t pitch, stride


cdef void copy_items(
    Block source, Block target, Py_ssize_t lines, Py_ssize_t length, const Operand* operand
) noexcept nogil
cdef void convert_items(
    Block source, Block target, Py_ssize_t lines, Py_ssize_t length, const Operand* operand,
    int itemsize,
) noexcept nogil
