"""A description in C, which a call can read in nanoseconds. The names are `_description`'s."""

from cpython.object cimport PyObject

from .._engine.builds cimport Kernel
from .._engine.floats cimport Flush


cdef enum Shape:
    FULL
    BROADCAST
    PER_ROW
    ROW_BROADCAST
    PER_COLUMN


cdef enum Holds:
    DATA
    NUMBERS
    ADDENDS
    MASK
    INDICES


cdef enum AxisKind:
    ROWS
    CLASSES
    CHANNELS


cdef enum Option:
    OUT
    KEEPDIMS
    RETURN_SIGN
    REDUCTION
    IGNORE_INDEX
    SEED
    OFFSETS
    GROUPS
    OPTIONS  # how many there are


cdef enum:
    ABSENT = -1  # for the place of an argument
    MAX_OPERANDS = 8
    MAX_OUTPUTS = 3


cdef struct Domain:
    double low, high
    bint has_zero


# An Operand or an Output.
cdef struct Role:
    PyObject* described
    int argument
    Shape shape
    int blocks, stream
    # Of an operand:
    Holds holds
    bint optional, scalar, has_domain
    Domain domain
    double neutral  # NaN if it has none
    double padding
    const Role* otherwise
    # Of an output:
    bint placeable, wide


cdef struct Parameter:
    PyObject* described
    int argument
    int place  # among the kernel's parameters
    Domain domain
    bint rounded
    int at_least  # the place of another
    bint exact


cdef struct Form:
    PyObject* described
    Kernel single, double_
    int arity
    Role operands[MAX_OPERANDS]
    Role alternatives[MAX_OPERANDS]
    Role outputs[MAX_OUTPUTS]
    Parameter parameters[4]
    int operand_count, output_count, placeable_count, parameter_count
    int kernel_parameters  # the parameters, and the options that the kernel gets
    int lead  # among the operands
    int axis  # the argument's place
    AxisKind axis_kind
    int options[<int>OPTIONS]  # the arguments' places
    int option_places[<int>OPTIONS]  # among the kernel's parameters, for those that it gets
    unsigned refused  # a bit for each such argument
    bint has_checks  # of a mask, or of an operand's domain
    bint by_rows, indexed, scratch, pipelined
    Flush flush
    int variant_argument
    const Form* variant


cdef inline bint is_full(const Role* role) noexcept:
    """Whether it has exactly the lead's shape."""
    return role.shape == FULL and role.blocks == 1


cdef inline bint contains(const Domain* domain, double value) noexcept:
    return domain.low <= value <= domain.high and (domain.has_zero or value != 0)


cdef class Compiled:
    cdef Form form
    cdef object description
    cdef Compiled variant
