"""BPE's loop: merge the pair of the lowest rank, the leftmost if several, until no pair has a rank.

Each pair's key is its rank and its place in a block, so the smallest key in a block names the merge to make. A word
longer than a block has a tournament tree over its blocks, which keeps a megabyte of one letter near-linear.

Each merge waits for two reads from a table too large for the processor's cache. So several words merge in turn, and
their reads are all asked for before any is used.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from tokenyard.kernel.basics cimport prefetch
from tokenyard.kernel.model cimport Run, is_banned, uniform
from tokenyard.kernel.pairs cimport NO_RANK, PairTable, Rule, candidate_rule, pair_of, rank_of
from tokenyard.kernel.vector cimport least_of_32

cdef enum:
    MAX_WORDS = 64
    ROW = 32
    PLACE_BITS = 7
    BLOCK = 1 << PLACE_BITS
    NO_KEY = NO_RANK << PLACE_BITS

cdef struct Symbol:
    int32_t id
    int32_t merged_id  # What it and the next would become.
    uint32_t start
    uint32_t previous
    uint32_t next

cdef struct Word:
    # A linked list in an array. Symbol 0 is never merged away, and the one at `count` marks the end.
    Symbol* symbols
    int32_t* keys
    uint64_t* tree
    uint32_t count
    uint32_t merged, gone  # The two symbols of the last merge. `gone` is 0 before the first.
    uint64_t last_pair

cdef struct Read:
    uint64_t pair
    const Rule* rule
    Word* word
    uint32_t at

cdef struct Reads:
    Read pending[2 * MAX_WORDS]
    size_t count


cdef inline size_t word_bytes(size_t size) noexcept nogil:
    """The memory for a word of this many bytes: a symbol each, one for `</w>`, and one to mark the end."""
    return (size // ROW + 1) * (2 * sizeof(uint64_t) + ROW * sizeof(int32_t)) + (size + 3) // 2 * 2 * sizeof(Symbol)


cdef inline void start_word(Word* word, size_t size, void* memory) noexcept nogil:
    cdef size_t rows = size // ROW + 1
    word.tree = <uint64_t*>memory
    word.keys = <int32_t*>(word.tree + 2 * rows)
    word.symbols = <Symbol*>(word.keys + ROW * rows)
    word.count = word.gone = 0


cdef inline void add_symbol(Word* word, int32_t id, uint32_t start) noexcept nogil:
    word.symbols[word.count] = Symbol(id, 0, start, max(word.count, 1u) - 1, word.count + 1)
    word.count += 1


cdef inline void end_word(Word* word, uint32_t size) noexcept nogil:
    """Ends the list of symbols, at byte `size`."""
    cdef size_t at
    word.symbols[word.count] = Symbol(-1, 0, size, 0, word.count)
    cdef int32_t* last_row = word.keys + (max(word.count, 1u) - 1) // ROW * ROW
    for at in range(<size_t>ROW):
        last_row[at] = NO_KEY


cdef inline void ask_all(Reads* reads, Word* word, PairTable pairs, Run run) noexcept nogil:
    cdef size_t at
    for at in range(1, word.count):
        if reads.count == 2 * MAX_WORDS:
            finish_reads(reads, run)
        ask(reads, word, at - 1, pair_of(word.symbols[at - 1].id, word.symbols[at].id), pairs)


cdef inline void ask(Reads* reads, Word* word, uint32_t at, uint64_t pair, PairTable pairs) noexcept nogil:
    cdef const Rule* rule = candidate_rule(pairs, pair)
    prefetch(rule)
    reads.pending[reads.count] = Read(pair, rule, word, at)
    reads.count += 1


cdef inline void finish_reads(Reads* reads, Run run) noexcept nogil:
    """Sets the keys that were asked for. Dropout skips a merge by leaving it without a rank."""
    cdef bint is_choosy = run.banned or run.sampling
    cdef size_t index
    cdef uint32_t rank
    cdef Read read
    for index in range(reads.count):
        read = reads.pending[index]
        rank = rank_of(read.rule, read.pair)
        if is_choosy and rank != NO_RANK:
            if is_banned(run, read.rule.id) or run.sampling and uniform(run) < run.randomness:
                rank = NO_RANK
        read.word.keys[read.at] = rank << PLACE_BITS | read.at & BLOCK - 1
        read.word.symbols[read.at].merged_id = read.rule.id
    reads.count = 0


cdef inline void merge_at(Word* word, uint32_t at, Reads* reads, PairTable pairs) noexcept nogil:
    cdef Symbol* symbols = word.symbols
    cdef uint32_t gone = symbols[at].next, following = symbols[gone].next, previous = symbols[at].previous
    word.merged, word.gone, word.last_pair = at, gone, pair_of(symbols[at].id, symbols[gone].id)
    symbols[at].id, symbols[at].next, symbols[following].previous = symbols[at].merged_id, following, at
    word.keys[gone] = NO_KEY
    # The first symbol is its own `previous`. That read is wrong, and the second one overwrites it.
    ask(reads, word, previous, pair_of(symbols[previous].id, symbols[at].id), pairs)
    ask(reads, word, at, pair_of(symbols[at].id, symbols[following].id), pairs)


cdef inline void merge_all(Word* words, size_t count, Reads* reads, PairTable pairs, Run run) noexcept nogil:
    cdef Word* active[MAX_WORDS]
    cdef uint32_t places[MAX_WORDS]
    cdef size_t index, kept
    cdef uint64_t winner
    for index in range(count):
        active[index] = &words[index]
    while count:
        finish_reads(reads, run)
        kept = 0
        for index in range(count):
            winner = next_merge(active[index])
            active[kept], places[kept] = active[index], <uint32_t>winner
            kept += winner >> 32 != NO_RANK
        count = kept
        for index in range(count):
            merge_at(active[index], places[index], reads, pairs)


cdef inline uint64_t next_merge(Word* word) noexcept nogil:
    """The rank and position of a word's best pair."""
    if word.count <= BLOCK:
        return block_winner(word, 0)
    cdef uint32_t blocks = (word.count + BLOCK - 1) // BLOCK, node
    if word.gone:
        node = word.symbols[word.merged].previous // BLOCK
        replay(word, blocks, node)
        if word.merged // BLOCK != node:
            replay(word, blocks, word.merged // BLOCK)
        if word.gone // BLOCK != word.merged // BLOCK:
            replay(word, blocks, word.gone // BLOCK)
    else:
        for node in range(blocks):
            word.tree[blocks + node] = block_winner(word, node)
        for node in range(blocks - 1, 0, -1):
            word.tree[node] = min(word.tree[2 * node], word.tree[2 * node + 1])
    return word.tree[1]


cdef inline uint64_t block_winner(Word* word, uint32_t block) noexcept nogil:
    cdef uint32_t start = block * BLOCK, row = start + ROW, end = min(start + BLOCK, word.count)
    cdef uint32_t key = least_of_32(word.keys + start)
    while row < end:
        key = min(key, <uint32_t>least_of_32(word.keys + row))
        row += ROW
    return <uint64_t>(key >> PLACE_BITS) << 32 | start + (key & BLOCK - 1)


cdef inline void replay(Word* word, uint32_t blocks, uint32_t block) noexcept nogil:
    cdef uint32_t node = blocks + block
    cdef uint64_t winner = block_winner(word, block)
    word.tree[node] = winner
    while node > 1:
        winner = min(winner, word.tree[node ^ 1])
        node //= 2
        word.tree[node] = winner
