"""From a text to its ids.

    text -> outer stages -> cutter -> cache -> inner stages -> model
"""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport NO_ID, Piece, Span
from tokenyard.kernel.batch cimport Batch
from tokenyard.kernel.cache cimport WordCache
from tokenyard.kernel.chars cimport skip_forward
from tokenyard.kernel.chunks cimport ChunkEncoder
from tokenyard.kernel.cutter cimport MAX_CUTS, Cutter
from tokenyard.kernel.ids cimport Ids
from tokenyard.kernel.job cimport Job, emit
from tokenyard.kernel.text cimport LARGE_TEXT, Stages, run_stages


@cython.final
cdef class Encoder:
    cdef Stages outer
    cdef Cutter cutter
    cdef Batch batch
    cdef ChunkEncoder chunks
    cdef vector[uint32_t] before, after
    cdef bint needs_origins

    def __cinit__(self, plan, WordCache cache not None, ChunkEncoder chunks not None, wrapping):
        self.outer, self.cutter, self.needs_origins = Stages(plan.outer), plan.cutter, plan.needs_origins
        self.batch = Batch(cache, chunks) if cache.set_count else None
        self.chunks, self.before, self.after = chunks, wrapping.before, wrapping.after

    def count(self, text, bint wrap, bint parse_specials):
        return self.finish(Job(text, parse_specials), wrap).size

    def encode(self, text, bint wrap, bint parse_specials, offset_unit=None, randomness=None, uint64_t seed=0):
        cdef Job job = Job(text, parse_specials)
        job.keeps_ids = True
        if offset_unit is not None:
            job.keeps_offsets = True
            job.text.track_origins(offset_unit)
        if randomness is not None:
            job.run.sampling, job.run.randomness, job.run.seed = True, randomness, seed
        return self.finish(job, wrap)

    def find_added(self, text, ids):
        """The first added token in the text that is one of `ids`, and the character it starts at."""
        cdef Job job
        cdef Piece piece
        for with_origins in (self.needs_origins, True):  # Most texts have none, and need no origins.
            job = Job(text, True)
            if with_origins:
                job.text.track_origins("char")
            run_stages(self.outer, job.text)
            for piece in job.text.pieces:
                if piece.id != NO_ID and piece.id in ids:
                    break
            else:
                return None
        start = skip_forward(self.chunks.white, job.text.data, piece.start, piece.end)
        return piece.id, job.text.origins[start if start < piece.end else piece.start].start

    def words(self, text, bint parse_specials):
        """Each word as the model sees it, its ids, and whether it is an added token."""
        cdef Job job = Job(text, parse_specials)
        job.words = []
        self.finish(job, False)
        return job.words

    cdef Ids finish(self, Job job, bint wrap):
        if self.needs_origins and not job.text.origins:
            job.text.track_origins("byte")
        # A thread that finds the cache in use goes without, so a large text never holds up a small one.
        cdef bint cached = not (
            self.batch is None or self.batch.busy or job.keeps_offsets or job.run.sampling or job.words is not None
        )
        if cached:
            self.batch.busy = True
        try:
            if job.text.size < LARGE_TEXT:
                self.encode_text(job, wrap, cached)
            else:
                with nogil:
                    self.encode_text(job, wrap, cached)
        finally:
            if cached:
                self.batch.busy = False
        return job.ids

    cdef int encode_text(self, Job job, bint wrap, bint cached) except -1 nogil:
        cdef Piece piece
        if wrap:
            add_wrapping(job, self.before)
        run_stages(self.outer, job.text)
        for piece in job.text.pieces:
            if piece.id == NO_ID:
                self.encode_piece(job, piece.start, piece.end, cached)
            else:
                self.chunks.add_token(job, piece)
        if wrap:
            add_wrapping(job, self.after)
        return 0

    cdef int encode_piece(self, Job job, uint32_t start, uint32_t end, bint cached) except -1 nogil:
        cdef uint32_t cuts[MAX_CUTS + 1]
        cdef uint32_t count, done, index
        cdef bint ends_specially = self.cutter is not None and self.cutter.ends_specially(job.text.data, end)
        job.run.total = 0
        while start < end:
            cuts[0], cuts[1], count = start, end, 1
            if self.cutter is not None:
                count = self.cutter.cut(job.text.data, start, end, cuts + 1)
            start, done = cuts[count], 0
            if cached:
                done = count - (ends_specially and start == end)
                self.batch.encode(job, cuts, done)
            for index in range(done, count):
                self.chunks.encode(job, cuts[index], cuts[index + 1], cuts[index + 1] < end)
        return 0


cdef int add_wrapping(Job job, vector[uint32_t]& ids) except -1 nogil:
    emit(job, ids.data(), ids.size())
    if job.keeps_offsets:
        job.ids.spans.resize(job.ids.size, Span(0, 0))
    return 0
