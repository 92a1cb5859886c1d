"""Looks up the ranks of pairs, many at a time. This changes no result, and is there only for speed.

The pair table is too large for the processor's cache, so each look-up waits for memory. Queueing a pair prefetches its
slot, and `finish_lookups` reads the slots later, so that the waits overlap.
"""

from libc.stdint cimport uint32_t, uint64_t

from tokenyard.kernel.core.basics cimport prefetch
from tokenyard.kernel.models.base cimport ModelState, is_banned, next_random
from tokenyard.kernel.models.bpe.pair_table cimport NO_RANK, Merge, PairTable, candidate_merge, pair_of, rank_of
from tokenyard.kernel.models.bpe.word cimport BLOCK, PLACE_BITS, Word

cdef enum:
    MAX_WORDS = 64  # Words that are merged side by side. Each merge queues two pairs.

cdef struct PairLookup:
    uint64_t pair
    const Merge* merge  # The slot being prefetched, which may turn out to hold another pair.
    Word* word
    uint32_t at  # The index of the pair's left symbol.

cdef struct LookupQueue:
    PairLookup pending[2 * MAX_WORDS]
    size_t count


cdef inline void queue_all_pairs(LookupQueue* queue, Word* word, PairTable pairs, ModelState state) noexcept nogil:
    cdef size_t at
    for at in range(1, word.count):
        if queue.count == 2 * MAX_WORDS:
            finish_lookups(queue, state)
        queue_pair(queue, word, at - 1, pair_of(word.symbols[at - 1].id, word.symbols[at].id), pairs)


cdef inline void queue_pair(LookupQueue* queue, Word* word, uint32_t at, uint64_t pair, PairTable pairs) noexcept nogil:
    cdef const Merge* merge = candidate_merge(pairs, pair)
    prefetch(merge)
    queue.pending[queue.count] = PairLookup(pair, merge, word, at)
    queue.count += 1


cdef inline void finish_lookups(LookupQueue* queue, ModelState state) noexcept nogil:
    """Gives each queued pair its key. A merge that is banned, or that dropout skips, is left without a rank."""
    cdef bint may_skip = state.banned or state.sampling
    cdef size_t index
    cdef uint32_t rank
    cdef PairLookup lookup
    for index in range(queue.count):
        lookup = queue.pending[index]
        rank = rank_of(lookup.merge, lookup.pair)
        if may_skip and rank != NO_RANK:
            if is_banned(state, lookup.merge.id) or state.sampling and next_random(state) < state.randomness:
                rank = NO_RANK
        lookup.word.keys[lookup.at] = rank << PLACE_BITS | lookup.at & BLOCK - 1
        lookup.word.symbols[lookup.at].merged_id = lookup.merge.id
    queue.count = 0
