from .._engine.builds cimport Kernels
from .._engine.floats cimport Flush
from .._kernels.interface cimport Mode


# What a positional argument must be for the shortcut. Roles from 0 up are the operands' slots.
cdef enum:
    ABSENT = -1  # None
    EITHER = -2  # x, or None if the next argument is y
    OR_ELSE = -3  # y, or None
    PARAMETER = -4  # a float of ordinary size, above 0
    WHOLE_BOUND = -5  # a small whole float but 0, which every dtype holds; the lower comes first
    LAST_AXIS = -6


cdef object with_shortcut(
    general, const Kernels* kernels, Mode mode, Flush flush, tuple roles, bint keeps=*
)
