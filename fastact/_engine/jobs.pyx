"""Runs a job: picks its threads, releases the GIL, and adds up the outcomes in a fixed order."""

from libc.stdlib cimport free, malloc

from .._threads.team cimport finish_call, share_out, start_call, team_size
from .floats cimport FLUSH_NOTHING, FloatState, enter_kernels, finish_stores, leave_kernels
from .staging cimport lay_out_stages, stages_bytes


cdef enum:
    BATCH_WORK = 1_500  # nanoseconds
    MAX_BATCHES = 32
    STACK_BYTES = 6_000  # spares small calls an allocation


cdef inline Py_ssize_t ranges_of(const Job* job) noexcept nogil:
    return min(job.pieces, <Py_ssize_t>RANGES) if job.plan.sums else job.pieces


cdef void visit_ranges(void* context, int worker, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Stage* stage = job.stages + worker if job.stages != NULL else NULL
    cdef Py_ssize_t index, piece, ranges = ranges_of(job)
    cdef Tally tally
    for index in range(first, last):
        if not job.plan.sums:
            job.visit(job, stage, index)
            continue
        tally = Tally(Outcome(0, False), 0)
        for piece in range(job.pieces * index // ranges, job.pieces * (index + 1) // ranges):
            count_in(&tally, job.visit(job, stage, piece))
        job.outcomes[index] = result_of(&tally)


cdef int start_job(Job* job, Plan* plan, Py_ssize_t items) except -1:
    """Settles the team's size, so that the walk can cut its pieces to suit."""
    cdef int64_t work = work_of(plan, items)
    job.plan = plan
    job.sharers = 1
    job.small = work < SMALL_CALL
    job.team = Team(1 if job.small else team_size(work), 1, plan.flush, 0, 0)
    if job.team.size > 1:
        job.team.batches = max(1, min(work // job.team.size // BATCH_WORK, <int64_t>MAX_BATCHES))


cdef Outcome run_job(Job* job) except *:
    cdef Py_ssize_t index, ranges = ranges_of(job)
    cdef Outcome outcomes[RANGES]
    cdef Team alone = Team(1, 1, job.team.flush, 0, 0)
    job.team.size = max(1, min(job.team.size, max(ranges, job.sharers)))
    job.outcomes = outcomes
    job.stages = NULL
    cdef char stack[STACK_BYTES]
    cdef char* heap = NULL
    cdef size_t needed
    if job.staged_items:
        needed = stages_bytes(job.plan, job.staged_items, job.team.size)
        if needed > STACK_BYTES:
            heap = <char*>malloc(needed)
            if heap == NULL:
                raise MemoryError("fastact could not allocate its staging buffers")
        job.stages = lay_out_stages(heap or stack, job.plan, job.staged_items, job.team.size)
    if job.small:
        share_out(&alone, visit_ranges, job, ranges)
    else:
        start_call()
        with nogil:
            share_out(&job.team if job.sharers == 1 else &alone, visit_ranges, job, ranges)
            finish_stores()
        finish_call(&job.team)
    free(heap)

    cdef Tally tally = Tally(Outcome(0, False), 0)
    if not job.plan.sums:
        return tally.outcome
    cdef FloatState caller = enter_kernels(FLUSH_NOTHING)
    for index in range(ranges):
        count_in(&tally, outcomes[index])
    outcomes[0] = result_of(&tally)
    leave_kernels(caller)
    return outcomes[0]
