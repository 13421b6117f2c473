from libc.stdint cimport int64_t


cdef enum:
    MAX_TEAM = 1024


cdef enum Pool:  # in order of preference
    BLAS
    TORCH
    OPENMP
    POOLS


cdef struct Offer:
    int threads  # the largest team that the pool can run, with the caller; 0 if it is absent
    int rivals  # threads that are running outside the pool, but for the caller
    bint awake  # its threads are spinning


cdef struct Situation:  # in nanoseconds
    int64_t time  # since the import
    int64_t work  # what the call would take on one thread
    int64_t gap  # since this thread's last call ended
    int limit
    int cores
    Offer offers[<int>POOLS]


cdef struct History:
    int64_t credit  # the time that teams may lose before they are halved
    int ceiling  # on a team's size, after such a loss
    int64_t ceiling_moved, wait  # when that last changed, and how long it stays
    int width  # of OpenMP's pool
    int64_t width_needed  # when a team last used all of that


cdef struct Choice:
    Pool pool
    int size  # the threads that share the work
    int width  # the threads to launch, of which the rest do nothing


cpdef History no_history() noexcept nogil
cdef bint may_share(int64_t work, int64_t gap) noexcept nogil
cdef int size_in_torch(int64_t work, int limit) noexcept nogil
cdef Choice choose(const Situation* call, History* history) noexcept nogil
cdef void settle(History* history, int64_t time, int width, int64_t gain) noexcept nogil
