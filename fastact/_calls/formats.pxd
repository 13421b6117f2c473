"""NumPy's arrays as the engine sees them.

They are declared as plain pointers, so that Cython counts no references: for a small array, that
would be most of a call. A module that uses these must call `import_array`.
"""

cimport numpy as cnp
from cpython.object cimport PyObject

from .._engine.plan cimport View
from .._kernels.interface cimport (
    BFLOAT16, BOOLEAN, FLOAT16, FLOAT32, FLOAT64, SIGNED, UNSIGNED, UNSUPPORTED, Format,
)


cdef extern from "numpy/arrayobject.h":
    ctypedef struct NumpyArray "PyArrayObject"
    const int C_ORDER "NPY_ARRAY_C_CONTIGUOUS"
    const int CONTIGUOUS "(NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS)"
    bint is_exact_array "PyArray_CheckExact"(PyObject*)
    int PyArray_FLAGS(NumpyArray*)
    int PyArray_TYPE(NumpyArray*)
    bint PyArray_ISBYTESWAPPED(NumpyArray*)
    int PyArray_NDIM(NumpyArray*)
    int PyArray_ITEMSIZE(NumpyArray*)
    char* PyArray_BYTES(NumpyArray*)
    Py_ssize_t* PyArray_DIMS(NumpyArray*)
    Py_ssize_t* PyArray_STRIDES(NumpyArray*)
    cnp.PyArray_Descr* PyArray_DESCR(NumpyArray*)


cdef inline Format format_of(NumpyArray* array) noexcept:
    cdef int number = PyArray_TYPE(array)
    if number == cnp.NPY_FLOAT:
        return FLOAT32
    if number == cnp.NPY_DOUBLE:
        return FLOAT64
    if number == cnp.NPY_FLOAT16:
        return FLOAT16
    if number == cnp.NPY_BOOL:
        return BOOLEAN
    if cnp.PyTypeNum_ISINTEGER(number):
        return SIGNED if cnp.PyTypeNum_ISSIGNED(number) else UNSIGNED
    if PyArray_ITEMSIZE(array) == 2 and is_bfloat16(PyArray_DESCR(array)):
        return BFLOAT16
    if number == cnp.NPY_LONGDOUBLE and PyArray_ITEMSIZE(array) == 8:  # Windows, Apple silicon
        return FLOAT64
    return UNSUPPORTED


cdef bint is_bfloat16(cnp.PyArray_Descr* dtype) noexcept


cdef inline void look_at(View* view, PyObject* value) noexcept:
    cdef NumpyArray* array = <NumpyArray*>value
    view.data = PyArray_BYTES(array)
    view.ndim = PyArray_NDIM(array)
    view.shape = PyArray_DIMS(array)
    view.strides = PyArray_STRIDES(array)
    view.format = format_of(array)
    view.itemsize = PyArray_ITEMSIZE(array)
    view.swapped = PyArray_ISBYTESWAPPED(array)


cdef inline bint has_shape(const View* view, const Py_ssize_t* shape, int ndim) noexcept:
    cdef int k
    if view.ndim != ndim:
        return False
    for k in range(ndim):
        if view.shape[k] != shape[k]:
            return False
    return True


cdef inline Py_ssize_t size_of_view(const View* view) noexcept:
    cdef Py_ssize_t size = 1
    cdef int k
    for k in range(view.ndim):
        size *= view.shape[k]
    return size


cdef inline tuple shape_tuple(const Py_ssize_t* shape, int ndim):
    return tuple([shape[k] for k in range(ndim)])


cdef double rounded(double value, Format format) noexcept
