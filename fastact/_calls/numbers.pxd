"""Single numbers, and what a parameter's size means for subnormals."""

from cpython.object cimport PyObject
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, copysign, fabs

from .._engine.floats cimport FLUSH_ALL, FLUSH_NOTHING, FLUSH_RESULTS
from .call cimport Call


cdef extern from "Python.h":
    bint PyFloat_CheckExact(PyObject*)
    bint PyLong_CheckExact(PyObject*)
    double PyFloat_AsDouble(PyObject*)
    long long PyLong_AsLongLongAndOverflow(PyObject*, int* overflow)


cdef extern from "numpy/arrayobject.h":
    """
    #define IS_NUMPY(type, value) Py_IS_TYPE(value, &Py##type##ArrType_Type)
    #define IS_FLOAT32(value) IS_NUMPY(Float, value)
    #define IS_FLOAT64(value) IS_NUMPY(Double, value)
    """
    bint is_float32 "IS_FLOAT32"(PyObject*)
    bint is_float64 "IS_FLOAT64"(PyObject*)
    void PyArray_ScalarAsCtype(PyObject*, void*)


cdef inline bint is_plain_number(PyObject* value) noexcept:
    if PyFloat_CheckExact(value) or PyLong_CheckExact(value):
        return True
    return is_float32(value) or is_float64(value)


cdef inline double plain_number(PyObject* value) noexcept:
    cdef int overflow
    cdef float single
    if PyFloat_CheckExact(value) or is_float64(value):
        return PyFloat_AsDouble(value)
    if is_float32(value):
        PyArray_ScalarAsCtype(value, &single)
        return single
    cdef long long whole = PyLong_AsLongLongAndOverflow(value, &overflow)
    return huge_number(<object>value) if overflow else whole


cdef inline double huge_number(whole) noexcept:
    return whole if abs(whole) < 2**1023 else INFINITY if whole > 0 else -INFINITY


cdef inline float to_single(double value) noexcept:
    """Without raising the caller's overflow flag."""
    cdef double overflows = FLT_MAX * (1 + 2.0**-25)
    return copysign(INFINITY, value) if fabs(value) >= overflows else value


cdef inline void allow_for_factor(Call* call, double factor) noexcept:
    """A large or small factor can magnify a subnormal, and so fewer of them are flushed."""
    if fabs(factor) < (1e-30 if call.kernel.itemsize == 4 else 1e-290):
        call.flush = FLUSH_NOTHING
    elif not 1.0 / 256 < fabs(factor) < 256:
        call.flush = FLUSH_RESULTS if call.flush == FLUSH_ALL else FLUSH_NOTHING
