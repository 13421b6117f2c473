"""The most threads that a call may use: the smaller of fastact's limit and OpenMP's."""

from libcpp.atomic cimport atomic

from .policy cimport MAX_TEAM, TORCH
from .pools cimport capacity, find_torch, openmp_cores, openmp_limit
from .system cimport per_thread

from . import host

MAX_THREADS = MAX_TEAM

cdef int cores = min(openmp_cores(), host.cpu_quota() or MAX_THREADS, MAX_THREADS)
cdef int default_limit = min(host.requested_threads() or cores, MAX_THREADS)
cdef atomic[int] chosen_limit  # 0 until set_num_threads


cdef struct Caller:
    bint is_torch


cpdef bint set_torch_calling(bint calling) noexcept nogil:
    """While set, this thread's calls use PyTorch's pool and limit. Returns the value to restore."""
    cdef Caller* caller = per_thread[Caller]()
    calling, caller.is_torch = caller.is_torch, calling
    return calling


cdef bint torch_is_calling() except -1:
    return per_thread[Caller]().is_torch and find_torch()


cdef int usable_cores() noexcept nogil:
    return cores


def set_limit(int threads):
    chosen_limit.store(threads)


cpdef int get_limit() except -1:
    if torch_is_calling():
        return max(1, min(chosen_limit.load() or <int>MAX_TEAM, capacity(TORCH)))
    find_torch()
    return min(chosen_limit.load() or default_limit, openmp_limit())
