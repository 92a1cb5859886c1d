"""Byte-pair encoding, over bytes or characters: spell the word as single symbols, then merge.

    l o w e s t -> l o w es t -> l o w est -> lo w est -> low est
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from tokenyard.errors import ArtifactError

from tokenyard.kernel.basics cimport NO_ID, Bytes, Piece, char_width, read_char
from tokenyard.kernel.chars cimport CharTable, read_value
from tokenyard.kernel.merging cimport NO_KEY, PLACE_BITS, Word, add_symbol, merge_all, merge_at, rank_all, start_word
from tokenyard.kernel.model cimport Model, Run, is_banned
from tokenyard.kernel.pairs cimport Merge, PairTable, Rule, pair_of
from tokenyard.kernel.trie cimport Trie, longest_match
from tokenyard.kernel.vocabulary cimport Vocabulary, find_token, token_count, token_data, token_size


@cython.final
cdef class Bpe(Model):
    cdef Vocabulary vocabulary
    cdef PairTable pairs
    cdef vector[uint8_t] stands_alone  # By id: a word spelled like this token is this token.
    cdef CharTable char_ids  # id + 1
    cdef Trie frozen
    cdef string prefix, suffix
    cdef int32_t end_of_word
    cdef bint byte_level, byte_fallback, fuse_unknown, has_affixes

    def __init__(self, spec, Vocabulary vocabulary not None, byte_ids):
        super().__init__(spec.unknown_id, byte_ids)
        self.vocabulary, self.pairs, self.char_ids = vocabulary, PairTable(), CharTable()
        self.byte_level, self.byte_fallback, self.fuse_unknown = spec.byte_level, spec.byte_fallback, spec.fuse_unknown
        self.prefix, self.suffix = spec.prefix.encode(), spec.suffix.encode()
        self.has_affixes = bool(spec.prefix or spec.suffix)
        vocabulary.build_index(spec.excluded | spec.frozen_ids)
        self.end_of_word = self.id_of(spec.end_of_word.encode())
        if spec.frozen_ids:
            self.frozen = Trie([token if id in spec.frozen_ids else b"" for id, token in enumerate(spec.tokens)])
        self.index_symbols()

        cdef vector[Rule] rules
        if spec.merges is None:
            self.derive_rules(spec.ranks, rules)
        else:
            self.list_rules(spec.merges, rules)
        self.pairs.build(rules)
        self.stands_alone.assign(token_count(vocabulary), spec.ignore_merges)
        if not spec.ignore_merges:
            self.find_standing_alone()

    cdef int32_t id_of(self, bytes token) noexcept:
        return find_token(self.vocabulary, token, len(token))

    cdef int index_symbols(self) except -1:
        cdef uint32_t id, size, code, at
        cdef Bytes token
        for id in range(token_count(self.vocabulary)):
            token, size, at = token_data(self.vocabulary, id), token_size(self.vocabulary, id), 0
            if self.byte_level:
                if size == 1:
                    self.byte_ids[token[0]] = find_token(self.vocabulary, token, 1)
            elif size and size == char_width(token[0]):
                code = read_char(token, &at)
                self.char_ids.fill(code, code, find_token(self.vocabulary, token, size) + 1)
        return 0

    cdef int list_rules(self, merges, vector[Rule]& rules) except -1:
        # Of a pair that is listed twice, the later counts.
        for (left, right), rank in {pair: rank for rank, pair in enumerate(merges)}.items():
            merged = self.vocabulary[left] + self.vocabulary[right][self.prefix.size():]
            if self.id_of(merged) == NO_ID:
                raise ArtifactError(f"merge {rank + 1} makes {merged!r}, which is not in the vocabulary.")
            rules.push_back(Rule(pair_of(left, right), Merge(rank, self.id_of(merged))))
        return 0

    cdef int derive_rules(self, ranks, vector[Rule]& rules) except -1:
        """A rule for each way to write a token as two."""
        cdef uint32_t id, size, cut, rank
        cdef int32_t left, right
        cdef Bytes token
        for id in range(token_count(self.vocabulary)):
            token, size = token_data(self.vocabulary, id), token_size(self.vocabulary, id)
            if find_token(self.vocabulary, token, size) != <int32_t>id:
                continue
            rank = id if ranks is None else ranks[id]
            for cut in range(1, size):
                left = find_token(self.vocabulary, token, cut)
                right = NO_ID if left == NO_ID else find_token(self.vocabulary, token + cut, size - cut)
                if right != NO_ID:
                    rules.push_back(Rule(pair_of(left, right), Merge(rank, id)))
        return 0

    cdef int find_standing_alone(self) except -1:
        cdef Run run = Run()
        cdef uint32_t id
        for id in range(token_count(self.vocabulary)):
            run.tokens.clear()
            self.encode(token_data(self.vocabulary, id), token_size(self.vocabulary, id), run)
            self.stands_alone[id] = run.tokens.size() == 1 and run.tokens[0].id == <int32_t>id
        return 0

    cdef int encode(self, Bytes data, uint32_t size, Run run) except -1 nogil:
        cdef int32_t id = find_token(self.vocabulary, data, size)
        if id != NO_ID and self.stands_alone[id] and not run.sampling and not is_banned(run, id):
            run.tokens.push_back(Piece(0, size, id))
            return 0
        cdef Word word
        self.spell(&word, data, size, run)
        merge_all(&word, self.pairs, run)
        cdef uint32_t at = 0, following
        while at < word.count:
            following = word.symbols[at].next
            run.tokens.push_back(Piece(word.symbols[at].start, word.symbols[following].start, word.symbols[at].id))
            at = following
        return 0

    cdef int spell(self, Word* word, Bytes data, uint32_t size, Run run) except -1 nogil:
        """Fills `word` with single symbols. With no unknown token, what the vocabulary lacks is left out."""
        cdef uint32_t start, end = 0, at
        cdef int32_t id, unknown_start = -1
        start_word(word, <size_t>size + 1, run)
        while end < size:
            start = end
            if self.byte_level:
                id, end = self.byte_ids[data[start]], start + 1
            else:
                id = self.read_symbol(data, &end, size)
            if id != NO_ID and not is_banned(run, id):
                self.close_unknown(word, &unknown_start)
                add_symbol(word, id, start)
            elif self.byte_fallback and self.has_bytes_for(data + start, end - start):
                for at in range(start, end):
                    add_symbol(word, self.byte_ids[data[at]], at)
                if unknown_start >= 0:  # As in `tokenizers`, an open unknown comes out after these.
                    unknown_start = end - 1
            elif self.unknown_id != NO_ID and not (self.fuse_unknown and unknown_start >= 0):
                self.close_unknown(word, &unknown_start)
                unknown_start = start
        self.close_unknown(word, &unknown_start)
        if self.end_of_word != NO_ID:
            add_symbol(word, self.end_of_word, size)
        rank_all(word, size, self.pairs, run)
        return 0

    cdef inline void close_unknown(self, Word* word, int32_t* start) noexcept nogil:
        if start[0] >= 0:
            add_symbol(word, self.unknown_id, start[0])
            start[0] = -1

    cdef inline int32_t read_symbol(self, Bytes data, uint32_t* at, uint32_t size) except -2 nogil:
        cdef uint32_t start = at[0]
        cdef int32_t id
        if self.frozen is not None:
            id = longest_match(self.frozen, self.frozen.nodes[0], data, at, size, NULL)
            if id != NO_ID:
                return id
        id = <int32_t>read_value(self.char_ids, data, at) - 1
        return self.affixed_id(data, start, at[0], size) if self.has_affixes else id

    cdef int32_t affixed_id(self, Bytes data, uint32_t start, uint32_t end, uint32_t size) except -2 nogil:
        cdef string spelled
        if start:
            spelled.append(self.prefix)
        spelled.append(<const char*>data + start, end - start)
        if end == size:
            spelled.append(self.suffix)
        return find_token(self.vocabulary, <Bytes>spelled.data(), spelled.size())

    def trace(self, bytes data, banned):
        """A short word's first symbols, and each merge in order as (index of its left symbol, rank, id)."""
        cdef Run run = Run()
        cdef Word word
        cdef vector[uint8_t] is_listed = vector[uint8_t](token_count(self.vocabulary) + 1)
        for id in banned:
            is_listed[min(id, token_count(self.vocabulary))] = True
        run.banned = is_listed.data()
        self.spell(&word, data, len(data), run)
        symbols = [word.symbols[at].id for at in range(word.count)]
        places, merges = list(range(word.count)), []
        while places:
            rank, at = min([(word.keys[at] >> PLACE_BITS, at) for at in places])
            if rank == NO_KEY >> PLACE_BITS:
                break
            merges.append((places.index(at), rank, word.symbols[at].merged_id))
            places.remove(merge_at(&word, at, self.pairs, run))
        return symbols, merges
