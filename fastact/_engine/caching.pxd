"""How arrays too large for the caches are read and written."""

from .._kernels.interface cimport OUT, X
from .plan cimport Axis, Plan, is_adjacent


cdef extern from *:
    """
    #include <stdlib.h>
    static long PREFETCH_BYTES = atol(getenv("PF")?:"2000000"), BYPASS_BYTES = atol(getenv("BP")?:"24000000"), AHEAD_BYTES=atol(getenv("AH")?:"2048");
    """
    long PREFETCH_BYTES, BYPASS_BYTES, AHEAD_BYTES


cdef inline bint is_far(const Plan* plan, Py_ssize_t items) noexcept:
    return items * plan.operands[X].itemsize >= PREFETCH_BYTES


cdef inline void choose_stores(Plan* plan, const Axis* fastest, Py_ssize_t items) noexcept:
    """An output far too large for the cache goes past it, unless its lines are read anyway."""
    cdef int slot
    if plan.operands[OUT].data == NULL or items * plan.operands[OUT].itemsize < BYPASS_BYTES:
        return
    for slot in range(OUT):
        if plan.operands[slot].data == plan.operands[OUT].data:
            return
    if is_adjacent(plan, fastest, OUT):
        plan.settings.bypass_cache = True
        plan.settings.plain = False
