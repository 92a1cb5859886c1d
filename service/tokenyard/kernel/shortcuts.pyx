"""Spares byte-level BPE its first steps. Pairs of ASCII bytes have a small table of their own, and other characters
start out whole, which saves most merges in Cyrillic, Arabic or Chinese text.

Say a character's bytes, alone, become one token by merges of rank r at most. Until they have, nothing of a higher rank
merges anywhere in the word. So starting from that token changes nothing if no rule of rank r or less uses the token,
or joins a part of the character to the bytes beside it.
"""

cimport cython

from tokenyard.kernel.basics cimport char_width, is_continuation
from tokenyard.kernel.pairs cimport NO_RANK, candidate_rule, pair_of, rank_of
from tokenyard.kernel.vocabulary cimport token_count, token_data, token_size


@cython.final
cdef class Shortcuts:
    cdef int learn(self, Vocabulary vocabulary, vector[Rule]& rules, const int32_t* byte_ids) except -1:
        """`rules` has, for each token that merging can make, the one rule that makes it."""
        cdef vector[uint32_t] highest = vector[uint32_t](token_count(vocabulary))
        cdef vector[uint32_t] first_use = vector[uint32_t](token_count(vocabulary), NO_RANK)
        cdef uint32_t left, right, size, junction
        cdef Bytes head, tail
        cdef Rule rule
        self.index = CharTable()
        self.wholes.push_back(Ranked(NO_ID, 0))
        for junction in range(1 << 16):  # Bytes with no token vanish, and we cannot say what is then adjacent.
            is_known = byte_ids[junction >> 8] != NO_ID and byte_ids[junction & 0xFF] != NO_ID
            self.first_crossing.push_back(NO_RANK if is_known else 0)
        for rule in rules:
            left, right = rule.pair >> 32, <uint32_t>rule.pair
            first_use[left], first_use[right] = min(first_use[left], rule.rank), min(first_use[right], rule.rank)
            head, size, tail = token_data(vocabulary, left), token_size(vocabulary, left), token_data(vocabulary, right)
            if token_size(vocabulary, right) < char_width(tail[0]) or is_tail(head, size):
                junction = head[size - 1] << 8 | tail[0]
                self.first_crossing[junction] = min(self.first_crossing[junction], rule.rank)
        for size in range(2, 5):
            for rule in rules:
                if token_size(vocabulary, rule.id) != size:
                    continue
                highest[rule.id] = max(rule.rank, highest[rule.pair >> 32], highest[<uint32_t>rule.pair])
                head = token_data(vocabulary, rule.id)
                if char_width(head[0]) == size and first_use[rule.id] > highest[rule.id]:
                    character = head[:size].decode("utf-8", "ignore")
                    if len(character.encode()) == size:
                        self.index.fill(ord(character), ord(character), self.wholes.size())
                        self.wholes.push_back(Ranked(rule.id, highest[rule.id]))
        return 0

    cdef int tabulate_ascii(self, PairTable pairs, const int32_t* byte_ids) except -1:
        cdef uint32_t both
        for both in range(1 << 14):
            pair = pair_of(byte_ids[both >> 7], byte_ids[both & 0x7F])
            rule = candidate_rule(pairs, pair)
            self.ascii_pairs.push_back(Ranked(rule.id, rank_of(rule, pair)))
        return 0


cdef bint is_tail(Bytes token, uint32_t size) noexcept:
    """Whether a token is only the later bytes of a character."""
    cdef uint32_t at
    for at in range(size):
        if not is_continuation(token[at]):
            return False
    return True
