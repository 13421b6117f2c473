cimport numpy as cnp
from cpython.object cimport PyObject

from .._kernels.slots cimport Survey
from .call cimport Call, own
from .formats cimport NumpyArray, PyArray_BYTES, PyArray_DIMS


cdef inline Py_ssize_t* items_of(PyObject* indices) noexcept:
    return <Py_ssize_t*>PyArray_BYTES(<NumpyArray*>indices)


cdef inline Py_ssize_t length_of(PyObject* indices) noexcept:
    return PyArray_DIMS(<NumpyArray*>indices)[0]


cdef inline PyObject* new_indices(Call* call, cnp.npy_intp length) except NULL:
    return own(call, cnp.PyArray_SimpleNew(1, &length, cnp.NPY_INTP))


cdef Survey survey(const Py_ssize_t* items, Py_ssize_t count) noexcept nogil
cdef int read_groups(Call* call) except -1
cdef int fit_groups(Call* call) except -1
