"""Encodes a chunk without the cache: the stages that are behind it, then the model. Offsets are made here."""

cimport cython

from tokenyard.errors import LimitError

from tokenyard.kernel.basics cimport NO_ID
from tokenyard.kernel.chars cimport skip_back, skip_forward
from tokenyard.kernel.job cimport emit, view
from tokenyard.kernel.text cimport run_stages

# A model needs 25 bytes for each of a word's. This admits 16 MiB of spaces, once each is a 3-byte mark.
cdef uint32_t MAX_WORD = 49 << 20


@cython.final
cdef class ChunkEncoder:
    def __cinit__(self, stages, Model model not None, bytes is_special, wrapping, CharTable white not None):
        self.stages, self.model, self.is_special, self.white = Stages(stages), model, is_special, white
        self.trims_offsets, self.keeps_prefix_space = wrapping.trim_offsets, wrapping.keeps_prefix_space

    cdef int encode(self, Job job, uint32_t start, uint32_t end, bint is_cut_short) except -1 nogil:
        cdef Piece word, token
        view(job, start, end, is_cut_short)
        job.chunk.pieces.push_back(Piece(0, end - start, NO_ID))
        run_stages(self.stages, job.chunk)
        for word in job.chunk.pieces:
            self.encode_word(job, job.chunk.data + word.start, word.end - word.start)
            for token in job.run.tokens:
                emit(job, <uint32_t*>&token.id, 1)
                if job.keeps_offsets:
                    start, end = word.start + token.start, word.start + token.end
                    job.ids.spans.push_back(self.origin(job.chunk, start, end, False))
        return 0

    cdef int encode_word(self, Job job, Bytes word, uint32_t size) except -1 nogil:
        """A vocabulary may list `</s>` as a piece. If text spells it, try again without, unless told to parse it."""
        cdef Piece token
        cdef double total = job.run.total
        cdef bint has_special = False
        if size > MAX_WORD:
            refuse_word()
        job.run.tokens.clear()
        self.model.encode(word, size, job.run)
        for token in job.run.tokens:
            has_special |= self.is_special[token.id]
        if has_special and not job.text.parse_specials:
            job.run.tokens.clear()
            job.run.total, job.run.banned = total, self.is_special.data()
            self.model.encode(word, size, job.run)
            job.run.banned = NULL
        if job.words is not None:
            note_word(job, word, size, job.run.tokens.data(), job.run.tokens.size(), False)
        return 0

    cdef int add_token(self, Job job, Piece added) except -1 nogil:
        emit(job, <uint32_t*>&added.id, 1)
        if job.keeps_offsets:
            job.ids.spans.push_back(self.origin(job.text, added.start, added.end, True))
        if job.words is not None:
            note_word(job, job.text.data + added.start, added.end - added.start, &added, 1, True)
        return 0

    cdef Span origin(self, Text text, uint32_t start, uint32_t end, bint is_added) noexcept nogil:
        """Where a token is in the text as sent."""
        cdef uint32_t first = start, last = end
        if self.trims_offsets and is_added:
            first = skip_forward(self.white, text.data, start, end)
            last = skip_back(self.white, text.data, first, end)
        elif self.trims_offsets:
            while first < end and text.data[first] == b" ":
                first += 1
            while last > first and text.data[last - 1] == b" ":
                last -= 1
        if self.keeps_prefix_space and first == start + 1 and text.origins[start].start == 0:
            if first == end:
                return Span(0, 0)
            first = start
        if first == last:
            return Span(text.origins[last - 1].end, text.origins[last - 1].end)
        return Span(text.origins[first].start, text.origins[last - 1].end)


cdef int note_word(
    Job job, Bytes word, uint32_t size, const Piece* tokens, size_t count, bint added
) except -1 with gil:
    job.words.append((word[:size], [tokens[index].id for index in range(count)], added))
    return 0


cdef int refuse_word() except -1 with gil:
    raise LimitError(f"Once normalized, the text has a single word of over {MAX_WORD >> 20} MiB. Send it in parts.")
