"""Calls of an elementwise activation."""

cimport numpy as cnp

from .._engine.builds cimport Kernels, find_kernels
from .._engine.floats cimport FLUSH_ALL, FLUSH_RESULTS
from .._engine.formats cimport format_of, is_float
from .._engine.plan cimport Plan, attach, attach_output, set_parameter, start_plan
from .._engine.tiles cimport walk_tiles
from .._kernels.interface cimport BACKWARD, BACKWARD_FROM_Y, BIAS, FORWARD, GRAD, OUT, X
from .operands cimport (
    as_array, as_vector, in_dtype, kernel_for, promote, require_shape, result_dtype,
)
from .outputs cimport output, returned, safe_from
from .parameters cimport BOUND, Domain, as_number, as_parameter, describe, rounded, within
from .shortcuts cimport ABSENT, EITHER, OR_ELSE, PARAMETER, WHOLE_BOUND, with_shortcut

from .containers import is_container, map_container

cnp.import_array()

ACTIVATIONS = {}


cdef class Activation:
    """One activation's kernels and rules. Making one enters it in ACTIVATIONS.

    Its `parameters` are none, one with its domain, or two bounds. `from_y` says whether the output
    determines the derivative: True, False, or the domain of the first parameter in which it does.
    """

    cdef readonly str name
    cdef readonly tuple parameters
    cdef readonly object from_y, forward, backward
    cdef Domain domain
    cdef Kernels kernels

    def __init__(self, str name, *, double cost, from_y, **parameters):
        self.name = name
        self.kernels = find_kernels(name, cost)
        self.from_y = from_y
        self.parameters = tuple(parameters)
        if parameters:
            self.domain = parameters[self.parameters[0]]
        numbers = [WHOLE_BOUND if self.domain == BOUND else PARAMETER] * len(parameters)
        self.forward = with_shortcut(
            self.general_forward, &self.kernels, FORWARD, FLUSH_ALL, (X, ABSENT, OUT, *numbers)
        )
        roles = (GRAD, EITHER, ABSENT if from_y is False else OR_ELSE, ABSENT, OUT, *numbers)
        self.backward = with_shortcut(
            self.general_backward, &self.kernels, BACKWARD, FLUSH_ALL, roles
        )
        ACTIVATIONS[name] = self

    @property
    def passes(self):
        """Held under names of their own, they save each call an attribute lookup."""
        return self.forward, self.backward

    def __reduce__(self):
        return named, (self.name,)

    def general_forward(self, x, bias, out, first=None, second=None):
        if not cnp.PyArray_CheckExact(x) and is_container(x):
            options = {"out": out, "first": first, "second": second}
            return map_container(self.general_forward, x, {"bias": bias}, options)
        cdef cnp.ndarray points = as_array(x, "x")
        cdef cnp.dtype dtype = result_dtype(promote(None, x, points))
        cdef Plan plan
        self.start(&plan, points, dtype, first, second)
        return run(&plan, points, None, bias, out, dtype)

    def general_backward(self, grad, x, y, bias, out, first=None, second=None):
        if (x is None) == (y is None):
            raise TypeError(
                f"{self.name}_backward takes exactly one of x= (the forward input) "
                "and y= (the forward output)"
            )
        point, point_name = (x, "x") if y is None else (y, "y")
        cdef cnp.ndarray grads = as_array(grad, "grad"), points = as_array(point, point_name)
        require_shape(grads, "grad", points, point_name)
        cdef cnp.dtype dtype = result_dtype(promote(promote(None, grad, grads), point, points))
        points = in_dtype(point, points, dtype)
        cdef Plan plan
        self.start(&plan, points, dtype, first, second)
        plan.settings.mode = BACKWARD if y is None else BACKWARD_FROM_Y
        if y is not None:
            self.require_from_y(plan.settings.first, bias)
        return run(&plan, points, in_dtype(grad, grads, dtype), bias, out, dtype)

    cdef int require_from_y(self, double first, bias) except -1:
        if bias is not None:
            raise ValueError("bias goes with x=; y is the output, which already includes it")
        if self.from_y is False:
            raise ValueError(f"{self.name}'s output y does not determine its derivative: pass x=")
        if self.from_y is not True and not within(first, self.from_y):
            raise ValueError(
                f"{self.name}'s output y determines its derivative only if {self.parameters[0]} "
                f"is {describe(self.from_y)}: pass x="
            )

    cdef int start(self, Plan* plan, cnp.ndarray points, cnp.dtype dtype, first, second) except -1:
        start_plan(plan, kernel_for(&self.kernels, dtype), points)
        if not self.parameters:
            return 0
        if self.domain == BOUND:
            return self.set_bounds(plan, points, first, second)
        set_parameter(plan, as_parameter(plan, first, self.parameters[0], self.domain))

    cdef int set_bounds(self, Plan* plan, cnp.ndarray points, low, high) except -1:
        """Rounded to the input's dtype, a bound equals the outputs that were clamped to it."""
        low_name, high_name = self.parameters
        if is_float(format_of(points)) and cnp.PyArray_ITEMSIZE(points) < plan.kernel.itemsize:
            low = rounded(as_number(low, low_name), points)
            high = rounded(as_number(high, high_name), points)
        plan.settings.first = as_parameter(plan, low, low_name, BOUND)
        plan.settings.second = as_parameter(plan, high, high_name, BOUND)
        if plan.settings.first > plan.settings.second:
            raise ValueError(f"{low_name} {low} is above {high_name} {high}")


def named(str name):
    return ACTIVATIONS[name]


cdef object run(
    Plan* plan, cnp.ndarray points, cnp.ndarray grads, bias, out, cnp.dtype dtype
):
    cdef cnp.ndarray biases = as_vector(bias, "bias", points, plan.ndim - 1)
    cdef cnp.ndarray result = output(out, "out", points if grads is None else grads, dtype)
    if out is not None:
        points = safe_from(result, points)
        grads = safe_from(result, grads)
        biases = safe_from(result, biases)
    if biases is not None:
        plan.flush = min(plan.flush, FLUSH_RESULTS)
    attach(plan, X, points)
    attach(plan, GRAD, grads)
    attach(plan, BIAS, biases)
    attach_output(plan, result, out)
    walk_tiles(plan, False)
    return returned(out, result)
