"""Claude's model: the split with the fewest tokens. `reference/claude.py` is the plain version.

This is Unigram's search with equal scores. It goes by bytes, because a token may end inside a character.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t

from tokenyard.kernel.core.basics cimport NO_ID, Bytes, Part
from tokenyard.kernel.core.trie cimport Node, Trie, node_id, step
from tokenyard.kernel.models.base cimport ModelState, TokenizerModel, scratch_memory

cdef struct Split:
    # The best split of the word from some position to its end.
    uint32_t tokens
    uint32_t first_end
    int32_t first_id


@cython.auto_pickle(True)
cdef class FewestTokens(TokenizerModel):
    cdef Trie trie

    def __init__(self, tokens):
        super().__init__(None)
        if len({token for token in tokens if len(token) == 1}) < 256:
            raise ValueError("every byte must be a token")
        self.trie = Trie(tokens)

    cdef int encode(self, Bytes word, uint32_t size, ModelState state) except -1 nogil:
        cdef Split* best = <Split*>scratch_memory(state, (<size_t>size + 1) * sizeof(Split))
        cdef Split found
        cdef Node node
        cdef uint32_t start = size, end
        best[size].tokens = 0
        while start:
            start -= 1
            node, end, found = self.trie.nodes[0], start, Split(size + 1, size, NO_ID)
            while end < size and step(self.trie, &node, word[end]):
                end += 1
                if node_id(node) != NO_ID and best[end].tokens < found.tokens:
                    found = Split(best[end].tokens + 1, end, node_id(node))
            best[start] = found
        while start < size:
            state.tokens.push_back(Part(start, best[start].first_end, best[start].first_id))
            start = best[start].first_end
        return 0
