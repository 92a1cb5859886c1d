"""Finds the pair to merge next, for the BPE and WordPiece trainers.

The distinct words lie end to end in one array of slots, in the order the corpus first shows them. Each slot is on
two lists: its word's symbols, and the occurrences of the pair that starts there. So a merge costs one step for each
occurrence, however long the word, and the head of a pair's list is its first occurrence, which breaks ties.

`reference/train_merges.py` is the plain version.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

cdef enum:
    NONE = -1

cdef struct Slot:
    int32_t symbol, word  # The symbol here, and the index of the word that it is in.
    int32_t before, after  # Its neighbours in the word.
    int32_t pair  # This symbol and the one after it.
    int32_t earlier, later  # That pair's other occurrences.

cdef struct Pair:
    int64_t count  # Its occurrences in the corpus.
    int32_t left, right  # Its symbols.
    int32_t first, last  # The slots at the ends of its list of occurrences.
    int32_t place  # In the heap.
    bint stale  # Its entry in the heap is out of date.

cdef struct Entry:
    # A pair in the heap. Of equal scores, the one with the earlier `first` slot wins.
    double score
    int32_t first, pair


cdef inline bint beats(Entry a, Entry b) noexcept:
    return a.score > b.score or (a.score == b.score and a.first < b.first)


cdef class MergeLearner:
    cdef bint by_likelihood
    cdef int64_t min_count
    cdef vector[Slot] slots
    cdef vector[Pair] pairs
    cdef vector[Entry] heap
    cdef vector[int32_t] stale
    cdef vector[int64_t] word_counts, symbol_counts
    cdef vector[vector[int32_t]] pairs_of_symbol
    # A pair gains occurrences only while its younger symbol is made, so older pairs need no look-up.
    cdef unordered_map[uint64_t, int32_t] new_pairs

    def __init__(self, words, int32_t alphabet_size, *, bint by_likelihood=False, int64_t min_count=1):
        self.by_likelihood, self.min_count = by_likelihood, min_count
        self.symbol_counts.resize(alphabet_size)
        self.pairs_of_symbol.resize(alphabet_size)
        for symbols, count in words:
            self.add_word(symbols, count)
        self.refresh()

    def best(self):
        if self.heap.empty() or self.heap[0].score == 0:
            return None
        cdef Pair pair = self.pairs[self.heap[0].pair]
        return pair.left, pair.right, self.heap[0].score

    def merge(self):
        cdef int32_t chosen = self.top(), symbol = self.symbol_counts.size()
        self.symbol_counts.push_back(0)
        self.pairs_of_symbol.resize(symbol + 1)
        while self.pairs[chosen].first != NONE:
            self.merge_at(self.pairs[chosen].first, symbol)
        if self.by_likelihood:
            self.rescore_pairs_of(self.pairs[chosen].left)
            self.rescore_pairs_of(self.pairs[chosen].right)
        self.refresh()

    def skip(self):
        cdef int32_t chosen = self.top()
        while self.pairs[chosen].first != NONE:
            self.unlink(self.pairs[chosen].first)
        self.refresh()

    cdef int32_t top(self) except -1:
        if self.best() is None:
            raise IndexError("No pair is left.")
        return self.heap[0].pair

    cdef void add_word(self, symbols, int64_t count):
        cdef int32_t symbol, here, before = NONE, word = self.word_counts.size()
        self.word_counts.push_back(count)
        for symbol in symbols:
            if not 0 <= symbol < <int64_t>self.symbol_counts.size():
                raise ValueError(f"Symbol {symbol} is outside the alphabet.")
            here = self.slots.size()
            if here == INT32_MAX:
                raise MemoryError
            self.slots.push_back(Slot(symbol, word, before, NONE, NONE, NONE, NONE))
            self.symbol_counts[symbol] += count
            if before != NONE:
                self.slots[before].after = here
                self.link(before)
            before = here

    cdef void merge_at(self, int32_t here, int32_t symbol):
        cdef Slot* slot = &self.slots[here]
        cdef Slot* absorbed = &self.slots[slot.after]
        cdef int64_t count = self.word_counts[slot.word]
        if slot.before != NONE:
            self.unlink(slot.before)
        self.unlink(here)
        self.unlink(slot.after)
        self.symbol_counts[slot.symbol] -= count
        self.symbol_counts[absorbed.symbol] -= count
        self.symbol_counts[symbol] += count
        slot.symbol, slot.after = symbol, absorbed.after
        if slot.before != NONE:
            self.link(slot.before)
        if slot.after != NONE:
            self.slots[slot.after].before = here
            self.link(here)

    cdef void link(self, int32_t here):
        """Counts the pair that starts here. Callers go from left to right, which keeps each list in order."""
        cdef Slot* slot = &self.slots[here]
        slot.pair = self.find_pair(slot.symbol, self.slots[slot.after].symbol)
        cdef Pair* pair = &self.pairs[slot.pair]
        slot.earlier, slot.later = pair.last, NONE
        if pair.last == NONE:
            pair.first = here
        else:
            self.slots[pair.last].later = here
        pair.last = here
        pair.count += self.word_counts[slot.word]

    cdef void unlink(self, int32_t here):
        cdef Slot* slot = &self.slots[here]
        if slot.pair == NONE:
            return
        cdef Pair* pair = &self.pairs[slot.pair]
        if slot.earlier == NONE:
            pair.first = slot.later
        else:
            self.slots[slot.earlier].later = slot.later
        if slot.later == NONE:
            pair.last = slot.earlier
        else:
            self.slots[slot.later].earlier = slot.earlier
        pair.count -= self.word_counts[slot.word]
        self.mark_stale(slot.pair)
        slot.pair = NONE

    cdef int32_t find_pair(self, int32_t left, int32_t right) except -1:
        cdef uint64_t key = <uint64_t>left << 32 | <uint64_t>right
        if self.new_pairs.count(key):
            return self.new_pairs[key]
        cdef int32_t index = self.pairs.size()
        self.new_pairs[key] = index
        self.pairs.push_back(Pair(0, left, right, NONE, NONE, NONE, False))
        self.mark_stale(index)
        if self.by_likelihood:
            self.pairs_of_symbol[left].push_back(index)
            self.pairs_of_symbol[right].push_back(index)
        return index

    cdef void rescore_pairs_of(self, int32_t symbol):
        """A symbol that grew rarer raises the likelihood score of every pair that it is in."""
        cdef vector[int32_t] alive
        for index in self.pairs_of_symbol[symbol]:
            if self.pairs[index].count >= self.min_count:
                alive.push_back(index)
                self.mark_stale(index)
        self.pairs_of_symbol[symbol].swap(alive)

    cdef inline void mark_stale(self, int32_t index):
        if not self.pairs[index].stale:
            self.pairs[index].stale = True
            self.stale.push_back(index)

    cdef void refresh(self):
        cdef Pair* pair
        cdef double score
        for index in self.stale:
            pair = &self.pairs[index]
            pair.stale = False
            score = pair.count if pair.count >= self.min_count else 0
            if score and self.by_likelihood:
                # One rounding, so that equal fractions tie.
                score /= <double>self.symbol_counts[pair.left] * self.symbol_counts[pair.right]
            if pair.place != NONE:
                self.sift(pair.place, Entry(score, pair.first, index))
            elif score:
                self.heap.resize(self.heap.size() + 1)
                self.sift(self.heap.size() - 1, Entry(score, pair.first, index))
        self.stale.clear()
        self.new_pairs = unordered_map[uint64_t, int32_t]()  # `clear` would visit every bucket it ever had.

    cdef void sift(self, size_t place, Entry entry) noexcept:
        """Puts `entry` at `place`, and moves it up or down to where it belongs."""
        cdef size_t child
        while place and beats(entry, self.heap[(place - 1) // 2]):
            self.put(place, self.heap[(place - 1) // 2])
            place = (place - 1) // 2
        while 2 * place + 1 < self.heap.size():
            child = 2 * place + 1
            if child + 1 < self.heap.size() and beats(self.heap[child + 1], self.heap[child]):
                child += 1
            if not beats(self.heap[child], entry):
                break
            self.put(place, self.heap[child])
            place = child
        self.put(place, entry)

    cdef inline void put(self, size_t place, Entry entry) noexcept:
        self.heap[place] = entry
        self.pairs[entry.pair].place = place
