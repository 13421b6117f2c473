"""Turns arguments into arrays, and settles the result's dtype."""

import numpy as np

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.string cimport memcpy

from .._engine.floats cimport FLUSH_RESULTS
from .._kernels.interface cimport (
    BFLOAT16, BOOLEAN, FLOAT16, FLOAT32, FLOAT64, UNSUPPORTED, Format, is_float, is_half,
)
from .call cimport HAS_CONTAINER, Bound, hold_array, hold_number, name_of, own
from .formats cimport (
    NumpyArray, PyArray_DESCR, format_of, is_exact_array, rounded, size_of_view,
)
from .forms cimport ADDENDS, DATA, MASK, Form, Role
from .numbers cimport is_float32, is_float64, is_plain_number, plain_number, to_single

cnp.import_array()

cdef object float16 = np.dtype(np.float16), float32 = np.dtype(np.float32)
cdef object float64 = np.dtype(np.float64)
cdef tuple PLAIN_TYPES = (np.ndarray, np.generic, int, float, list, tuple, type(None))


cdef bint is_container(value) except -1:
    if isinstance(value, PLAIN_TYPES):
        return False
    from .. import _containers  # only programs that have such arrays pay for the import
    return _containers.is_container(value)


cdef object as_array(value, str name):
    if cnp.PyArray_CheckScalar(value) and not cnp.PyArray_Check(value):
        array = cnp.PyArray_FROM_O(value)
    else:
        array = from_other(value, name)
    if format_of(<NumpyArray*><PyObject*>array) == UNSUPPORTED:
        if array.dtype == object and not isinstance(value, (np.ndarray, list, tuple)):
            raise TypeError(f"{name} is a {type(value).__name__}, not a dense array of numbers")
        raise TypeError(
            f"{name} has dtype {array.dtype}: fastact takes floats of up to 64 bits, "
            "integers and booleans"
        )
    return array


cdef object from_other(value, str name):
    if cnp.PyArray_Check(value) and hasattr(value, "filled"):
        raise TypeError(
            f"{name} is a masked array, whose mask would be lost: pass {name}.filled(...), or to "
            f"the softmax family {name}.data with where=~np.ma.getmaskarray({name})"
        )
    if getattr(value, "requires_grad", False) is True:
        raise TypeError(
            f"{name} is a tensor that requires a gradient: use fastact.torch, or {name}.detach()"
        )
    if getattr(value, "__dask_graph__", None) and value.__dask_graph__() is not None:
        raise TypeError(
            f"{name} is a lazy {type(value).__name__}, which would be loaded whole: "
            "pass a Dask array, or compute it first"
        )
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


cdef int read_other(Call* call, Bound* bound, value) except -1:
    if value is None:
        missing = (<object>bound.role.described).missing
        raise TypeError(missing or f"{name_of(bound)} must be an array, not None")
    if is_container(value):
        return HAS_CONTAINER
    hold_array(bound, own(call, as_array(value, name_of(bound))))
    bound.sets_dtype = not isinstance(value, (float, list, tuple)) or hasattr(value, "dtype")
    return 0


cdef int refuse_format(const Bound* bound) except -1:
    name = name_of(bound)
    array = as_array(<object>bound.array, name)
    if bound.role.holds == ADDENDS:
        raise TypeError(
            f"{name} is boolean, and would be added as 0 and 1: a mask goes in the softmax "
            "family's where=, in which True keeps an entry"
        )
    raise TypeError(f"{name} has dtype {array.dtype}: {MASK_ADVICE.format(name)}")


MASK_ADVICE = (
    "a mask holds booleans, or integers that are all 0 or 1. To keep the entries where it is "
    "not 0, pass {}.astype(bool); to add it to the scores, pass it as bias="
)


cdef inline int read_operand(Call* call, Bound* bound, PyObject* value) except -1:
    cdef const Role* role = bound.role
    if is_exact_array(value):
        hold_array(bound, value)
        bound.sets_dtype = True
    elif role.holds != MASK and role.otherwise == NULL and is_plain_number(value):
        hold_number(bound, FLOAT32 if is_float32(value) else FLOAT64)
        bound.number = plain_number(value)
        bound.sets_dtype = is_float32(value) or is_float64(value)
    elif read_other(call, bound, <object>value):
        return HAS_CONTAINER
    cdef Format format = bound.view.format
    if format == UNSUPPORTED or role.holds == ADDENDS and format == BOOLEAN or (
        role.holds == MASK and is_float(format) and size_of_view(&bound.view)
    ):
        refuse_format(bound)
    bound.sets_dtype &= role.holds == DATA and is_float(format)
    return 0


cdef inline void promote(Call* call, const Bound* bound) noexcept:
    cdef Format own_format = bound.view.format
    if call.format == UNSUPPORTED or own_format < call.format and not is_half(own_format):
        call.format = own_format
        if own_format == BFLOAT16:
            call.dtype = <PyObject*>PyArray_DESCR(<NumpyArray*>bound.array)
    elif own_format != call.format and is_half(call.format):
        call.format = FLOAT32  # neither 16-bit format holds the other


cdef inline void store_number(const Call* call, Bound* bound) noexcept:
    """In the kernel's precision. Data is rounded like the data that it follows."""
    cdef float single
    hold_number(bound, FLOAT64 if call.format == FLOAT64 else FLOAT32)
    if call.format != FLOAT64:
        if is_half(call.format) and bound.role.holds == DATA:
            bound.number = rounded(bound.number, call.format)
        single = to_single(bound.number)
        memcpy(&bound.number, &single, 4)


cdef int round_list(Call* call, Bound* bound) except -1:
    """Staging would round its float64 twice, by way of float32."""
    with np.errstate(all="ignore"):
        hold_array(bound, own(call, (<object>bound.array).astype(float16)))


cdef int read_operands(Call* call) except -1:
    cdef const Form* form = call.form
    cdef const Role* role
    cdef PyObject* value
    cdef Bound* bound
    cdef int k
    call.operand_count, call.format = 0, UNSUPPORTED
    for k in range(form.operand_count):
        role = &form.operands[k]
        value = call.arguments[role.argument]
        if value == <PyObject*>None and role.optional:
            continue
        bound = &call.operands[call.operand_count]
        bound.role = role
        if read_operand(call, bound, value):
            return HAS_CONTAINER
        if bound.array == NULL and bound.number == role.neutral:
            continue
        if k == form.lead:
            call.lead = bound
        if bound.sets_dtype:
            promote(call, bound)
        if role.holds == ADDENDS:  # a sum can lift a subnormal into the normal numbers
            call.flush = min(call.flush, FLUSH_RESULTS)
        call.operand_count += 1

    call.kernel = &form.single
    if call.format == UNSUPPORTED or call.format == FLOAT64:
        call.format, call.dtype = FLOAT64, <PyObject*>float64
        call.kernel = &form.double_
    elif call.format != BFLOAT16:
        call.dtype = <PyObject*>float32 if call.format == FLOAT32 else <PyObject*>float16
    elif not cnp.PyArray_ISNBO((<cnp.dtype>call.dtype).byteorder):
        call.dtype = own(call, (<object>call.dtype).newbyteorder("="))
    call.lead_format = call.lead.view.format if call.lead.sets_dtype else call.format
    for k in range(call.operand_count):
        bound = &call.operands[k]
        if bound.array == NULL:
            store_number(call, bound)
        elif call.format == FLOAT16 and bound.role.holds == DATA and bound.view.format == FLOAT64:
            round_list(call, bound)
    return 0
