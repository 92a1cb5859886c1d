cimport cython
from libc.stdint cimport int32_t, uint32_t
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport NO_ID, Bytes
from tokenyard.kernel.chars cimport CharTable, read_value
from tokenyard.kernel.merging cimport BLOCK, PLACE_BITS, Symbol, Word, end_word
from tokenyard.kernel.pairs cimport PairTable, Rule
from tokenyard.kernel.vocabulary cimport Vocabulary

cdef struct Ranked:
    int32_t id
    uint32_t rank


@cython.final
cdef class Shortcuts:
    cdef CharTable index
    cdef vector[Ranked] wholes  # Each with the highest rank among the merges that make it.
    cdef vector[Ranked] ascii_pairs
    cdef vector[uint32_t] first_crossing  # By two bytes: the lowest rank that takes part of a character across them.

    cdef int learn(self, Vocabulary vocabulary, vector[Rule]& rules, const int32_t* byte_ids) except -1
    cdef int tabulate_ascii(self, PairTable pairs, const int32_t* byte_ids) except -1


cdef inline bint spell_ascii(
    Shortcuts shortcuts, Word* word, Bytes data, uint32_t size, const int32_t* byte_ids
) noexcept nogil:
    """Fills `word` with its symbols and their keys, if it is all ASCII. Returns whether it is."""
    cdef uint32_t at
    cdef Ranked pair
    for at in range(size):
        if data[at] >= 0x80 or byte_ids[data[at]] == NO_ID:
            return False
    word.count = size
    end_word(word, size)
    word.symbols[size - 1] = Symbol(byte_ids[data[size - 1]], 0, size - 1, size - 2, size)
    for at in range(size - 1):
        pair = shortcuts.ascii_pairs[data[at] << 7 | data[at + 1]]
        word.symbols[at] = Symbol(byte_ids[data[at]], pair.id, at, at - 1, at + 1)
        word.keys[at] = pair.rank << PLACE_BITS | at & BLOCK - 1
    word.symbols[0].previous = 0
    return True


cdef inline int32_t whole_character(Shortcuts shortcuts, Bytes word, uint32_t* at, uint32_t size) noexcept nogil:
    """The token for the character at `at`, which moves past it, if its bytes are sure to become that. Else NO_ID."""
    cdef uint32_t start = at[0], end = start
    cdef Ranked whole = shortcuts.wholes[read_value(shortcuts.index, word, &end)]
    if start and shortcuts.first_crossing[word[start - 1] << 8 | word[start]] <= whole.rank:
        return NO_ID
    if end < size and shortcuts.first_crossing[word[end - 1] << 8 | word[end]] <= whole.rank:
        return NO_ID
    if whole.id != NO_ID:
        at[0] = end
    return whole.id
