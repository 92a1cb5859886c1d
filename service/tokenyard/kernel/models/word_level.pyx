"""The word-level model: a word is one token, or the unknown token. `reference/word_level.py` is the plain version."""

cimport cython
from libc.stdint cimport int32_t, uint32_t

from tokenyard.kernel.core.basics cimport NO_ID, Bytes, Part
from tokenyard.kernel.core.vocabulary cimport Vocabulary, find_token
from tokenyard.kernel.models.base cimport ModelState, TokenizerModel, is_banned


@cython.auto_pickle(True)
cdef class WordLevel(TokenizerModel):
    cdef Vocabulary vocabulary

    def __init__(self, Vocabulary vocabulary not None, unknown_id):
        super().__init__(unknown_id)
        self.vocabulary = vocabulary
        vocabulary.build_index(None)

    cdef int encode(self, Bytes word, uint32_t size, ModelState state) except -1 nogil:
        cdef int32_t id = find_token(self.vocabulary, word, size)
        if id == NO_ID or is_banned(state, id):
            return self.add_unknown(0, size, state)
        state.tokens.push_back(Part(0, size, id))
        return 0
