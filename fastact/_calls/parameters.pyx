"""Checks the arguments that are not arrays."""

from cpython.long cimport PyLong_AsUnsignedLongLong
from cpython.number cimport PyIndex_Check, PyNumber_Index
cimport numpy as cnp
from cpython.object cimport PyObject

from .._engine.floats cimport FLUSH_RESULTS
from .._kernels.interface cimport FLOAT64, Format, Number
from .call cimport MEAN, SUM, UNREDUCED, option
from .formats cimport rounded
from .forms cimport ABSENT, REDUCTION, SEED, Form, Parameter, contains
from .numbers cimport allow_for_factor, is_plain_number, plain_number, to_single
from .operands cimport as_array

cnp.import_array()


cdef double other_number(value, str name) except? -1:
    array = as_array(value, name)
    if array.ndim:
        raise ValueError(f"{name} must be one number, but has shape {array.shape}")
    return float(array)


cdef int refuse_value(const Call* call, described, value) except -1:
    """For a Parameter or an Operand."""
    domain = described.domain
    raise ValueError(
        f"{described.name} must be {domain.words} as a float{8 * call.kernel.itemsize}, "
        f"not {value}{'; ' if domain.advice else ''}{domain.advice}"
    )


cdef int refuse_order(described, value) except -1:
    raise ValueError(f"{described.at_least} is above {described.name}, {value}")


cdef inline int read_parameter(Call* call, const Parameter* parameter) except -1:
    cdef PyObject* given = call.arguments[parameter.argument]
    cdef Format stored = call.lead_format
    cdef double value
    if is_plain_number(given):
        value = plain_number(given)
    else:
        value = other_number(<object>given, (<object>parameter.described).name)
    if parameter.rounded and stored != FLOAT64:
        value = rounded(value, stored)
    if call.format != FLOAT64 and not parameter.exact:
        value = to_single(value)
    if not contains(&parameter.domain, value):
        refuse_value(call, <object>parameter.described, <object>given)
    if parameter.at_least != ABSENT and value < call.settings.parameters[parameter.at_least].value:
        refuse_order(<object>parameter.described, <object>given)
    call.settings.parameters[parameter.place].value = value
    if value != 0:
        allow_for_factor(call, value)
    else:  # a subnormal input lies above a threshold of 0
        call.flush = min(call.flush, FLUSH_RESULTS)


cdef int read_reduction(Call* call, reduction) except -1:
    if not isinstance(reduction, str) or reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    call.reduction = MEAN if reduction == "mean" else SUM if reduction == "sum" else UNREDUCED


cdef int read_seed(Number* number, seed) except -1:
    if isinstance(seed, bool) or not PyIndex_Check(seed):
        raise TypeError(f"seed must be an integer, not {type(seed).__name__}")
    try:
        number.seed = PyLong_AsUnsignedLongLong(PyNumber_Index(seed))
    except OverflowError:
        raise ValueError(f"seed must be from 0 to 2**64 - 1, not {seed}") from None


cdef int read_parameters(Call* call) except -1:
    cdef const Form* form = call.form
    cdef int k
    for k in range(form.parameter_count):
        read_parameter(call, &form.parameters[k])
    if form.options[<int>REDUCTION] != ABSENT:
        read_reduction(call, <object>option(call, REDUCTION))
    if form.options[<int>SEED] != ABSENT:
        read_seed(
            &call.settings.parameters[form.option_places[<int>SEED]], <object>option(call, SEED)
        )
