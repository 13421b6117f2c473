cimport cython


cpdef enum Layout:
    POINTWISE  # in the order of the inputs
    PRESERVED  # as torch.empty_like of the first input
    CONTIGUOUS


@cython.final
cdef class SameShape:
    cdef object function
    cdef Layout layout

    cdef object call(self, tuple arguments, dict options, out)
