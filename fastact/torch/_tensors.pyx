"""NumPy views of CPU tensors, through DLPack's C interface.

`Tensor.numpy()` is slower, has no bfloat16, and leaves the tensor unable to be resized.
"""

cimport numpy as cnp
from cpython.object cimport PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport Py_INCREF
from libc.stdint cimport uint32_t

import numpy as np
import torch

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(
        PyTypeObject* subtype, cnp.PyArray_Descr* dtype, int ndim, cnp.npy_intp* shape,
        cnp.npy_intp* strides, void* data, int flags, void* prototype,
    )


cdef struct DLPackExchangeAPI:
    uint32_t major, minor
    void* previous
    void* allocate
    void* export_managed
    void* import_managed
    int (*describe)(void* tensor, DLTensor* memory) except -1


cdef enum:  # DLPack's type codes
    FLOAT = 2
    BRAIN_FLOAT = 4
    BOOLEAN = 6

OLDEST_PYTORCH = "2.10"  # 2.9 lacks this interface


def is_pytorch_supported():
    return torch.__version__ >= OLDEST_PYTORCH


cdef const DLPackExchangeAPI* exchange = NULL
if is_pytorch_supported():
    exchange = <DLPackExchangeAPI*>PyCapsule_GetPointer(
        torch.Tensor.__dlpack_c_exchange_api__, "dlpack_exchange_api"
    )

cdef object FLOAT16 = np.dtype(np.float16), FLOAT32 = np.dtype(np.float32)
cdef object FLOAT64 = np.dtype(np.float64), BOOL = np.dtype(np.bool_)
# NumPy has no bfloat16. fastact takes this record for it, so ml_dtypes is not needed.
cdef object BFLOAT16 = np.dtype([("fastact.bfloat16", np.uint16)])


cdef int describe(tensor, DLTensor* memory) except -1:
    """The shape and the strides are borrowed, and last until the tensor is resized."""
    exchange.describe(<void*>tensor, memory)
    if memory.data != NULL:
        memory.data += memory.byte_offset
    return 0


cdef bint is_served(const DLTensor* memory) noexcept:
    cdef int axis
    for axis in range(memory.ndim):
        if memory.shape[axis] == 0:
            return False
    return memory.code in (FLOAT, BRAIN_FLOAT) and memory.ndim <= MAX_AXES and memory.data != NULL


cdef bint are_alike(const DLTensor* a, const DLTensor* b) noexcept:
    """Whether they have one dtype and one shape."""
    cdef int axis
    if a.code != b.code or a.bits != b.bits or a.ndim != b.ndim:
        return False
    for axis in range(a.ndim):
        if a.shape[axis] != b.shape[axis]:
            return False
    return True


cdef object view(tensor, const DLTensor* memory):
    cdef cnp.npy_intp shape[MAX_AXES]
    cdef cnp.npy_intp strides[MAX_AXES]
    cdef int axis
    for axis in range(memory.ndim):
        shape[axis], strides[axis] = memory.shape[axis], memory.strides[axis] * (memory.bits // 8)
    if memory.code == BRAIN_FLOAT:
        dtype = BFLOAT16
    elif memory.code == BOOLEAN:
        dtype = BOOL
    else:
        dtype = FLOAT32 if memory.bits == 32 else FLOAT64 if memory.bits == 64 else FLOAT16
    Py_INCREF(dtype)  # NumPy takes this reference
    array = PyArray_NewFromDescr(
        &PyArray_Type, <cnp.PyArray_Descr*>dtype, memory.ndim, shape, strides, memory.data,
        cnp.NPY_ARRAY_WRITEABLE, NULL,
    )
    cnp.set_array_base(array, tensor)
    return array


def serves(tensor):
    """Whether this CPU tensor has elements, of one of fastact's four dtypes."""
    cdef DLTensor memory
    describe(tensor, &memory)
    return is_served(&memory)


def as_array(tensor):
    """A view of a CPU tensor that fastact serves, or of its boolean mask."""
    cdef DLTensor memory
    describe(tensor, &memory)
    if not (is_served(&memory) or memory.code == BOOLEAN and memory.ndim <= MAX_AXES):
        raise TypeError(f"fastact has no view of a {tensor.dtype} tensor of {tensor.shape}")
    return view(tensor, &memory)
