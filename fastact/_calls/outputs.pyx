"""Checks or allocates a call's outputs, and hands them back."""

import numpy as np

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_XINCREF

from .._engine.plan cimport MAX_AXES, View
from .._kernels.interface cimport FLOAT32, FLOAT64, is_half
from .call cimport HAS_CONTAINER, UNREDUCED, Bound, hold_array, hold_number, option, own
from .formats cimport (
    NumpyArray, PyArray_DESCR, has_shape, is_exact_array, shape_tuple,
)
from .forms cimport ABSENT, CHANNELS, FULL, KEEPDIMS, OUT, PER_ROW, RETURN_SIGN, Role, is_full
from .numbers cimport to_single
from .operands cimport is_container
from .overlap cimport overlap, overlaps_itself
from .shapes cimport missing_axes, shape_of


cdef extern from "numpy/arrayobject.h":
    # The first two steal a reference to the dtype.
    PyObject* new_like "PyArray_NewLikeArray"(
        NumpyArray*, cnp.NPY_ORDER, cnp.PyArray_Descr*, int
    ) except NULL
    PyObject* new_empty "PyArray_Empty"(int, const Py_ssize_t*, cnp.PyArray_Descr*, int) except NULL
    object new_scalar "PyArray_Scalar"(void*, cnp.PyArray_Descr*, PyObject*)


cnp.import_array()

cdef object float32 = np.dtype(np.float32)


cdef inline bint is_broadcast(const View* view) noexcept:
    cdef int k
    for k in range(view.ndim):
        if view.strides[k] == 0 and view.shape[k] > 1:
            return True
    return False


cdef inline const Bound* model_for(const Call* call, const Role* role) noexcept:
    """The first operand that has the output's shape, which lends it its memory order."""
    cdef const Bound* operand
    cdef int k
    if role.shape == FULL or role.shape == PER_ROW and call.form.axis_kind == CHANNELS:
        for k in range(call.operand_count):
            operand = &call.operands[k]
            if operand.role.shape == role.shape and operand.role.blocks == role.blocks:
                if role.shape != FULL or operand.view.missing == 0:
                    return operand
    return NULL


cdef inline int allocate(Call* call, Bound* output, bint keepdims) except -1:
    cdef const Bound* model = model_for(call, output.role)
    cdef Py_ssize_t shape[MAX_AXES]
    cdef PyObject* dtype = call.dtype
    cdef cnp.NPY_ORDER order
    if call.ndim == 0 and not is_half(call.format):
        hold_number(output, call.format)
        return 0
    if output.role.wide and is_half(call.format):
        dtype = <PyObject*>float32
    Py_XINCREF(dtype)
    if model != NULL and model.array != NULL:
        order = cnp.NPY_CORDER if is_broadcast(&model.view) else cnp.NPY_KEEPORDER
        output.array = new_like(<NumpyArray*>model.array, order, <cnp.PyArray_Descr*>dtype, 0)
        output.view.missing = model.view.missing
    else:
        output.array = new_empty(
            shape_of(shape, call, output.role, keepdims), shape, <cnp.PyArray_Descr*>dtype, 0
        )
    call.owned[call.owned_count] = output.array
    call.owned_count += 1
    hold_array(output, output.array)


cdef str out_name(const Call* call, int index):
    return f"out[{index}]" if call.form.placeable_count > 1 else "out"


cdef int require_shape(const Call* call, const Bound* output, int index, bint keepdims) except -1:
    cdef Py_ssize_t shape[MAX_AXES]
    cdef int ndim = shape_of(shape, call, output.role, keepdims)
    if not has_shape(&output.view, shape, ndim):
        raise ValueError(
            f"{out_name(call, index)} has shape {(<object>output.array).shape}, "
            f"but the result has shape {shape_tuple(shape, ndim)}"
        )


cdef int check_other(const Call* call, out, int index) except -1:
    if is_container(out):
        return HAS_CONTAINER
    if not cnp.PyArray_Check(out) or hasattr(out, "filled"):
        raise TypeError(
            f"{out_name(call, index)} must be a NumPy array without a mask, "
            f"not {type(out).__name__}"
        )
    return 0


