"""What every tokenizer model has in common."""

cimport cython
from libc.string cimport memcpy

from tokenyard.errors import InvalidRequestError

from tokenyard.kernel.core.basics cimport NO_ID


@cython.final
cdef class ModelState:
    """One call's settings and working memory. Models never change once built, so threads share them."""


@cython.auto_pickle(True)
cdef class TokenizerModel:
    """Turns one word into tokens."""

    def __init__(self, unknown_id, byte_ids=None):
        self.unknown_id = NO_ID if unknown_id is None else unknown_id
        for byte in range(256):
            self.byte_ids[byte] = byte_ids.get(byte, NO_ID) if byte_ids else NO_ID

    cdef int encode(self, Bytes word, uint32_t size, ModelState state) except -1 nogil:
        raise NotImplementedError

    cdef int encode_all(self, Bytes data, const Part* parts, size_t count, ModelState state) except -1 nogil:
        """Encodes many words, which lets a model overlap their reads from memory.

        A part that is no word comes out as a token of NO_ID. With `carries_total`, a word's tokens are
        preceded by one whose id has the bits of its `safe_total`.
        """
        cdef size_t index, first
        for index in range(count):
            first, state.total = state.tokens.size(), 0
            if parts[index].id != NO_ID or self.carries_total:
                state.tokens.push_back(Part(0, 0, NO_ID))
            if parts[index].id == NO_ID:
                self.encode(data + parts[index].start, parts[index].end - parts[index].start, state)
                if self.carries_total:
                    memcpy(&state.tokens[first].id, &state.safe_total, 4)
        return 0

    cdef void prefetch_word(self, Bytes word, uint32_t size) noexcept nogil:
        """Starts loading what this word will need from memory, because it will be encoded soon."""

    cdef void advance_total(self, const uint32_t* ids, uint32_t count, ModelState state) noexcept nogil:
        """Adds the scores of tokens that came from the cache to the running total, as encoding them would have."""

    cdef bint has_bytes_for(self, Bytes data, uint32_t size) noexcept nogil:
        cdef uint32_t at
        for at in range(size):
            if self.byte_ids[data[at]] == NO_ID:
                return False
        return True

    cdef int add_unknown(self, uint32_t start, uint32_t end, ModelState state) except -1 nogil:
        if self.unknown_id == NO_ID:
            raise InvalidRequestError(
                "The text has a word or character that this tokenizer cannot spell, and it has no unknown token. "
                "Use another tokenizer for this text."
            )
        state.tokens.push_back(Part(start, end, self.unknown_id))
        return 0
