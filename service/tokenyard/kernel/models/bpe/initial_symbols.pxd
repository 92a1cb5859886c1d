cimport cython
from libc.stdint cimport int32_t, uint32_t
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport NO_ID, Bytes
from tokenyard.kernel.core.chars cimport CharTable, read_value
from tokenyard.kernel.core.table cimport Table
from tokenyard.kernel.core.vocabulary cimport Vocabulary
from tokenyard.kernel.models.bpe.pair_table cimport Merge, PairTable
from tokenyard.kernel.models.bpe.word cimport BLOCK, PLACE_BITS, Symbol, Word, end_word

cdef struct RankedToken:
    int32_t id
    uint32_t rank


@cython.final
cdef class InitialSymbols:
    cdef CharTable index  # By character: its place in `characters`, or 0 if it must start as bytes.
    cdef Table[RankedToken] characters  # A character's token, and the highest rank among the merges that make it.
    cdef Table[RankedToken] ascii_pairs  # By first byte << 7 | second: the token that they merge into, and its rank.
    # By first byte << 8 | second: the lowest rank of a merge across the two that takes only part of a character.
    cdef Table[uint32_t] first_crossing

    cdef int tabulate_characters(self, Vocabulary vocabulary, vector[Merge]& merges, const int32_t* byte_ids) except -1
    cdef int tabulate_ascii(self, PairTable pairs, const int32_t* byte_ids) except -1


cdef inline bint add_ascii_symbols(
    InitialSymbols initial, Word* word, Bytes data, uint32_t size, const int32_t* byte_ids
) noexcept nogil:
    """Fills `word` with its symbols and their keys, if it is all ASCII. Returns whether it is."""
    cdef uint32_t at
    cdef RankedToken pair
    for at in range(size):
        if data[at] >= 0x80 or byte_ids[data[at]] == NO_ID:
            return False
    word.count = size
    end_word(word, size)
    word.symbols[size - 1] = Symbol(byte_ids[data[size - 1]], 0, size - 1, size - 2, size)
    for at in range(size - 1):
        pair = initial.ascii_pairs[data[at] << 7 | data[at + 1]]
        word.symbols[at] = Symbol(byte_ids[data[at]], pair.id, at, at - 1, at + 1)
        word.keys[at] = pair.rank << PLACE_BITS | at & BLOCK - 1
    word.symbols[0].previous = 0
    return True


cdef inline int32_t whole_character(InitialSymbols initial, Bytes word, uint32_t* at, uint32_t size) noexcept nogil:
    """The token for the character at `at`, which moves past it, if its bytes are sure to become that. Else NO_ID."""
    cdef uint32_t start = at[0], end = start
    cdef RankedToken whole = initial.characters[read_value(initial.index, word, &end)]
    if start and initial.first_crossing[word[start - 1] << 8 | word[start]] <= whole.rank:
        return NO_ID
    if end < size and initial.first_crossing[word[end - 1] << 8 | word[end]] <= whole.rank:
        return NO_ID
    if whole.id != NO_ID:
        at[0] = end
    return whole.id
