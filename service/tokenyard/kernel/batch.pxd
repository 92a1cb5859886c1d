cimport cython
from libc.stdint cimport uint32_t
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport Bytes
from tokenyard.kernel.cache cimport Key, Value, WordCache
from tokenyard.kernel.chunks cimport ChunkEncoder
from tokenyard.kernel.cutter cimport MAX_CUTS
from tokenyard.kernel.job cimport Job

cdef struct Wanted:
    Key key
    Bytes data
    uint32_t size
    uint32_t chunk
    uint32_t twin  # An earlier chunk with the same bytes, or this one.


@cython.final
cdef class Batch:
    cdef WordCache cache
    cdef ChunkEncoder chunks
    cdef bint busy  # Set under the GIL by the one thread that owns this and its cache.
    cdef bint needs_ids
    cdef const uint32_t* cuts  # Chunk i is from cuts[i] to cuts[i + 1].
    cdef Value values[MAX_CUTS]  # With more ids than fit, the first says where they are in `overflow`.
    cdef vector[uint32_t] overflow
    cdef uint32_t not_in_front[MAX_CUTS]
    cdef Wanted wanted[MAX_CUTS]

    cdef int encode(self, Job job, const uint32_t* cuts, size_t count) except -1 nogil
    cdef size_t look_in_front(self, Job job, size_t count) noexcept nogil
    cdef Py_ssize_t look_in_sets(self, Job job, size_t count) except -1 nogil
    cdef int encode_missing(self, Job job, size_t count) except -1 nogil
    cdef int store_missing(self, Job job, size_t count) except -1 nogil
    cdef inline int set_value(self, Wanted* wanted, const uint32_t* ids, uint32_t count) except -1 nogil
    cdef int add_up(self, Job job, size_t count) except -1 nogil
    cdef int emit_all(self, Job job, size_t count) except -1 nogil
    cdef inline int emit_one(self, Job job, size_t chunk) except -1 nogil
