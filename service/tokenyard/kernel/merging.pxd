"""BPE's loop: merge the pair of the lowest rank, the leftmost if several, until no pair has a rank.

Each pair's key is its rank and its place in a block of 32, so the smallest key in a block names the merge to make.
A longer word has a tournament tree over its blocks, which keeps a megabyte of one letter near-linear.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from tokenyard.kernel.model cimport Run, borrow, is_banned, uniform
from tokenyard.kernel.pairs cimport NO_RANK, Merge, PairTable, find_merge

cdef enum:
    PLACE_BITS = 5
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


cdef inline int start_word(Word* word, size_t most_symbols, Run run) except -1 nogil:
    cdef size_t blocks = most_symbols // BLOCK + 1
    word.tree = <uint64_t*>borrow(run, blocks * (2 * sizeof(uint64_t) + BLOCK * (sizeof(int32_t) + sizeof(Symbol))))
    word.keys = <int32_t*>(word.tree + 2 * blocks)
    word.symbols = <Symbol*>(word.keys + BLOCK * blocks)
    word.count = 0
    return 0


cdef inline void add_symbol(Word* word, int32_t id, uint32_t start) noexcept nogil:
    word.symbols[word.count] = Symbol(id, 0, start, word.count - 1, word.count + 1)
    word.count += 1


cdef inline void rank_pair(Word* word, uint32_t at, PairTable pairs, Run run) noexcept nogil:
    """Sets the key of the symbol at `at` and the next. Dropout skips a merge by leaving it without a rank."""
    cdef Merge merge = find_merge(pairs, word.symbols[at].id, word.symbols[word.symbols[at].next].id)
    if (run.banned or run.sampling) and merge.rank != NO_RANK:
        if is_banned(run, merge.id) or run.sampling and uniform(run) < run.randomness:
            merge.rank = NO_RANK
    word.keys[at] = merge.rank << PLACE_BITS | at % BLOCK
    word.symbols[at].merged_id = merge.id


cdef inline void rank_all(Word* word, uint32_t size, PairTable pairs, Run run) noexcept nogil:
    """Ends the list of symbols, at byte `size`, and sets every key."""
    cdef uint32_t at
    word.symbols[word.count] = Symbol(-1, 0, size, word.count - 1, word.count)
    cdef int32_t* last_block = word.keys + (max(word.count, 1u) - 1) // BLOCK * BLOCK
    for at in range(<uint32_t>BLOCK):
        last_block[at] = NO_KEY
    for at in range(1, word.count):
        rank_pair(word, at - 1, pairs, run)


cdef inline int32_t least_key(const int32_t* keys, uint32_t count) noexcept nogil:
    cdef int32_t least = NO_KEY
    cdef uint32_t at
    for at in range(count):
        least = min(least, keys[at])
    return least


cdef inline uint32_t merge_at(Word* word, uint32_t at, PairTable pairs, Run run) noexcept nogil:
    """Merges a symbol with the next, and returns where that one was."""
    cdef Symbol* symbol = &word.symbols[at]
    cdef uint32_t gone = symbol.next
    symbol.id, symbol.next = symbol.merged_id, word.symbols[gone].next
    word.symbols[symbol.next].previous = at
    word.keys[gone] = NO_KEY
    rank_pair(word, at, pairs, run)
    if at:
        rank_pair(word, symbol.previous, pairs, run)
    return gone


cdef inline void merge_all(Word* word, PairTable pairs, Run run) noexcept nogil:
    cdef int32_t key
    if word.count > BLOCK:
        merge_long(word, pairs, run)
        return
    while True:
        key = least_key(word.keys, word.count)
        if key >= NO_KEY:
            return
        merge_at(word, key & BLOCK - 1, pairs, run)


cdef inline void merge_long(Word* word, PairTable pairs, Run run) noexcept nogil:
    cdef uint32_t blocks = (word.count + BLOCK - 1) // BLOCK, node, at, gone
    for node in range(blocks):
        word.tree[blocks + node] = block_winner(word, node)
    for node in range(blocks - 1, 0, -1):
        word.tree[node] = min(word.tree[2 * node], word.tree[2 * node + 1])
    while word.tree[1] >> 32 != NO_RANK:
        at = <uint32_t>word.tree[1]
        gone = merge_at(word, at, pairs, run)
        replay(word, blocks, at // BLOCK)
        if gone // BLOCK != at // BLOCK:
            replay(word, blocks, gone // BLOCK)
        if at and word.symbols[at].previous // BLOCK != at // BLOCK:
            replay(word, blocks, word.symbols[at].previous // BLOCK)


cdef inline uint64_t block_winner(Word* word, uint32_t block) noexcept nogil:
    """The rank and position of a block's best pair."""
    cdef uint32_t key = least_key(word.keys + block * BLOCK, BLOCK)
    return <uint64_t>(key >> PLACE_BITS) << 32 | block * BLOCK + key % BLOCK


cdef inline void replay(Word* word, uint32_t blocks, uint32_t block) noexcept nogil:
    cdef uint32_t node = blocks + block
    cdef uint64_t winner = block_winner(word, block)
    word.tree[node] = winner
    while node > 1:
        winner = min(winner, word.tree[node ^ 1])
        node //= 2
        word.tree[node] = winner
