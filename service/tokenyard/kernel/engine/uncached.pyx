"""Encodes one segment without the cache: the segment stages, then the model. Offsets are made here."""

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
