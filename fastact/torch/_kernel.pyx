"""The way in from PyTorch's dispatcher."""

cimport cython
from cpython.object cimport PyObject_Call
from libc.stdint cimport uintptr_t
from libcpp.atomic cimport atomic

import ctypes
import functools
import operator

import torch

from .._threads.limits cimport set_torch_calling
from ._results cimport SameShape


cdef extern from "Python.h":
    void* PyInterpreterState_Get()


ctypedef void* (*GetEvaluator)(void* interpreter) noexcept


cdef void* python_function(str name) except NULL:
    return <void*><uintptr_t>ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value


# The frame evaluation API of PEP 523. It is outside the stable ABI, so it cannot be linked to.
cdef GetEvaluator evaluator = <GetEvaluator>python_function("_PyInterpreterState_GetEvalFrameFunc")
cdef void* default_evaluator = python_function("_PyEval_EvalFrameDefault")


@cython.final
cdef class Kernel:
    """Calls `compute`, and `otherwise` if that returns None. It counts the calls of the former."""

    cdef object compute, otherwise
    cdef atomic[long long] taken

    def __init__(self, compute, otherwise):
        self.compute, self.otherwise = compute, otherwise

    @property
    def calls(self):
        return self.taken.load()

    def __call__(self, *arguments, **options):
        cdef bint before = set_torch_calling(True)  # so fastact works on PyTorch's threads
        try:
            result = self.run(arguments, options)
        finally:
            set_torch_calling(before)
        if result is None:
            return PyObject_Call(self.otherwise, arguments, options)
        self.taken.fetch_add(1)
        return result

    cdef object run(self, tuple arguments, dict options):
        # At a graph break, torch.compile would trace fastact's functions, as they get arrays.
        # The shield against that is dear, so it is used only while frames are being intercepted.
        if evaluator(PyInterpreterState_Get()) != default_evaluator:
            return shielded()(self.compute, *arguments, **options)
        if type(self.compute) is SameShape:
            return (<SameShape>self.compute).call(arguments, options, None)
        return PyObject_Call(self.compute, arguments, options)


@functools.cache
def shielded():
    """Made on first use, because it imports the compiler, which takes seconds."""
    return torch.compiler.disable(operator.call)
