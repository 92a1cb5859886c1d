from libc.stdint cimport uint32_t

from tokenyard.kernel.core.saving cimport Rebuilt
from tokenyard.kernel.stages.text cimport Text


cdef class Matcher(Rebuilt):
    cdef int find(self, Text text, uint32_t start, uint32_t end) except -1 nogil
