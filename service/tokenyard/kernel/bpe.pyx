"""Byte-pair encoding, over bytes or characters: spell the word as single symbols, then merge.

    l o w e s t -> l o w es t -> l o w est -> lo w est -> low est
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport NO_ID, Bytes, Piece, char_width, prefetch, read_char
from tokenyard.kernel.chars cimport CharTable, read_value
from tokenyard.kernel.merging cimport (
    MAX_WORDS, Reads, Word, add_symbol, ask_all, end_word, finish_reads, merge_all, merge_at, next_merge, start_word,
    word_bytes
)
from tokenyard.kernel.model cimport Model, Run, borrow, is_banned
from tokenyard.kernel.pairs cimport NO_RANK, PairTable, Rule, candidate_rule
from tokenyard.kernel.rules cimport derive_rules, list_rules
from tokenyard.kernel.shortcuts cimport Shortcuts, spell_ascii, whole_character
from tokenyard.kernel.trie cimport Trie, longest_match
from tokenyard.kernel.vocabulary cimport Vocabulary, find_token, first_slot, token_count, token_data, token_size


@cython.final
cdef class Bpe(Model):
    cdef Vocabulary vocabulary
    cdef PairTable pairs
    cdef vector[uint8_t] stands_alone  # By id: a word spelled like this token is this token.
    cdef CharTable char_ids  # id + 1
    cdef Trie frozen
    cdef Shortcuts shortcuts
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
        end_of_word = spec.end_of_word.encode()
        self.end_of_word = find_token(vocabulary, end_of_word, len(end_of_word))
        if spec.frozen_ids:
            self.frozen = Trie([token if id in spec.frozen_ids else b"" for id, token in enumerate(spec.tokens)])
        self.index_symbols()

        cdef vector[Rule] rules
        if spec.merges is None:
            derive_rules(vocabulary, spec.ranks, rules)
        else:
            list_rules(vocabulary, spec.merges, self.prefix.size(), rules)
        self.pairs.build(rules)
        self.stands_alone.assign(token_count(vocabulary), spec.ignore_merges)
        self.spell_out_tokens(rules)
        if spec.merges is None:
            self.pairs = PairTable()
            self.pairs.build(rules)
        if self.byte_level:
            self.shortcuts = Shortcuts()
            self.shortcuts.learn(vocabulary, rules, self.byte_ids)
            self.shortcuts.tabulate_ascii(self.pairs, self.byte_ids)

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

    cdef int spell_out_tokens(self, vector[Rule]& last_rules) except -1:
        """Merges each token's own text, to see whether it comes out as that token, and by which last rule.

        What happens around a stretch of text cannot reorder the merges inside it, so no other rule ever makes it.
        """
        cdef Run run = Run()
        cdef Word word
        cdef Reads reads
        cdef uint32_t id
        last_rules.clear()
        for id in range(token_count(self.vocabulary)):
            self.spell_alone(&word, token_data(self.vocabulary, id), token_size(self.vocabulary, id), &reads, run)
            merge_all(&word, 1, &reads, self.pairs, run)
            if word.count and word.symbols[0].next == word.count and word.symbols[0].id == <int32_t>id:
                self.stands_alone[id] = True
                if word.gone:
                    last_rules.push_back(candidate_rule(self.pairs, word.last_pair)[0])
        return 0

    cdef int encode(self, Bytes data, uint32_t size, Run run) except -1 nogil:
        cdef Piece word = Piece(0, size, NO_ID)
        return self.encode_group(data, &word, 1, run)

    cdef void expect(self, Bytes word, uint32_t size) noexcept nogil:
        prefetch(first_slot(self.vocabulary, word, size))

    cdef int encode_all(self, Bytes data, const Piece* pieces, size_t count, Run run) except -1 nogil:
        cdef size_t index, first = 0, words = 0
        for index in range(count):
            words += pieces[index].id == NO_ID
            if words == MAX_WORDS or index + 1 == count:
                self.encode_group(data, pieces + first, index + 1 - first, run)
                first, words = index + 1, 0
        return 0

    cdef int encode_group(self, Bytes data, const Piece* pieces, size_t count, Run run) except -1 nogil:
        """Up to MAX_WORDS words. Those that are not a token as they stand merge side by side."""
        cdef Word words[MAX_WORDS]
        cdef int32_t whole_ids[MAX_WORDS]
        cdef Reads reads
        cdef size_t index, needed = 0, seen = 0, merging = 0
        cdef Bytes word
        cdef uint32_t size
        cdef int32_t id
        for index in range(count):
            if pieces[index].id == NO_ID:
                word, size = data + pieces[index].start, pieces[index].end - pieces[index].start
                needed += word_bytes(size)
                id = max(first_slot(self.vocabulary, word, size).id, 0)
                prefetch(token_data(self.vocabulary, id))
                prefetch(&self.stands_alone[id])
        cdef char* memory = <char*>borrow(run, needed)
        reads.count, whole_ids[0] = 0, NO_ID
        for index in range(count):
            if pieces[index].id != NO_ID:
                continue
            word, size = data + pieces[index].start, pieces[index].end - pieces[index].start
            id = find_token(self.vocabulary, word, size)
            if id == NO_ID or not self.stands_alone[id] or run.sampling or is_banned(run, id):
                start_word(&words[merging], size, memory)
                self.spell(&words[merging], word, size, &reads, run)
                id, memory, merging = NO_ID, memory + word_bytes(size), merging + 1
            whole_ids[seen] = id
            seen += 1
        merge_all(words, merging, &reads, self.pairs, run)
        seen = merging = 0
        for index in range(count):
            if pieces[index].id != NO_ID:
                run.tokens.push_back(Piece(0, 0, NO_ID))
                continue
            if whole_ids[seen] == NO_ID:
                add_tokens(&words[merging], run)
                merging += 1
            else:
                run.tokens.push_back(Piece(0, pieces[index].end - pieces[index].start, whole_ids[seen]))
            seen += 1
        return 0

    cdef int spell_alone(self, Word* word, Bytes data, uint32_t size, Reads* reads, Run run) except -1 nogil:
        reads.count = 0
        start_word(word, size, borrow(run, word_bytes(size)))
        return self.spell(word, data, size, reads, run)

    cdef int spell(self, Word* word, Bytes data, uint32_t size, Reads* reads, Run run) except -1 nogil:
        """Fills `word` with single symbols. With no unknown token, what the vocabulary lacks is left out."""
        cdef uint32_t start, end = 0, at
        cdef int32_t id, unknown_start = -1
        cdef bint has_shortcuts = self.shortcuts is not None and not (run.banned or run.sampling)
        if has_shortcuts and spell_ascii(self.shortcuts, word, data, size, self.byte_ids):
            return 0
        while end < size:
            start = end
            if self.byte_level:
                id = NO_ID
                if has_shortcuts and data[start] >= 0xC0:
                    id = whole_character(self.shortcuts, data, &end, size)
                if id == NO_ID:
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
        end_word(word, size)
        ask_all(reads, word, self.pairs, run)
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
        cdef Reads reads
        cdef vector[uint8_t] is_listed = vector[uint8_t](token_count(self.vocabulary) + 1)
        for id in banned:
            is_listed[min(id, token_count(self.vocabulary))] = True
        run.banned = is_listed.data()
        self.spell_alone(&word, data, len(data), &reads, run)
        symbols = [word.symbols[at].id for at in range(word.count)]
        places, merges = list(range(word.count)), []
        while True:
            finish_reads(&reads, run)
            rank, at = divmod(<object>next_merge(&word), 2**32)
            if rank == NO_RANK:
                return symbols, merges
            merges.append((places.index(at), rank, word.symbols[at].merged_id))
            merge_at(&word, at, &reads, self.pairs)
            places.remove(word.gone)


cdef inline int add_tokens(Word* word, Run run) except -1 nogil:
    cdef uint32_t at = 0, following
    while at < word.count:
        following = word.symbols[at].next
        run.tokens.push_back(Piece(word.symbols[at].start, word.symbols[following].start, word.symbols[at].id))
        at = following
    return 0
