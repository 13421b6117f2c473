# One kernel in one build.
cdef struct Kernel:
    void* run
    int itemsize  # of the reals it computes in
    int lanes
    int picoseconds  # per item, roughly


cdef Kernel find_kernel(str name, int bits) except *
