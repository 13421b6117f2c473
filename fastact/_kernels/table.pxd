"""How a build tells the engine about a kernel."""

from .vector cimport LANES, REGISTER_BYTES, real


cdef inline tuple entry(void* kernel, dict streams):
    """`streams` has the kernel's number for each array that its description names."""
    return <size_t>kernel, streams, sizeof(real), LANES, REGISTER_BYTES
