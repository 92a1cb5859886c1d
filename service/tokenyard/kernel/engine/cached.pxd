cimport cython
from libc.stdint cimport uint32_t
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport Bytes
from tokenyard.kernel.engine.cache cimport Key, SegmentCache, Value
from tokenyard.kernel.engine.job cimport Job
from tokenyard.kernel.engine.segmenter cimport MAX_SEGMENTS
from tokenyard.kernel.engine.uncached cimport UncachedEncoder

cdef struct Lookup:
    # A segment that the front table lacks.
    Key key
    Bytes data
    uint32_t size
    uint32_t segment  # Its index in the window.
    uint32_t same_as  # An earlier segment with the same bytes, or this one.


@cython.final
cdef class CachedEncoder:
    cdef SegmentCache cache
    cdef UncachedEncoder uncached
    cdef bint busy  # Set under the GIL by the one thread that owns this and its cache.
    cdef bint needs_ids  # False when counts are enough.
    cdef const uint32_t* bounds  # Segment i is from bounds[i] to bounds[i + 1].
    cdef Value values[MAX_SEGMENTS]  # By segment. If its ids do not fit, ids[0] is their place in `overflow`.
    cdef vector[uint32_t] overflow
    cdef uint32_t not_in_front[MAX_SEGMENTS]  # The indices of the segments that the front table lacks.
    cdef Lookup lookups[MAX_SEGMENTS]

    cdef int encode(self, Job job, const uint32_t* bounds, size_t count) except -1 nogil
    cdef size_t look_in_front(self, Job job, size_t count) noexcept nogil
    cdef Py_ssize_t look_in_sets(self, Job job, size_t count) except -1 nogil
    cdef int encode_missing(self, Job job, size_t count) except -1 nogil
    cdef int store_missing(self, Job job, size_t count) except -1 nogil
    cdef inline int set_value(self, Lookup* lookup, const uint32_t* ids, uint32_t count) except -1 nogil
    cdef int add_up(self, Job job, size_t count) except -1 nogil
    cdef int emit_all(self, Job job, size_t count) except -1 nogil
    cdef inline int emit_one(self, Job job, size_t segment) except -1 nogil
