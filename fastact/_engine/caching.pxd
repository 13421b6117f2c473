"""How arrays too large for the caches are read and written."""

from .plan cimport Axis, Plan, is_adjacent


cdef enum:
    # Below this, the next reader of the output gains more from the cache than a bypass saves.
    BYPASS_BYTES = 24 << 20
    STREAM_AHEAD_BYTES = 4096
    PREFETCH_ROWS_BYTES = 1 << 19
    PREFETCH_PIPELINE_BYTES = 1 << 22  # it reads on steadily, which the CPU foresees in its caches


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
    Plan* plan, const Axis* rows, Py_ssize_t panel_rows, Py_ssize_t items, bint pipelined
) noexcept nogil:
    """Passes over rows take turns at reading and computing, so each panel fetches the next."""
    cdef int place
    cdef Py_ssize_t least = PREFETCH_PIPELINE_BYTES if pipelined else PREFETCH_ROWS_BYTES
    if pipelined:
        panel_rows = 2  # past the row that is being searched
    if items >= least // plan.arrays[plan.lead].itemsize:
        plan.settings.prefetch = True
        for place in range(plan.count):
            # The output's is this panel's, for its last pass.
            plan.ahead[place] = 0 if place == plan.out else panel_rows * rows.strides[place]
