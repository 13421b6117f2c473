# One kernel in one build.
cdef struct Kernel:
    void* run
    int itemsize  # of the reals it computes in
    int lanes
    int picoseconds  # per item, roughly


cdef struct Kernels:
    Kernel single, double_


cdef Kernels find_kernels(str name, double cost) except *
