from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t


cdef enum:
    MAX_AXES = 32  # NumPy 1 allows no more


# A tensor's memory as the DLPack standard lays it out. Strides count elements.
cdef struct DLTensor:
    char* data
    int32_t device_type, device_id
    int32_t ndim
    uint8_t code, bits
    uint16_t lanes
    int64_t* shape
    int64_t* strides
    uint64_t byte_offset


cdef int describe(tensor, DLTensor* memory) except -1
cdef bint is_served(const DLTensor* memory) noexcept
cdef bint are_alike(const DLTensor* a, const DLTensor* b) noexcept
cdef object view(tensor, const DLTensor* memory)
