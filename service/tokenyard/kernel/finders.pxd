from libc.stdint cimport uint32_t

from tokenyard.kernel.text cimport Text


cdef class Finder:
    cdef int find(self, Text text, uint32_t start, uint32_t end) except -1 nogil
