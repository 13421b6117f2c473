"""What system.h offers on every system. Times are in nanoseconds."""

from libc.stdint cimport int64_t

ctypedef void (*Handler)() noexcept nogil


cdef extern from "<../_threads/system.h>" nogil:
    ctypedef int64_t ThreadId

    int64_t now()
    int64_t process_cpu_time()
    int64_t cpu_time(ThreadId)  # -1 once the thread has ended

    ThreadId this_thread()
    size_t stack_size()  # of this thread, in bytes
    T* per_thread[T]()  # this thread's own T, which starts as zeros; each module has its own
    int startable_threads(int wanted, size_t stack_bytes)  # tries; 0 bytes is the default stack
    int sched_yield()

    const char* TORCH_LIBRARY
    void* loaded_library(const char* name)  # NULL unless the process already has it
    void* find_symbol(void* library, const char* name)  # on Unix, in its dependencies too
    bint in_same_library(void*, void*)

    void at_fork(Handler before, Handler in_parent, Handler in_child)
    void before_unloading(Handler)  # runs at exit, before the destructors of libraries
