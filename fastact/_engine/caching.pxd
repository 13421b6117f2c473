"""How arrays too large for the caches are read and written."""

from .plan cimport Axis, Plan, is_adjacent


cdef enum:
    # Below this, the next reader of the output gains more from the cache than a bypass saves.
    BYPASS_BYTES = 24 << 20
    STREAM_AHEAD_BYTES = 4096
    PREFETCH_ROWS_BYTES = 1 << 19


cdef inline void choose_stores(Plan* plan, const Axis* fastest, Py_ssize_t items) noexcept nogil:
    """A huge output goes past the cache, unless its lines get there anyway.

    They do if it is also an input, or new: the system has then just filled them with zeros.
    """
    cdef int place
    if plan.out < 0 or plan.out_is_new or plan.out_is_lead or plan.out_is_other_input:
        return
    if items * plan.arrays[plan.out].itemsize >= BYPASS_BYTES:
        if is_adjacent(plan, fastest, plan.out):
            plan.settings.bypass_cache = plan.settings.prefetch = True
            for place in range(plan.count):
                plan.ahead[place] = STREAM_AHEAD_BYTES


cdef inline void prefetch_panels(
    Plan* plan, const Axis* rows, Py_ssize_t panel_rows, Py_ssize_t items
) noexcept nogil:
    """Passes over rows take turns at reading and computing, so each panel fetches the next."""
    cdef int place
    if items >= PREFETCH_ROWS_BYTES // plan.arrays[plan.lead].itemsize:
        plan.settings.prefetch = True
        for place in range(plan.count):
            # The output's is this panel's, for its last pass.
            plan.ahead[place] = 0 if place == plan.out else panel_rows * rows.strides[place]
