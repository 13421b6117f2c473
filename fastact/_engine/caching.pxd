"""How arrays too large for the caches are read and written."""

from .._kernels.interface cimport MIXED, OPERANDS, OUT, X
from .plan cimport Axis, Plan, is_adjacent


cdef enum:
    # Below this, the next reader of the output gains more from the cache than a bypass saves.
    BYPASS_BYTES = 24 << 20
    STREAM_AHEAD_BYTES = 4096
    PREFETCH_ROWS_BYTES = 1 << 19


cdef inline void choose_stores(Plan* plan, const Axis* fastest, Py_ssize_t items) noexcept:
    """A huge output goes past the cache, unless its lines get there anyway.

    They do if it is also an input, or new: the system has then just filled them with zeros.
    """
    cdef int slot
    if not plan.reuses_out or items * plan.operands[OUT].itemsize < BYPASS_BYTES:
        return
    for slot in range(OUT):
        if plan.operands[slot].data == plan.operands[OUT].data:
            return
    if is_adjacent(plan, fastest, OUT):
        plan.settings.bypass_cache = plan.settings.prefetch = True
        plan.settings.format = MIXED
        for slot in range(OPERANDS):
            plan.ahead[slot] = STREAM_AHEAD_BYTES


cdef inline void prefetch_panels(
    Plan* plan, const Axis* rows, Py_ssize_t panel_rows, Py_ssize_t items
) noexcept:
    """Passes over rows take turns at reading and computing, so each panel fetches the next."""
    cdef int slot
    if items * plan.operands[X].itemsize >= PREFETCH_ROWS_BYTES:
        plan.settings.prefetch = True
        for slot in range(OPERANDS):
            plan.ahead[slot] = panel_rows * rows.strides[slot]
        plan.ahead[OUT] = 0  # this panel's, for its last pass
