cdef extern from "huge_pages.h" nogil:
    cdef cppclass HugePages[T]:
        pass
