cimport cython
from libc.stdint cimport uint32_t
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport Span


@cython.final
cdef class Ids:
    cdef uint32_t* data
    cdef size_t size, capacity
    cdef vector[Span] spans  # Each id's offsets, if they were asked for.

    cdef int grow(self, size_t more) except -1 nogil
    cdef int copy_from(self, Ids other) except -1 nogil


cdef inline uint32_t* make_room(Ids ids, size_t more) except NULL nogil:
    """Where the next ids go. Unlike a vector, it lets the caller write past the end and keep only some."""
    if ids.size + more >= ids.capacity:
        ids.grow(more)
    return ids.data + ids.size
