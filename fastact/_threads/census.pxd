from libc.stdint cimport int64_t

from .policy cimport Offer, Pool


cdef void enrol(Pool pool, int width) noexcept nogil
cdef void survey(Offer* offers, int64_t time, int64_t work) noexcept nogil
cdef void restart_census() noexcept nogil
