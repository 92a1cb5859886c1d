"""Two ways to give offsets at the cache's speed.

Byte-level BPE's tokens lie end to end, so their offsets follow from their lengths. Any other model has a second cache
entry for each segment, in which the spare bits of each id say where in the segment the token is.
"""

from libc.stdint cimport uint32_t

from tokenyard.kernel.core.basics cimport NO_ID, Part, Span
from tokenyard.kernel.core.ids cimport make_room
from tokenyard.kernel.core.vocabulary cimport Vocabulary, token_size
from tokenyard.kernel.engine.job cimport Job
from tokenyard.kernel.engine.uncached cimport UncachedEncoder

cdef enum:
    # A placed id is an id, then how far the token ends after the one before, then the token's length.
    ID_BITS = 22
    STEP_BITS = 5
    MAX_STEP = (1 << STEP_BITS) - 1


cdef inline bint can_place(Part token, uint32_t previous_end) noexcept nogil:
    return token.end - previous_end <= MAX_STEP and token.end - token.start <= MAX_STEP


cdef inline uint32_t placed_id(Part token, uint32_t previous_end) noexcept nogil:
    return token.id | (token.end - previous_end) << ID_BITS | (token.end - token.start) << ID_BITS + STEP_BITS


cdef inline int emit_placed(Job job, const uint32_t* placed, size_t count, uint32_t segment_start) except -1 nogil:
    cdef uint32_t* ids = make_room(job.ids, count)
    cdef const Span* origins = job.text.origins
    cdef uint32_t end = segment_start, length
    cdef size_t index
    for index in range(count):
        ids[index] = placed[index] & (1 << ID_BITS) - 1
        end += placed[index] >> ID_BITS & MAX_STEP
        length = placed[index] >> ID_BITS + STEP_BITS
        job.ids.spans.push_back(
            Span(origins[end - length].start if length else origins[end - 1].end, origins[end - 1].end)
        )
    job.ids.size += count
    return 0


cdef inline int add_spans_from_lengths(Job job, Vocabulary vocabulary, UncachedEncoder uncached) except -1 nogil:
    """Gives spans to the text's ids. Returns False, and adds none, if the tokens leave out some of the text."""
    cdef size_t first = job.ids.spans.size(), index = first, count = job.ids.size
    job.ids.spans.resize(count)
    cdef Span* spans = job.ids.spans.data()
    cdef const Span* origins = job.text.origins
    cdef const uint32_t* ids = job.ids.data
    cdef bint trims = uncached.trims_offsets
    cdef uint32_t start, end
    cdef Part part
    for part in job.text.parts:
        end = part.start
        if part.id != NO_ID and index < count and ids[index] == <uint32_t>part.id:
            spans[index], end = uncached.origin(job.text, part.start, part.end, True), part.end
            index += 1
        while part.id == NO_ID and end < part.end and index < count:
            start, end = end, end + token_size(vocabulary, ids[index])
            if not start < end <= part.end:
                break
            if trims:
                spans[index] = uncached.origin(job.text, start, end, False)
            else:
                spans[index] = Span(origins[start].start, origins[end - 1].end)
            index += 1
        if end != part.end:
            break
    else:
        if index == count:
            return True
    job.ids.spans.resize(first)
    return False
