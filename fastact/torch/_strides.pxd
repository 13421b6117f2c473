# PyTorch's rules for strides, which a kernel that stands in for one of its own must follow.

from libc.stdint cimport int64_t

from ._tensors cimport MAX_AXES, DLTensor, are_alike


cdef inline bint same_strides(const DLTensor* tensor, const int64_t* strides) noexcept:
    cdef int axis
    for axis in range(tensor.ndim):
        if tensor.strides[axis] != strides[axis]:
            return False
    return True


# An order lists the axes from the innermost to the outermost.
cdef inline void c_order(int ndim, int* order) noexcept:
    cdef int k
    for k in range(ndim):
        order[k] = ndim - 1 - k


cdef inline void dense_strides(const DLTensor* like, const int* order, int64_t* strides) noexcept:
    cdef int64_t step = 1
    cdef int k
    for k in range(like.ndim):
        strides[order[k]] = step
        step *= like.shape[order[k]]


cdef inline bint are_dense(const DLTensor* tensors, int count, const int* order) noexcept:
    """Whether all lie in this order without gaps. An axis of length 1 may have any stride."""
    cdef int64_t dense[MAX_AXES]
    cdef int k, axis
    dense_strides(tensors, order, dense)
    for k in range(count):
        for axis in range(tensors.ndim):
            if tensors.shape[axis] != 1 and tensors[k].strides[axis] != dense[axis]:
                return False
    return True


cdef inline int compare_axes(const DLTensor* tensors, int count, int a, int b) noexcept:
    """Above 0 if axis a lies outside axis b in the first tensor that tells, and 0 if none does."""
    cdef const int64_t* strides
    cdef int k
    for k in range(count):
        strides = tensors[k].strides
        if strides[a] != 0 and strides[b] != 0:
            if strides[a] != strides[b]:
                return 1 if strides[a] > strides[b] else -1
            if tensors.shape[a] > tensors.shape[b]:
                return 1
    return 0


cdef inline void memory_order(const DLTensor* tensors, int count, int* order) noexcept:
    """An insertion sort that passes over undecided pairs, so that broadcast axes stay in place."""
    cdef int k, moving, inner, outside
    c_order(tensors.ndim, order)
    for k in range(1, tensors.ndim):
        moving = k
        for inner in range(k - 1, -1, -1):
            outside = compare_axes(tensors, count, order[inner], order[moving])
            if outside < 0:
                break
            if outside > 0:
                order[inner], order[moving] = order[moving], order[inner]
                moving = inner


cdef inline void preserved_strides(const DLTensor* inputs, int count, int64_t* strides) noexcept:
    """The inputs' own strides if they share them and have no gaps, or else their order."""
    cdef int order[MAX_AXES]
    cdef int axis
    memory_order(inputs, count, order)
    if are_dense(inputs, count, order) and same_strides(inputs, inputs[count - 1].strides):
        for axis in range(inputs.ndim):
            strides[axis] = inputs.strides[axis]
    else:
        dense_strides(inputs, order, strides)


cdef inline void pointwise_strides(const DLTensor* inputs, int count, int64_t* strides) noexcept:
    """The strides of the result of an elementwise operator."""
    cdef int order[MAX_AXES]
    cdef int[4] channels_last = [1, 3, 2, 0]
    c_order(inputs.ndim, order)
    if are_dense(inputs, count, order):
        dense_strides(inputs, order, strides)
    elif inputs.ndim == 4 and are_dense(inputs, count, channels_last):
        dense_strides(inputs, channels_last, strides)
    else:
        preserved_strides(inputs, count, strides)


cdef inline int64_t dense_bytes(const DLTensor* tensor) noexcept:
    """The size of its memory if that has no gaps, or else 0."""
    cdef int order[MAX_AXES]
    cdef int64_t size = tensor.bits // 8
    cdef int axis
    for axis in range(tensor.ndim):
        size *= tensor.shape[axis]
    memory_order(tensor, 1, order)
    return size if are_dense(tensor, 1, order) else 0


cdef inline bint may_overlap_itself(const DLTensor* tensor) noexcept:
    """Not if a step along each axis clears all that the axes inside it reach."""
    cdef int order[MAX_AXES]
    cdef int64_t reach = 0
    cdef int k, axis
    memory_order(tensor, 1, order)
    for k in range(tensor.ndim):
        axis = order[k]
        if tensor.shape[axis] > 1 and tensor.strides[axis] <= reach:
            return True
        reach += (tensor.shape[axis] - 1) * tensor.strides[axis]
    return False


cdef inline bint is_plain_output(const DLTensor* out, const DLTensor* inputs, int count) noexcept:
    """False if PyTorch might refuse it. That looks for partial overlap in dense tensors only."""
    cdef const DLTensor* other
    cdef int64_t out_size = dense_bytes(out), size
    cdef int k
    for k in range(count):
        other = &inputs[k]
        if other.data == out.data and are_alike(other, out) and same_strides(other, out.strides):
            continue
        size = dense_bytes(other)
        if size and out_size and other.data < out.data + out_size and out.data < other.data + size:
            return False
    return not may_overlap_itself(out)