cdef inline int accept(Call* call, Bound* output, int index, bint keepdims) except -1:
    cdef View* view = &output.view
    if not is_exact_array(output.array) and check_other(call, <object>output.array, index):
        return HAS_CONTAINER
    hold_array(output, output.array)
    if view.format != call.format and not (view.format == FLOAT32 and is_half(call.format)):
        raise TypeError(
            f"{out_name(call, index)} has dtype {(<object>output.array).dtype}, "
            f"but the result has dtype {<object>call.dtype}"
        )
    if not output.flags & cnp.NPY_ARRAY_WRITEABLE:
        raise ValueError(f"{out_name(call, index)} is read-only")
    if not output.flags & cnp.NPY_ARRAY_C_CONTIGUOUS and overlaps_itself(output):
        raise ValueError(f"{out_name(call, index)} overlaps itself: some items may share memory")
    if not (is_full(output.role) and has_shape(view, call.shape, call.ndim)):
        require_shape(call, output, index, keepdims)
    cdef Bound* earlier = call.outputs
    while earlier != output:
        if not earlier.is_new and overlap(earlier, output):
            raise ValueError("the arrays in out overlap: each result needs memory of its own")
        earlier += 1
    return 0


cdef PyObject* nth_out(Call* call, out, int index) except NULL:
    cdef int count = call.form.placeable_count
    if not isinstance(out, (tuple, list)) or len(out) != count:
        names = [each.name for each in (<object>call.form.described).outputs if each.placeable]
        raise TypeError(f"out must be a tuple of {count} arrays: ({', '.join(names)})")
    return own(call, out[index])


cdef inline bint is_true(PyObject* flag) except -1:
    return flag != <PyObject*>None and flag != <PyObject*>False and bool(<object>flag)


cdef int place_outputs(Call* call) except -1:
    cdef PyObject* out = option(call, OUT)
    cdef bint keepdims = is_true(option(call, KEEPDIMS))
    cdef int k, placed = 0, count = call.form.output_count
    cdef Bound* output
    if call.form.options[<int>RETURN_SIGN] != ABSENT and not is_true(option(call, RETURN_SIGN)):
        count -= 1
    call.output_count = 0
    for k in range(call.reduction != UNREDUCED, count):
        output = &call.outputs[call.output_count]
        output.role = &call.form.outputs[k]
        output.array = out if output.role.placeable else <PyObject*>None
        if output.array != <PyObject*>None and call.form.placeable_count > 1:
            output.array = nth_out(call, <object>out, placed)
        output.is_new = output.array == <PyObject*>None
        output.view.missing = missing_axes(call, output.role, keepdims)
        if output.is_new:
            allocate(call, output, keepdims)
        elif accept(call, output, placed, keepdims):
            return HAS_CONTAINER
        placed += output.role.placeable
        call.output_count += 1
    return 0


cdef inline object result_of(const Call* call, const Bound* output):
    if output.array == NULL:
        return new_scalar(output.view.data, <cnp.PyArray_Descr*>call.dtype, NULL)
    if output.is_new and output.view.ndim == 0:
        return new_scalar(output.view.data, PyArray_DESCR(<NumpyArray*>output.array), output.array)
    return <object>output.array


cdef object results(const Call* call, double total):
    """One result, or a tuple of several."""
    if call.reduction == UNREDUCED and call.output_count == 1:
        return result_of(call, call.outputs)
    return several_results(call, total)


cdef object several_results(const Call* call, double total):
    cdef float single
    cdef int k
    arrays = [result_of(call, &call.outputs[k]) for k in range(call.output_count)]
    if call.reduction == UNREDUCED:
        return tuple(arrays)
    if call.format == FLOAT64:
        loss = new_scalar(&total, <cnp.PyArray_Descr*>call.dtype, NULL)
    else:
        single = to_single(total)
        loss = new_scalar(&single, <cnp.PyArray_Descr*>float32, NULL)
    return (loss, *arrays) if arrays else loss
