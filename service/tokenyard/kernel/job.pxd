cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from tokenyard.kernel.ids cimport Ids, make_room
from tokenyard.kernel.model cimport Run
from tokenyard.kernel.text cimport Text


@cython.final
cdef class Job:
    cdef Text text, chunk
    cdef Run run
    cdef Ids ids  # When only counting, just its size is kept.
    cdef bint keeps_ids, keeps_offsets
    cdef list words  # For explaining: each word, its ids, and whether it is an added token.


cdef inline void view(Job job, uint32_t start, uint32_t end, bint is_cut_short) noexcept nogil:
    """Points the job's chunk at a stretch of its text, with no pieces yet."""
    job.chunk.data, job.chunk.size, job.chunk.is_cut_short = job.text.data + start, end - start, is_cut_short
    job.chunk.origins = job.text.origins + start if job.keeps_offsets else NULL
    job.chunk.pieces.clear()


cdef inline int emit(Job job, const uint32_t* ids, size_t count) except -1 nogil:
    if job.keeps_ids and count:
        memcpy(make_room(job.ids, count), ids, 4 * count)
    job.ids.size += count
    return 0
