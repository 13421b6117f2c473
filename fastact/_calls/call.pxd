"""One call, as the binder's steps fill it in."""

from cpython.object cimport PyObject
from cpython.ref cimport Py_XINCREF

from .._engine.builds cimport Kernel
from .._engine.floats cimport Flush
from .._engine.plan cimport AxisSet, View
from .._kernels.interface cimport Format, Settings, size_of
from .formats cimport CONTIGUOUS, NumpyArray, PyArray_FLAGS, look_at
from .forms cimport ABSENT, GROUPS, MAX_OPERANDS, MAX_OUTPUTS, OFFSETS, Form, Option, Role


cdef enum:
    HAS_CONTAINER = 1  # what a step returns if it meets a labelled or lazy array


cdef enum Reduction:
    UNREDUCED
    SUM
    MEAN


# An operand that was given, or an output.
cdef struct Bound:
    const Role* role
    PyObject* array  # NULL for one number, which lies in `number`
    View view
    int flags  # NumPy's
    double number
    bint sets_dtype  # a float array or NumPy float does; integers, lists and numbers follow
    bint is_new  # an output that the caller did not give


# `offsets` or `groups`.
cdef struct Grouping:
    PyObject* indices  # as adjacent Py_ssize_t; NULL if neither is given
    bint numbered  # they are `groups`
    bint ordered  # each group's positions are adjacent, and the groups in order
    int axis
    Py_ssize_t count, longest
    Py_ssize_t* offsets
    Py_ssize_t* places  # if they are not ordered: of each position, once sorted
    PyObject* unsorted_out  # then also the full output, or a stand-in for it in C order


cdef struct Call:
    const Form* form
    PyObject** arguments
    Bound operands[MAX_OPERANDS]
    Bound outputs[MAX_OUTPUTS]
    int operand_count, output_count
    Bound* lead
    int ndim
    const Py_ssize_t* shape
    AxisSet row_axes
    Format format  # of the result
    Format lead_format  # the result's, if the lead only follows the others
    PyObject* dtype
    const Kernel* kernel
    Settings settings
    Flush flush
    Reduction reduction
    bint overwrites_input
    bint out_is_lead, out_is_other_input  # item for item
    PyObject* owned[3 * MAX_OPERANDS + MAX_OUTPUTS]
    int owned_count
    Grouping grouping


cdef inline PyObject* own(Call* call, value) noexcept:
    """Keep the value until the call ends."""
    call.owned[call.owned_count] = <PyObject*>value
    call.owned_count += 1
    Py_XINCREF(<PyObject*>value)
    return <PyObject*>value


cdef inline void hold_array(Bound* bound, PyObject* array) noexcept:
    bound.array = array
    bound.flags = PyArray_FLAGS(<NumpyArray*>array)
    look_at(&bound.view, array)


cdef inline void hold_number(Bound* bound, Format format) noexcept:
    bound.array = NULL
    bound.flags = CONTIGUOUS
    bound.view.data, bound.view.ndim = <char*>&bound.number, 0
    bound.view.format, bound.view.itemsize, bound.view.swapped = format, size_of(format), False


cdef inline PyObject* option(const Call* call, Option which) noexcept:
    """None if the function has no such argument."""
    cdef int place = call.form.options[<int>which]
    return <PyObject*>None if place == ABSENT else call.arguments[place]


cdef inline bint has_groups(const Call* call) noexcept:
    return option(call, OFFSETS) != <PyObject*>None or option(call, GROUPS) != <PyObject*>None


cdef inline Py_ssize_t rows_along_axis(const Call* call) noexcept:
    """The length along the rows' axes of an array with one item per row."""
    return 1 if call.grouping.indices == NULL else call.grouping.count


cdef inline str name_of(const Bound* bound):
    return (<object>bound.role.described).name
