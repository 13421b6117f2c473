"""Calls of a gated unit."""

cimport numpy as cnp

from .._engine.builds cimport Kernels, find_kernels
from .._engine.floats cimport FLUSH_RESULTS
from .._engine.plan cimport Plan, attach, attach_output, start_plan
from .._engine.tiles cimport walk_tiles
from .._kernels.interface cimport BACKWARD, FORWARD, GRAD, OUT, SECOND_OUT, VALUE, X
from .operands cimport as_array, in_dtype, kernel_for, promote, require_shape, result_dtype
from .outputs cimport output, overlap, returned, safe_from
from .shortcuts cimport with_shortcut

cnp.import_array()

GATED_UNITS = {}


cdef class GatedUnit:
    """f(gate) * value for the named activation f. Making one enters it in GATED_UNITS."""

    cdef readonly str name, activation
    cdef readonly object forward
    cdef Kernels kernels

    def __init__(self, str name, str activation, *, double cost):
        self.name = name
        self.activation = activation
        self.kernels = find_kernels(name, cost)
        self.forward = with_shortcut(
            self.general_forward, &self.kernels, FORWARD, FLUSH_RESULTS, (X, VALUE, OUT)
        )
        GATED_UNITS[name] = self

    def general_forward(self, gate, value, out):
        cdef cnp.ndarray gates = as_array(gate, "gate"), values = as_array(value, "value")
        require_shape(values, "value", gates, "gate")
        cdef cnp.dtype dtype = result_dtype(promote(promote(None, gate, gates), value, values))
        cdef cnp.ndarray result = output(out, "out", gates, dtype)
        gates = safe_from(result, in_dtype(gate, gates, dtype))
        values = safe_from(result, in_dtype(value, values, dtype))
        cdef Plan plan
        self.start(&plan, gates, values, result, dtype)
        attach_output(&plan, result, out)
        walk_tiles(&plan, False)
        return returned(out, result)

    def backward(self, grad, gate, value, out):
        cdef cnp.ndarray grads = as_array(grad, "grad")
        cdef cnp.ndarray gates = as_array(gate, "gate"), values = as_array(value, "value")
        require_shape(values, "value", gates, "gate")
        require_shape(grads, "grad", gates, "gate")
        cdef cnp.dtype dtype = result_dtype(
            promote(promote(promote(None, grad, grads), gate, gates), value, values)
        )
        if out is not None and not (isinstance(out, (tuple, list)) and len(out) == 2):
            raise TypeError("out must be a pair of arrays: (grad_gate, grad_value)")
        gate_out, value_out = (None, None) if out is None else out
        cdef cnp.ndarray first = output(gate_out, "out[0]", grads, dtype)
        cdef cnp.ndarray second = output(value_out, "out[1]", grads, dtype)
        if overlap(first, second):
            raise ValueError("out[0] and out[1] overlap: each gradient needs memory of its own")
        grads = safe_from(first, safe_from(second, in_dtype(grad, grads, dtype)))
        gates = safe_from(first, safe_from(second, in_dtype(gate, gates, dtype)))
        values = safe_from(first, safe_from(second, in_dtype(value, values, dtype)))
        cdef Plan plan
        self.start(&plan, gates, values, first, dtype)
        plan.settings.mode = BACKWARD
        attach(&plan, GRAD, grads)
        attach_output(&plan, first, gate_out)
        attach(&plan, SECOND_OUT, second)
        walk_tiles(&plan, False)
        return returned(gate_out, first), returned(value_out, second)

    cdef int start(
        self, Plan* plan, cnp.ndarray gates, cnp.ndarray values, cnp.ndarray result, cnp.dtype dtype
    ) except -1:
        start_plan(plan, kernel_for(&self.kernels, dtype), result)
        plan.flush = FLUSH_RESULTS
        attach(plan, X, gates)
        attach(plan, VALUE, values)
