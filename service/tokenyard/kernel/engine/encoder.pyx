"""From a text to its ids.

    text -> text stages -> segmenter -> cache -> segment stages -> model

The text stages see the whole text. The segment stages and the model see only the segments that the cache lacks.
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport NO_ID, Part, Span
from tokenyard.kernel.core.chars cimport skip_forward
from tokenyard.kernel.core.ids cimport Ids
from tokenyard.kernel.engine.cache cimport SegmentCache
from tokenyard.kernel.engine.cached cimport CachedEncoder
from tokenyard.kernel.engine.job cimport Job, emit
from tokenyard.kernel.engine.segmenter cimport MAX_SEGMENTS, Segmenter
from tokenyard.kernel.engine.uncached cimport UncachedEncoder
from tokenyard.kernel.stages.text cimport LARGE_TEXT, Stages, run_stages


@cython.final
cdef class Encoder:
    cdef Stages text_stages
    cdef Segmenter segmenter  # None if no boundary is known to be safe, and then each part is one segment.
    cdef CachedEncoder cached  # None if the cache is off.
    cdef UncachedEncoder uncached
    cdef vector[uint32_t] before, after  # The ids that wrap a text, such as [CLS] and [SEP].
    cdef bint needs_origins  # Some stage must know which word is the text's first.

    def __cinit__(self, plan, SegmentCache cache not None, UncachedEncoder uncached not None, wrapping):
        self.text_stages, self.segmenter = Stages(plan.text_stages), plan.segmenter
        self.needs_origins = plan.needs_origins
        self.cached = CachedEncoder(cache, uncached) if cache.set_count else None
        self.uncached, self.before, self.after = uncached, wrapping.before, wrapping.after

    def share_cache(self, Encoder other not None):
        """Takes turns with an encoder whose plan differs from this one's only in its text stages."""
        self.cached = other.cached

    def count(self, text, bint wrap, bint parse_specials):
        return self.finish(Job(text, parse_specials), wrap).size

    def encode(self, text, bint wrap, bint parse_specials, offset_unit=None, randomness=None, uint64_t seed=0):
        cdef Job job = Job(text, parse_specials)
        job.keeps_ids = True
        if offset_unit is not None:
            job.keeps_offsets = True
            job.text.track_origins(offset_unit)
        if randomness is not None:
            job.state.sampling, job.state.randomness, job.state.seed = True, randomness, seed
        return self.finish(job, wrap)

    def find_added(self, text, ids):
        """The first added token in the text that is one of `ids`, and the character it starts at."""
        cdef Job job
        cdef Part part
        for with_origins in (self.needs_origins, True):  # Most texts have none, and need no origins.
            job = Job(text, True)
            if with_origins:
                job.text.track_origins("char")
            run_stages(self.text_stages, job.text)
            for part in job.text.parts:
                if part.id != NO_ID and part.id in ids:
                    break
            else:
                return None
        start = skip_forward(self.uncached.white, job.text.data, part.start, part.end)
        return part.id, job.text.origins[start if start < part.end else part.start].start

    def words(self, text, bint parse_specials):
        """Each word as the model sees it, its ids, and whether it is an added token."""
        cdef Job job = Job(text, parse_specials)
        job.words = []
        self.finish(job, False)
        return job.words

    cdef Ids finish(self, Job job, bint wrap):
        if self.needs_origins and not job.text.origins:
            job.text.track_origins("byte")
        # If another thread is using the cache, encode without it, so that a small text never waits for a large one.
        cdef bint use_cache = not (
            self.cached is None or self.cached.busy or job.keeps_offsets or job.state.sampling or job.words is not None
        )
        if use_cache:
            self.cached.busy = True
        try:
            if job.text.size < LARGE_TEXT:
                self.encode_text(job, wrap, use_cache)
            else:
                with nogil:
                    self.encode_text(job, wrap, use_cache)
        finally:
            if use_cache:
                self.cached.busy = False
        return job.ids

    cdef int encode_text(self, Job job, bint wrap, bint use_cache) except -1 nogil:
        cdef Part part
        if wrap:
            add_wrapping(job, self.before)
        run_stages(self.text_stages, job.text)
        if use_cache:
            self.cached.encode(job, self.segmenter)
        else:
            for part in job.text.parts:
                if part.id == NO_ID:
                    self.encode_uncached(job, part.start, part.end)
                else:
                    self.uncached.add_token(job, part)
        if wrap:
            add_wrapping(job, self.after)
        return 0

    cdef int encode_uncached(self, Job job, uint32_t start, uint32_t end) except -1 nogil:
        cdef uint32_t ends[MAX_SEGMENTS]
        cdef uint32_t count, index
        job.state.total = 0
        while start < end:
            ends[0], count = end, 1
            if self.segmenter is not None:
                count = self.segmenter.find_ends(job.text.data, start, end, ends)
            for index in range(count):
                self.uncached.encode(job, start, ends[index], ends[index] < end)
                start = ends[index]
        return 0


cdef int add_wrapping(Job job, vector[uint32_t]& ids) except -1 nogil:
    emit(job, ids.data(), ids.size())
    if job.keeps_offsets:
        job.ids.spans.resize(job.ids.size, Span(0, 0))
    return 0
