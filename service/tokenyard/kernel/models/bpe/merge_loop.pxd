"""BPE's loop: merge the pair of the lowest rank, the leftmost if several, until no pair has a rank.

`reference/bpe.py` is the plain version. This one differs in two ways: a merge looks up only the two pairs that it has
changed, and several words take turns, so that their look-ups overlap.
"""

from libc.stdint cimport uint32_t, uint64_t

from tokenyard.kernel.core.basics cimport trailing_zeros
from tokenyard.kernel.models.base cimport ModelState
from tokenyard.kernel.models.bpe.best_pair cimport next_merge
from tokenyard.kernel.models.bpe.lookups cimport MAX_WORDS, LookupQueue, finish_lookups, queue_pair
from tokenyard.kernel.models.bpe.pair_table cimport NO_RANK, PairTable, pair_of
from tokenyard.kernel.models.bpe.word cimport NO_KEY, Symbol, Word


cdef inline void merge_at(Word* word, uint32_t at, LookupQueue* queue, PairTable pairs) noexcept nogil:
    """Joins the symbol at `at` with the next, and queues the two pairs that the new symbol is in."""
    cdef Symbol* symbols = word.symbols
    cdef uint32_t absorbed = symbols[at].next, following = symbols[absorbed].next, previous = symbols[at].previous
    word.merged, word.absorbed, word.last_pair = at, absorbed, pair_of(symbols[at].id, symbols[absorbed].id)
    symbols[at].id, symbols[at].next, symbols[following].previous = symbols[at].merged_id, following, at
    word.keys[absorbed] = NO_KEY
    # The first symbol is its own `previous`. To spare a branch we queue that pair anyway; the next overwrites it.
    queue_pair(queue, word, previous, pair_of(symbols[previous].id, symbols[at].id), pairs)
    queue_pair(queue, word, at, pair_of(symbols[at].id, symbols[following].id), pairs)


cdef inline void merge_all(
    Word* words, size_t count, LookupQueue* queue, PairTable pairs, ModelState state
) noexcept nogil:
    """Each round makes one merge in every word that still has a pair with a rank."""
    cdef uint32_t places[MAX_WORDS]
    cdef uint64_t active = (<uint64_t>2 << count - 1) - 1 if count else 0, left, winner  # A bit for each word.
    cdef size_t index
    while active:
        finish_lookups(queue, state)
        left = active
        while left:
            index, left = trailing_zeros(left), left & left - 1
            winner = next_merge(&words[index])
            places[index] = <uint32_t>winner
            active ^= <uint64_t>(winner >> 32 == NO_RANK) << index
        left = active
        while left:
            index, left = trailing_zeros(left), left & left - 1
            merge_at(&words[index], places[index], queue, pairs)
