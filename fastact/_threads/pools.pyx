"""Runs a function on the threads of OpenBLAS, PyTorch or OpenMP. It changes no setting."""

import os
import sys

import numpy

from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.atomic cimport atomic

from .policy cimport BLAS, MAX_TEAM, OPENMP, POOLS, TORCH
from .system cimport (
    TORCH_LIBRARY,
    ThreadId,
    cpu_time,
    find_symbol,
    in_same_library,
    loaded_library,
    now,
    per_thread,
    stack_size,
    startable_threads,
    this_thread,
)

from . import host


cdef extern from * nogil:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define HAS_OPENMP 1
    #else
    #define HAS_OPENMP 0
    static int omp_get_max_threads() { return 1; }
    static int omp_get_num_procs() { return 1; }
    static int omp_pause_resource_all(int) { return 0; }
    enum { omp_pause_soft = 1 };
    #endif
    """
    const bint built_with_openmp "HAS_OPENMP"
    enum: omp_pause_soft
    int omp_get_max_threads()
    int omp_get_num_procs()
    int omp_pause_resource_all(...)


cdef enum:
    BLAS_ON_PTHREADS = 1
    # gotoblas_pthread takes 168 bytes of stack for each thread that the build allows: up to 512.
    STACK_FOR_BLAS = 256 * 1024
    # Nanoseconds:
    TRUSTS_MUSTER = 200_000
    REMEMBERS_REFUSAL = 1_000_000_000

HAS_OPENMP = built_with_openmp


cdef struct Launch:
    Part part
    void* context


# OpenBLAS has one pool for the process. Its header declares none of these names.

cdef int (*gotoblas_pthread)(int count, void* function, void* arguments, int stride) noexcept nogil
cdef const int* blas_cpu_number  # its thread limit
cdef const int* blas_server_avail  # whether its threads exist: it ends them before a fork


cdef struct BlasMember:
    const Launch* launch
    int number


cdef struct Stack:
    size_t size


cdef BlasMember blas_members[MAX_TEAM]


cdef int find_blas() except -1:
    """Only NumPy's own BLAS, and only if that is an OpenBLAS with a pool of its own."""
    global gotoblas_pthread, blas_cpu_number, blas_server_avail
    core = sys.modules[f"numpy.{'core' if numpy.__version__ < '2' else '_core'}._multiarray_umath"]
    cdef void* library = loaded_library(os.fsencode(core.__file__))
    cdef void* threading = NULL
    for name in (b"scipy_openblas_get_parallel", b"openblas_get_parallel"):
        threading = threading or find_symbol(library, name + b"64_") or find_symbol(library, name)
    if threading == NULL or (<int (*)() noexcept>threading)() != BLAS_ON_PTHREADS:
        return 0
    blas_cpu_number = <const int*>find_symbol(library, "blas_cpu_number")
    blas_server_avail = <const int*>find_symbol(library, "blas_server_avail")
    if blas_cpu_number and blas_server_avail:
        (<void**>&gotoblas_pthread)[0] = find_symbol(library, "gotoblas_pthread")


cdef int blas_capacity() noexcept nogil:
    cdef Stack* stack = per_thread[Stack]()
    stack.size = stack.size or stack_size()
    if gotoblas_pthread != NULL and blas_server_avail[0] and stack.size >= STACK_FOR_BLAS:
        return min(blas_cpu_number[0], <int>MAX_TEAM)
    return 0


cdef void play_in_blas(void* argument) noexcept nogil:
    cdef BlasMember* member = <BlasMember*>argument
    member.launch.part(member.launch.context, member.number)


cdef void launch_in_blas(const Launch* launch, int width) noexcept nogil:
    """One thread at a time, with a width within its limit: it would wait for more threads."""
    cdef int number
    for number in range(width):
        blas_members[number] = BlasMember(launch, number)
    gotoblas_pthread(width, <void*>play_in_blas, blas_members, sizeof(BlasMember))


# PyTorch's pool is reached through its stable C ABI. It is an OpenMP pool, of our runtime or not.

ctypedef void (*TorchTask)(int64_t first, int64_t last, void* context) noexcept nogil
ctypedef int32_t (*TorchFor)(int64_t, int64_t, int64_t grain, TorchTask, void*) noexcept nogil
ctypedef int32_t (*TorchCount)(uint32_t* threads) noexcept nogil
ctypedef int (*GetLimit)() noexcept nogil
ctypedef int (*Pause)(int kind) noexcept nogil

cdef atomic[bint] sought_torch
cdef atomic[TorchFor] torch_parallel_for
cdef atomic[TorchCount] torch_get_num_threads
cdef atomic[GetLimit] torch_openmp_limit
cdef atomic[Pause] torch_openmp_pause
cdef dict modules = sys.modules


cdef bint find_torch() except -1:
    """PyTorch may be imported at any time. Threads that race here store the same values."""
    if sought_torch.load() or modules.get("torch._C") is None:
        return has_torch()
    cdef void* library = loaded_library(TORCH_LIBRARY)
    torch_openmp_limit.store(<GetLimit>find_symbol(library, "omp_get_max_threads"))
    torch_openmp_pause.store(<Pause>find_symbol(library, "omp_pause_resource_all"))
    torch_get_num_threads.store(<TorchCount>find_symbol(library, "torch_get_num_threads"))
    torch_parallel_for.store(<TorchFor>find_symbol(library, "torch_parallel_for"))
    sought_torch.store(True)
    return has_torch()


