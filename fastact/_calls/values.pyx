"""Checks the values of masks and of operands with a domain, before an input can be lost."""

import numpy as np

from libc.float cimport DBL_MAX, FLT_MAX
from libc.string cimport memcpy

from .._engine.builds cimport Kernel, find_kernel
from .._engine.floats cimport FLUSH_NOTHING
from .._engine.items cimport walk_items
from .._engine.plan cimport MAX_AXES, View, add_array, real_format, start_plan
from .._kernels.interface cimport BOOLEAN, FLOAT32, Settings, is_half
from .call cimport name_of
from .forms cimport FULL, MASK, Domain, contains
from .numbers cimport allow_for_factor
from .parameters cimport refuse_value

from .operands import MASK_ADVICE

cdef Kernel single = find_kernel("check_domain", 32), double_ = find_kernel("check_domain", 64)


cdef void set_domain(Settings* settings, const Call* call, Domain domain) noexcept:
    """As two bounds in the kernel's precision. Only the lower can be a 0 that the domain lacks."""
    cdef bint narrow = call.kernel.itemsize == 4
    cdef double largest = FLT_MAX if narrow else DBL_MAX, smallest = 2e-45 if narrow else 5e-324
    settings.low = max(domain.low if domain.has_zero else smallest, -largest)
    settings.high = min(domain.high, largest)


cdef bint all_within(const Call* call, Plan* plan, const Bound* operand, Domain domain) except -1:
    cdef View view = operand.view
    cdef Py_ssize_t distinct[MAX_AXES]
    cdef int k
    for k in range(view.ndim):
        distinct[k] = view.shape[k] if view.strides[k] else min(view.shape[k], 1)
    view.missing = 0
    start_plan(plan, &single if call.kernel.itemsize == 4 else &double_, view.ndim, distinct, 0)
    plan.flush, plan.sums = FLUSH_NOTHING, True
    set_domain(&plan.settings, call, domain)
    cdef bint as_is = is_half(view.format) and call.kernel.itemsize == 4
    add_array(plan, &view, 0, view.format if as_is else real_format(plan), 0)
    return not walk_items(plan).out_of_domain


cdef int refuse_items(const Call* call, const Bound* operand) except -1:
    cdef Settings bounds
    set_domain(&bounds, call, operand.role.domain)
    real = np.float32 if call.kernel.itemsize == 4 else np.float64
    flags = ["buffered", "external_loop"]
    with np.errstate(all="ignore"):
        for items in np.nditer(<object>operand.array, flags, op_dtypes=[real], casting="unsafe"):
            for stray in items[~((items >= real(bounds.low)) & (items <= real(bounds.high)))]:
                refuse_value(call, <object>operand.role.described, str(stray))
    raise ValueError(f"{name_of(operand)} was changed during the call")


cdef int refuse_stray(const Call* call) except -1:
    """For when the kernel has met a value outside the domain."""
    cdef int k
    for k in range(call.operand_count):
        if call.operands[k].role.has_domain and call.operands[k].role.shape == FULL:
            refuse_items(call, &call.operands[k])


cdef int check_factors(Call* call, Plan* plan, const Bound* operand) except -1:
    cdef const Domain* domain = &operand.role.domain
    cdef double value
    cdef float narrow
    if operand.array == NULL:
        value = operand.number
        if operand.view.format == FLOAT32:
            memcpy(&narrow, operand.view.data, 4)
            value = narrow
        if not contains(domain, value):
            refuse_value(
                call, <object>operand.role.described, <object>call.arguments[operand.role.argument]
            )
        allow_for_factor(call, value)
    elif not all_within(call, plan, operand, Domain(1.0 / 255, min(domain.high, 255), True)):
        if not all_within(call, plan, operand, domain[0]):
            refuse_items(call, operand)
        allow_for_factor(call, 0)


cdef int check_values(Call* call, Plan* plan) except -1:
    cdef const Bound* operand
    cdef int k
    for k in range(call.operand_count):
        operand = &call.operands[k]
        if operand.role.holds == MASK and operand.view.format != BOOLEAN:
            if not all_within(call, plan, operand, Domain(0, 1, True)):
                name = name_of(operand)
                raise ValueError(f"{name} holds other integers: {MASK_ADVICE.format(name)}")
        elif operand.role.has_domain and operand.role.shape != FULL:
            check_factors(call, plan, operand)
        elif operand.role.has_domain:
            # The kernel checks it on the way, but by then it may have overwritten an input.
            set_domain(&call.settings, call, operand.role.domain)
            if call.overwrites_input and not all_within(call, plan, operand, operand.role.domain):
                refuse_items(call, operand)
