"""Finds the tensor for an operator's result: the caller's `out`, or a new one like PyTorch's."""

cimport cython
from cpython.object cimport PyObject_Call, PyObject_TypeCheck, PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_GetItem, PyTuple_New, PyTuple_SetItem, PyTuple_Size
from libc.stdint cimport int64_t

import torch

from ._strides cimport (
    c_order, dense_strides, is_plain_output, pointwise_strides, preserved_strides, same_strides,
)
from ._tensors cimport MAX_AXES, DLTensor, are_alike, describe, is_served, view

cdef object Tensor = torch.Tensor, empty_like = torch.empty_like

cdef enum:
    MAX_INPUTS = 2


cdef bint fits(out, const DLTensor* wanted, const DLTensor* inputs, int count) except -1:
    cdef DLTensor memory
    if out is None or not out.is_cpu:
        return False
    describe(out, &memory)
    return (
        is_served(&memory) and are_alike(&memory, wanted)
        and is_plain_output(&memory, inputs, count)
    )


cdef void lay_out(Layout layout, const DLTensor* inputs, int count, int64_t* strides) noexcept:
    cdef int order[MAX_AXES]
    if layout == POINTWISE:
        pointwise_strides(inputs, count, strides)
    elif layout == PRESERVED:
        preserved_strides(inputs, 1, strides)
    else:
        c_order(inputs.ndim, order)
        dense_strides(inputs, order, strides)


cdef object allocate(tensor, const DLTensor* wanted, const int64_t* strides):
    return tensor.new_empty_strided(
        [wanted.shape[axis] for axis in range(wanted.ndim)],
        [strides[axis] for axis in range(wanted.ndim)],
    )


def result_of_shape(shape, x, out, Layout layout):
    """`out` if it can take a result of this shape from `x` as it is, or else a new tensor."""
    cdef DLTensor source, wanted
    cdef int64_t lengths[MAX_AXES]
    cdef int64_t strides[MAX_AXES]
    describe(x, &source)
    wanted = source
    wanted.ndim, wanted.shape = len(shape), lengths
    for axis, length in enumerate(shape):
        lengths[axis] = length
    if fits(out, &wanted, &source, 1):
        return out
    lay_out(layout, &wanted, 1, strides)
    return allocate(x, &wanted, strides)


@cython.final
cdef class SameShape:
    """Makes an operator on tensors of `function(out, *arguments)` on arrays of one shape and dtype.

    A call returns `out` if that can take the result as it is, or else a new tensor. It returns None
    if the tensors are not for fastact, or if the function does.
    """

    def __init__(self, function, Layout layout=POINTWISE):
        self.function, self.layout = function, layout

    def __call__(self, *arguments, out=None, **options):
        return self.call(arguments, options, out)

    cdef object call(self, tuple arguments, dict options, out):
        cdef DLTensor inputs[MAX_INPUTS]
        cdef DLTensor memory
        cdef int64_t strides[MAX_AXES]
        cdef Py_ssize_t k, length = PyTuple_Size(arguments)
        cdef int count = 0
        passed = PyTuple_New(1 + length)
        for k in range(length):
            argument = <object>PyTuple_GetItem(arguments, k)
            if PyObject_TypeCheck(argument, <PyTypeObject*>Tensor):
                describe(argument, &inputs[count])
                if not (is_served(&inputs[count]) and are_alike(&inputs[count], inputs)):
                    return None
                argument = view(argument, &inputs[count])
                count += 1
            put(passed, 1 + k, argument)

        if not fits(out, inputs, inputs, count):
            first = <object>PyTuple_GetItem(arguments, 0)
            lay_out(self.layout, inputs, count, strides)
            if same_strides(inputs, strides):
                out = empty_like(first)  # the quickest way to allocate
            else:
                out = allocate(first, inputs, strides)
        describe(out, &memory)
        put(passed, 0, view(out, &memory))
        return None if PyObject_Call(self.function, passed, options) is None else out


cdef inline int put(new_tuple, Py_ssize_t index, item) except -1:
    Py_INCREF(item)
    return PyTuple_SetItem(new_tuple, index, item)