cdef inline bint has_torch() noexcept nogil:
    return torch_parallel_for.load() != NULL


cdef void play_in_torch(int64_t first, int64_t last, void* context) noexcept nogil:
    cdef const Launch* launch = <Launch*>context
    cdef int member
    for member in range(first, last):
        launch.part(launch.context, member)


# OpenMP keeps a pool for each thread that launches, and so does PyTorch.

cdef struct Mustered:
    int width  # the threads that the pool is known to have, with the caller
    ThreadId last_member
    int64_t checked, refused_until


cdef struct OwnPools:
    Mustered of[<int>POOLS]


# Whether this process may have inherited the pool without its threads.
cdef bint openmp_may_be_dead = host.MAY_HAVE_DEAD_POOL
cdef bint torch_may_be_dead = host.MAY_HAVE_DEAD_POOL
cdef bint ended_torch = False  # before the last fork
cdef size_t stack_bytes = host.requested_stack()
# An older runtime that another library loaded first may serve our teams, but lack the pause.
cdef bint can_end_pool = in_same_library(<void*>omp_get_max_threads, <void*>omp_pause_resource_all)


cdef int openmp_cores() noexcept nogil:
    return omp_get_num_procs()


cdef int openmp_limit() noexcept nogil:
    """In this thread. Whether PyTorch shares our runtime depends on the order of imports."""
    cdef GetLimit of_torch = torch_openmp_limit.load()
    return min(omp_get_max_threads(), of_torch() if of_torch else <int>MAX_TEAM)


cdef int capacity(Pool pool) noexcept nogil:
    """The widest launch that the pool allows, or 0 if it cannot be used."""
    cdef uint32_t threads = 0
    if pool == BLAS:
        return blas_capacity()
    if pool == OPENMP:
        return MAX_TEAM if built_with_openmp and not openmp_may_be_dead else 0
    if has_torch():
        torch_get_num_threads.load()(&threads)
    return min(threads, <uint32_t>MAX_TEAM)


cdef void launch(Pool pool, int width, Part part, void* context) noexcept nogil:
    """Plays each member below `width`, which `muster` gave, and returns when all are done."""
    cdef Launch launched = Launch(part, context)
    cdef int member
    if pool == BLAS:
        launch_in_blas(&launched, width)
    elif pool == TORCH:
        torch_parallel_for.load()(0, width, 1, play_in_torch, &launched)
    else:
        for member in prange(width, num_threads=width, schedule="static"):
            part(context, member)


cdef void note_last_member(void* context, int member) noexcept nogil:
    cdef Mustered* known = <Mustered*>context
    if member == known.width - 1:
        known.last_member = this_thread()


cdef int muster(Pool pool, int width) noexcept nogil:
    """The width to launch in place of the wanted one, with every thread of it started.

    OpenMP ends the process if the system refuses it a thread, so a trial comes first.
    """
    cdef int most = capacity(pool)
    width = most if pool == TORCH else min(width, most)  # PyTorch launches all or none
    if pool == BLAS or width <= 1:
        return width

    cdef Mustered* known = &per_thread[OwnPools]().of[<int>pool]
    cdef int64_t time = now()
    if time > known.checked + TRUSTS_MUSTER:  # another user of the runtime may have shrunk it
        known.checked = time
        if known.width <= 1 or cpu_time(known.last_member) < 0:
            known.width = 1
    cdef int missing = width - known.width, spare = 1  # for what else the runtime allocates
    if missing > 0 and time >= known.refused_until:
        missing -= max(0, startable_threads(missing + spare, stack_bytes) - spare)
        if missing:
            known.refused_until = time + REMEMBERS_REFUSAL
    if missing > 0:
        width = 1 if pool == TORCH else width - missing
    if width > 1 and width != known.width:
        known.width = width
        launch(pool, width, note_last_member, known)
    return width


cdef void end_pools() noexcept nogil:
    """Before a fork, for the one thread that the child will have. The next launch starts anew."""
    global ended_torch
    cdef OwnPools* own = per_thread[OwnPools]()
    cdef Pause pause_torch = torch_openmp_pause.load()
    if not openmp_may_be_dead:  # or this would wait for its threads
        omp_pause_resource_all(omp_pause_soft)
    ended_torch = pause_torch != NULL and (own.of[<int>TORCH].width > 1 or not torch_may_be_dead)
    if ended_torch:
        pause_torch(omp_pause_soft)
    own.of[<int>OPENMP] = own.of[<int>TORCH] = Mustered(1, 0, 0, 0)


cdef void enter_child() noexcept nogil:
    global openmp_may_be_dead, torch_may_be_dead
    openmp_may_be_dead = openmp_may_be_dead or not can_end_pool
    torch_may_be_dead = not ended_torch


cdef bint may_borrow_torch() noexcept nogil:
    """For a call that is not PyTorch's, and so has no business with a pool that may hang."""
    return has_torch() and not torch_may_be_dead


find_blas()
