"""A quick way past the checks for the commonest call: contiguous arrays of one dtype.

For a small array, handling Python objects is most of a call. The stable ABI of Python 3.11 makes
Cython take arguments as a tuple and count references through function calls, so this entry point
borrows its arguments instead. Whatever it does not recognise goes to the general function.
"""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject, PyObject_CallObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SetItem

from .._engine.formats cimport format_of_dtype, is_float
from .._engine.panels cimport walk_panels
from .._engine.plan cimport Operand, Plan, set_parameter, start_flat_plan
from .._engine.tiles cimport walk_line
from .._kernels.interface cimport BACKWARD_FROM_Y, FLOAT64, OPERANDS, OUT, VALUE, X, Format

cnp.import_array()


cdef extern from "Python.h":
    const int METH_FASTCALL
    ctypedef void* PyCFunction
    ctypedef struct PyMethodDef:
        const char* ml_name
        PyCFunction ml_meth
        int ml_flags
        const char* ml_doc
    object PyCFunction_NewEx(PyMethodDef*, object self, PyObject* module)
    bint PyFloat_CheckExact(PyObject*)
    double PyFloat_AsDouble(PyObject*)


# NumPy's own accessors, declared on a plain pointer so that Cython counts no references.
cdef extern from "numpy/arrayobject.h":
    ctypedef struct Array "PyArrayObject"
    bint PyArray_CheckExact(PyObject*)
    int PyArray_FLAGS(Array*)
    bint PyArray_ISBYTESWAPPED(Array*)
    bint PyArray_ISWRITEABLE(Array*)
    int PyArray_NDIM(Array*)
    int PyArray_ITEMSIZE(Array*)
    char* PyArray_BYTES(Array*)
    cnp.npy_intp* PyArray_DIMS(Array*)
    cnp.PyArray_Descr* PyArray_DESCR(Array*)
    object PyArray_NewLikeArray(Array*, cnp.NPY_ORDER, cnp.PyArray_Descr*, int)


cdef enum:
    MAX_ARGUMENTS = 8


@cython.final
cdef class Shortcut:
    cdef object general
    cdef Kernels kernels
    cdef Mode mode
    cdef Flush flush
    cdef bint keeps
    cdef int roles[MAX_ARGUMENTS]
    # The last dtype seen, since bfloat16 takes a while to recognise.
    cdef object dtype
    cdef Format format


cdef struct Match:
    Array* arrays[OPERANDS]
    Array* first  # of the arrays
    int orders  # those in which all the arrays are contiguous
    Mode mode
    double parameter, upper_bound
    bint rows


cdef object last_axis = -1  # Python keeps one object for each small int


cdef inline bint is_like(Array* array, Array* first) noexcept:
    cdef int k
    if not PyArray_CheckExact(<PyObject*>array):
        return False
    if PyArray_DESCR(array) != PyArray_DESCR(first) or PyArray_NDIM(array) != PyArray_NDIM(first):
        return False
    for k in range(PyArray_NDIM(array)):
        if PyArray_DIMS(array)[k] != PyArray_DIMS(first)[k]:
            return False
    return True


cdef inline bint is_whole(double value) noexcept:
    return value == <int>value != 0


cdef inline bint match_arguments(
    Match* match, const int* roles, PyObject** arguments, Py_ssize_t count
) noexcept:
    cdef PyObject* argument
    cdef int k, role
    for k in range(count):
        argument, role = arguments[k], roles[k]
        if argument == <PyObject*>None:
            if role not in (ABSENT, EITHER, OR_ELSE, OUT):
                return False
        elif role >= 0 or role in (EITHER, OR_ELSE):
            if match.first == NULL:
                match.first = <Array*>argument
            if match.arrays[max(role, X)] != NULL or not is_like(<Array*>argument, match.first):
                return False
            match.arrays[max(role, X)] = <Array*>argument
            match.orders &= PyArray_FLAGS(<Array*>argument)
            if role == OR_ELSE:
                match.mode = BACKWARD_FROM_Y
        elif role == LAST_AXIS and argument == <PyObject*>last_axis:
            match.rows = True
            match.orders &= cnp.NPY_ARRAY_C_CONTIGUOUS
        elif role == PARAMETER and PyFloat_CheckExact(argument):
            match.parameter = PyFloat_AsDouble(argument)
            if not 1.0 / 255 < match.parameter < 255:
                return False
        elif role == WHOLE_BOUND and PyFloat_CheckExact(argument):
            match.parameter, match.upper_bound = match.upper_bound, PyFloat_AsDouble(argument)
            if not (match.parameter < match.upper_bound < 128 and is_whole(match.upper_bound)):
                return False
        else:
            return False
    return match.arrays[X] != NULL and match.orders != 0


