// All that the threads need from the operating system, for Linux, macOS and Windows.
// Times are in nanoseconds.
#pragma once

#include <pthread.h>  // MinGW has it too, and its OpenMP runs on it
#include <sched.h>
#include <time.h>

#include <cstdint>
#include <cstdlib>

// Names a thread of this process. It is safe to use after the thread has ended, and is never 0.
using ThreadId = int64_t;

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

inline int64_t now() {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return int64_t(ticks.QuadPart * (1e9 / rate.QuadPart));
}

inline int64_t nanoseconds(FILETIME time) {
    return (int64_t(time.dwHighDateTime) << 32 | time.dwLowDateTime) * 100;
}

inline int64_t process_cpu_time() {
    FILETIME start, end, kernel, user;
    GetProcessTimes(GetCurrentProcess(), &start, &end, &kernel, &user);
    return nanoseconds(kernel) + nanoseconds(user);
}

inline ThreadId this_thread() { return GetCurrentThreadId(); }

inline int64_t cpu_time(ThreadId id) {
    HANDLE thread = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, DWORD(id));
    if (!thread) return -1;
    FILETIME start, end, kernel, user;
    DWORD state;
    bool alive = GetExitCodeThread(thread, &state) && state == STILL_ACTIVE &&
                 GetThreadTimes(thread, &start, &end, &kernel, &user);
    CloseHandle(thread);
    return alive ? nanoseconds(kernel) + nanoseconds(user) : -1;
}

inline size_t stack_size() {
    MEMORY_BASIC_INFORMATION here{};
    VirtualQuery(&here, &here, sizeof here);
    return (char*)here.BaseAddress + here.RegionSize - (char*)here.AllocationBase;
}

constexpr const char* TORCH_LIBRARY = "torch_cpu.dll";

inline void* loaded_library(const char* name) { return GetModuleHandleA(name); }

inline void* find_symbol(void* library, const char* name) {
    return library ? (void*)GetProcAddress(HMODULE(library), name) : nullptr;
}

// Windows has no fork, which alone needs this answer, and ends all threads before it unloads.
inline bool in_same_library(void*, void*) { return true; }
inline void at_fork(void (*)(), void (*)(), void (*)()) {}
inline void before_unloading(void (*)()) {}

#else
#include <dlfcn.h>

inline int64_t read_clock(clockid_t clock) {
    timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * int64_t(1'000'000'000) + time.tv_nsec;
}

inline int64_t process_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

#ifdef __APPLE__
#include <mach/mach.h>

inline int64_t now() { return read_clock(CLOCK_UPTIME_RAW); }  // CLOCK_MONOTONIC counts only µs

inline ThreadId this_thread() { return pthread_mach_thread_np(pthread_self()); }

inline int64_t cpu_time(ThreadId id) {
    thread_extended_info_data_t info;
    mach_msg_type_number_t size = THREAD_EXTENDED_INFO_COUNT;
    if (thread_info(thread_t(id), THREAD_EXTENDED_INFO, thread_info_t(&info), &size)) return -1;
    return info.pth_user_time + info.pth_system_time;
}

inline size_t stack_size() { return pthread_get_stacksize_np(pthread_self()); }

constexpr const char* TORCH_LIBRARY = "@rpath/libtorch_cpu.dylib";

#else
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

inline int64_t now() { return read_clock(CLOCK_MONOTONIC); }

inline ThreadId this_thread() {
    clockid_t clock;
    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

inline int64_t cpu_time(ThreadId id) { return read_clock(clockid_t(id)); }

inline size_t stack_size() {
    rlimit limit;  // the first thread's stack grows on demand, and is slow to ask about
    if (syscall(SYS_gettid) == getpid()) return getrlimit(RLIMIT_STACK, &limit) ? 0 : limit.rlim_cur;
    pthread_attr_t attributes;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes)) return 0;
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    return size;
}

constexpr const char* TORCH_LIBRARY = "libtorch_cpu.so";

#endif

inline void* loaded_library(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD); }

inline void* find_symbol(void* library, const char* name) {
    return library ? dlsym(library, name) : nullptr;
}

inline bool in_same_library(void* a, void* b) {
    Dl_info of_a, of_b;
    return dladdr(a, &of_a) && dladdr(b, &of_b) && of_a.dli_fbase == of_b.dli_fbase;
}

inline void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
    pthread_atfork(before, in_parent, in_child);
}

inline void before_unloading(void (*handler)()) { atexit(handler); }

#endif

template <class T>
T* per_thread() {
    static thread_local T value;
    return &value;
}

// Each thread of the trial starts the next, so that all of them exist at once.
struct ThreadTrial {
    pthread_attr_t attributes;
    int wanted, started;

    static void* start_next(void* context) {
        auto trial = static_cast<ThreadTrial*>(context);
        pthread_t next;
        void* id;
        if (trial->started++ < trial->wanted &&
            pthread_create(&next, &trial->attributes, start_next, trial) == 0) {
            pthread_join(next, &id);
            // A joined thread counts against the system's limits for a moment longer.
            int64_t deadline = now() + 10'000'000;
            while (cpu_time(intptr_t(id)) >= 0 && now() < deadline) sched_yield();
        }
        return (void*)intptr_t(this_thread());
    }
};

inline int startable_threads(int wanted, size_t stack_bytes) {
    ThreadTrial trial{{}, wanted, 0};
    pthread_attr_init(&trial.attributes);
    if (stack_bytes) pthread_attr_setstacksize(&trial.attributes, stack_bytes);
    ThreadTrial::start_next(&trial);
    pthread_attr_destroy(&trial.attributes);
    return trial.started - 1;  // the caller counted itself
}
