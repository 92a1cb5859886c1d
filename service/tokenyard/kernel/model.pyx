"""What every model has in common, and the simplest one."""

cimport cython
from libc.string cimport memcpy

from tokenyard.errors import InvalidRequestError

from tokenyard.kernel.basics cimport NO_ID
from tokenyard.kernel.vocabulary cimport Vocabulary, find_token


@cython.final
cdef class Run:
    """One call's settings and working memory. Models never change once built, so threads share them."""


cdef class Model:
    """Turns one word into tokens."""

    def __init__(self, unknown_id, byte_ids=None):
        self.unknown_id = NO_ID if unknown_id is None else unknown_id
        for byte in range(256):
            self.byte_ids[byte] = byte_ids.get(byte, NO_ID) if byte_ids else NO_ID

    cdef int encode(self, Bytes word, uint32_t size, Run run) except -1 nogil:
        raise NotImplementedError

    cdef int encode_all(self, Bytes data, const Piece* pieces, size_t count, Run run) except -1 nogil:
        """Encodes many words, which lets a model overlap their reads from memory.

        A piece that is no word comes out as a token of NO_ID. With `carries_total`, a word's tokens are
        preceded by one whose id has the bits of its `safe_total`.
        """
        cdef size_t index, first
        for index in range(count):
            first, run.total = run.tokens.size(), 0
            if pieces[index].id != NO_ID or self.carries_total:
                run.tokens.push_back(Piece(0, 0, NO_ID))
            if pieces[index].id == NO_ID:
                self.encode(data + pieces[index].start, pieces[index].end - pieces[index].start, run)
                if self.carries_total:
                    memcpy(&run.tokens[first].id, &run.safe_total, 4)
        return 0

    cdef void expect(self, Bytes word, uint32_t size) noexcept nogil:
        """A hint that this word may come soon, so that what it needs can be on its way from memory."""

    cdef void advance_total(self, const uint32_t* ids, uint32_t count, Run run) noexcept nogil:
        pass

    cdef bint has_bytes_for(self, Bytes data, uint32_t size) noexcept nogil:
        cdef uint32_t at
        for at in range(size):
            if self.byte_ids[data[at]] == NO_ID:
                return False
        return True

    cdef int add_unknown(self, uint32_t start, uint32_t end, Run run) except -1 nogil:
        if self.unknown_id == NO_ID:
            raise InvalidRequestError(
                "The text has a word or character that this tokenizer cannot spell, and it has no unknown token. "
                "Use another tokenizer for this text."
            )
        run.tokens.push_back(Piece(start, end, self.unknown_id))
        return 0


cdef class WordLevel(Model):
    cdef Vocabulary vocabulary

    def __init__(self, Vocabulary vocabulary not None, unknown_id):
        super().__init__(unknown_id)
        self.vocabulary = vocabulary
        vocabulary.build_index(None)

    cdef int encode(self, Bytes word, uint32_t size, Run run) except -1 nogil:
        cdef int32_t id = find_token(self.vocabulary, word, size)
        if id == NO_ID or is_banned(run, id):
            return self.add_unknown(0, size, run)
        run.tokens.push_back(Piece(0, size, id))
        return 0