cdef inline bint is_safe_output(const Match* match, Py_ssize_t nbytes) noexcept:
    cdef const char* out = PyArray_BYTES(match.arrays[OUT])
    cdef Py_ssize_t distance
    cdef int slot
    for slot in range(VALUE + 1):
        if match.arrays[slot] != NULL:
            distance = PyArray_BYTES(match.arrays[slot]) - out
            if distance != 0 and -nbytes < distance < nbytes:
                return False
    return PyArray_ISWRITEABLE(match.arrays[OUT])


cdef object call_general(Shortcut self, PyObject** arguments, Py_ssize_t count):
    packed = PyTuple_New(count)
    cdef Py_ssize_t k
    for k in range(count):
        Py_INCREF(<object>arguments[k])
        PyTuple_SetItem(packed, k, <object>arguments[k])
    return PyObject_CallObject(self.general, packed)


cdef object enter(Shortcut self, PyObject** arguments, Py_ssize_t count):
    cdef Match match
    cdef int slot
    for slot in range(OPERANDS):
        match.arrays[slot] = NULL
    match.first = NULL
    match.orders = cnp.NPY_ARRAY_C_CONTIGUOUS | cnp.NPY_ARRAY_F_CONTIGUOUS
    match.upper_bound = -128
    match.mode, match.parameter, match.rows = self.mode, 1, False
    if not match_arguments(&match, self.roles, arguments, min(count, <Py_ssize_t>MAX_ARGUMENTS)):
        return call_general(self, arguments, count)

    if <PyObject*>PyArray_DESCR(match.first) != <PyObject*>self.dtype:
        dtype = <object>PyArray_DESCR(match.first)
        self.format, self.dtype = format_of_dtype(dtype), dtype
    cdef Format format = self.format
    cdef int ndim = PyArray_NDIM(match.first)
    cdef int itemsize = PyArray_ITEMSIZE(match.first)
    cdef cnp.npy_intp* shape = PyArray_DIMS(match.first)
    cdef Py_ssize_t k, lines = 1, length = shape[ndim - 1] if ndim else 0
    for k in range(ndim - 1):
        lines *= shape[k]
    if (
        length == 0 or not is_float(format) or PyArray_ISBYTESWAPPED(match.first)
        or match.arrays[OUT] != NULL and not is_safe_output(&match, lines * length * itemsize)
    ):
        return call_general(self, arguments, count)

    cdef bint reuses_out = match.arrays[OUT] != NULL
    if not reuses_out:
        result = PyArray_NewLikeArray(match.first, cnp.NPY_ANYORDER, NULL, 0)
        match.arrays[OUT] = <Array*>result
    cdef Plan plan
    cdef char* data
    if not match.rows:
        lines, length = 1, lines * length
    start_flat_plan(
        &plan, &self.kernels.double_ if format == FLOAT64 else &self.kernels.single, lines, length
    )
    plan.settings.mode, plan.settings.second = match.mode, match.upper_bound
    plan.settings.format = format
    if match.parameter != 1:
        set_parameter(&plan, <float>match.parameter if itemsize < 8 else match.parameter)
    plan.keeps, plan.reuses_out = self.keeps, reuses_out
    plan.flush = self.flush
    for slot in range(OPERANDS):
        if match.arrays[slot] != NULL:
            data = PyArray_BYTES(match.arrays[slot])
            plan.operands[slot] = Operand(data, format, itemsize, False, True, False)
            plan.axis[0].strides[slot] = length * itemsize
            plan.axis[1].strides[slot] = itemsize
    if match.rows:
        walk_panels(&plan, 0b10, False)
    else:
        walk_line(&plan)
    return <object>match.arrays[OUT]


cdef PyMethodDef entry = PyMethodDef("shortcut", <PyCFunction>enter, METH_FASTCALL, NULL)


cdef object with_shortcut(
    general, const Kernels* kernels, Mode mode, Flush flush, tuple roles, bint keeps=False
):
    """A function that takes the same positional arguments as `general`, and does the same."""
    cdef Shortcut shortcut = Shortcut()
    shortcut.general = general
    shortcut.kernels = kernels[0]
    shortcut.mode, shortcut.flush, shortcut.keeps = mode, flush, keeps
    for k, role in enumerate(roles):
        shortcut.roles[k] = role
    return PyCFunction_NewEx(&entry, shortcut, NULL)
