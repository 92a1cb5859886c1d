"""Encodes segments without the cache: the segment stages, then the model."""

cimport cython

from tokenyard.errors import LimitError

from tokenyard.kernel.core.basics cimport NO_ID
from tokenyard.kernel.core.chars cimport skip_back, skip_forward
from tokenyard.kernel.engine.job cimport emit, select_segment
from tokenyard.kernel.stages.text cimport run_stages

# A model needs 25 bytes of memory for each byte of a word, so words need a limit. This one still admits 16 MiB of
# spaces after each has become the 3-byte `▁`.
cdef uint32_t MAX_WORD = 49 << 20


@cython.final
cdef class UncachedEncoder:
    def __cinit__(self, stages, TokenizerModel model not None, Block is_special, wrapping, CharTable white not None):
        self.stages, self.model, self.is_special, self.white = Stages(stages), model, is_special, white
        self.trims_offsets, self.keeps_prefix_space = wrapping.trim_offsets, wrapping.keeps_prefix_space

    cdef int encode(self, Job job, uint32_t start, uint32_t end, bint text_continues) except -1 nogil:
        cdef Part word, token
        select_segment(job, start, end, text_continues)
        job.segment.parts.push_back(Part(0, end - start, NO_ID))
        run_stages(self.stages, job.segment)
        for word in job.segment.parts:
            self.encode_word(job, job.segment.data + word.start, word.end - word.start)
            for token in job.state.tokens:
                emit(job, <uint32_t*>&token.id, 1)
                if job.keeps_offsets:
                    start, end = word.start + token.start, word.start + token.end
                    job.ids.spans.push_back(self.origin(job.segment, start, end, False))
        return 0

    cdef int encode_word(self, Job job, Bytes word, uint32_t size) except -1 nogil:
        """Runs the model on one word.

        A vocabulary may list `</s>` among its ordinary tokens. If the model produces it from plain text, and the
        request does not parse special tokens, the word is encoded again with those tokens banned.
        """
        cdef Part token
        cdef double total = job.state.total
        cdef bint has_special = False
        if size > MAX_WORD:
            refuse_word()
        job.state.tokens.clear()
        self.model.encode(word, size, job.state)
        for token in job.state.tokens:
            has_special |= self.is_special.memory[token.id]
        if has_special and not job.text.parse_specials:
            job.state.tokens.clear()
            job.state.total, job.state.banned = total, self.is_special.memory.data()
            self.model.encode(word, size, job.state)
            job.state.banned = NULL
        if job.words is not None:
            note_word(job, word, size, job.state.tokens.data(), job.state.tokens.size(), False)
        return 0

    cdef int encode_segments(self, Job job) except -1 nogil:
        """Encodes the parts of `job.segment`, each followed by an empty token, into `job.state.tokens`.

        A token of NO_ID ends each segment's tokens. If origins are tracked, the tokens' spans are their origins.
        """
        cdef Part part
        cdef double total = job.state.total
        cdef vector[Part]* parts = &job.segment.parts
        run_stages(self.stages, job.segment)
        if job.segment.origins:  # A token's span is within its word, so the words must be kept apart too.
            parts = &job.segment.draft_parts
            parts.clear()
            for part in job.segment.parts:
                parts.push_back(part)
                if part.id == NO_ID:
                    parts.push_back(Part(0, 0, 0))
        job.state.tokens.clear()
        self.model.encode_all(job.segment.data, parts.data(), parts.size(), job.state)
        job.state.total = total
        return self.locate_tokens(job) if job.segment.origins else 0

    cdef int locate_tokens(self, Job job) except -1 nogil:
        """Turns spans in words into origins, and drops the token that ends each word."""
        cdef Part* token = job.state.tokens.data()
        cdef size_t kept = 0
        cdef Part part
        cdef Span span
        for part in job.segment.parts:
            while token.id != NO_ID:
                span = Span(0, 0)
                if token.end:  # Otherwise it is no token, but the word's safe total.
                    span = self.origin(job.segment, part.start + token.start, part.start + token.end, False)
                job.state.tokens[kept] = Part(span.start, span.end, token.id)
                kept, token = kept + 1, token + 1
            job.state.tokens[kept] = token[0]
            kept, token = kept + (part.id != NO_ID), token + 1
        job.state.tokens.resize(kept)
        return 0

    cdef int add_token(self, Job job, Part added) except -1 nogil:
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
    Job job, Bytes word, uint32_t size, const Part* tokens, size_t count, bint added
) except -1 with gil:
    job.words.append((word[:size], [tokens[index].id for index in range(count)], added))
    return 0


cdef int refuse_word() except -1 with gil:
    raise LimitError(f"Once normalized, the text has a single word of over {MAX_WORD >> 20} MiB. Send it in parts.")
