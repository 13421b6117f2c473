"""A square of items whose sides are whole registers, as Cython sees it."""


cdef extern from "<simd/square.h>" namespace "fastact" nogil:
    cdef cppclass Square[Item]:
        void clear(int side)
        void load(int side, const char*)
        void store(int side, char*)
        void load_some(int side, const char*, Py_ssize_t count)
        void store_some(int side, char*, Py_ssize_t count)
        void zip()
        void unzip()
