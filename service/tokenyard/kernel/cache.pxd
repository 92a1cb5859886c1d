cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from tokenyard.kernel.basics cimport Bytes, hash_bytes, likely, load64, scale

cdef enum:
    SHORT_KEY = 15
    MAX_KEY = 255
    INLINE_IDS = 3

cdef struct Key:
    # A short word's bytes, or a long one's hash. The top byte of `high` is the word's size.
    uint64_t low
    uint64_t high

cdef struct Entry:
    Key key
    uint32_t count
    uint32_t ids[INLINE_IDS]  # Or, for a long word or one with more ids, where its record is in the ring.

cdef struct Set:
    # One line of the processor's cache.
    Entry newer
    Entry older


@cython.final
cdef class WordCache:
    cdef Set* sets
    cdef uint32_t set_count
    cdef uint8_t* ring
    cdef uint64_t ring_size
    cdef uint64_t ring_head  # Bytes ever written. A record is whole until the head is a full turn past it.
    cdef Key seed
    cdef Key masks[SHORT_KEY + 1]
    cdef bint busy
    cdef readonly uint64_t hits, misses, evictions, entries

    cdef const uint32_t* find(self, Set* set, Key key, Bytes word) noexcept nogil
    cdef void store(self, Set* set, Key key, Bytes word, const uint32_t* ids, uint32_t count) noexcept nogil
    cdef uint8_t* claim_record(self, Entry* entry) noexcept nogil


cdef inline Key make_key(WordCache cache, Bytes word, uint32_t size, Bytes readable_end) noexcept nogil:
    cdef uint8_t padded[16]
    if not likely(size <= SHORT_KEY):
        size = min(size, <uint32_t>MAX_KEY)
        return Key(hash_bytes(word, size, cache.seed.low), <uint64_t>size << 56)
    if not likely(word + 16 <= readable_end):
        word = <Bytes>memcpy(padded, word, size)
    return Key(load64(word) & cache.masks[size].low, load64(word + 8) & cache.masks[size].high | <uint64_t>size << 56)


cdef inline Set* set_for(WordCache cache, Key key) noexcept nogil:
    return &cache.sets[scale(key.low * cache.seed.low + key.high * cache.seed.high, cache.set_count)]


cdef inline bint same_key(Key left, Key right) noexcept nogil:
    return not (left.low ^ right.low) | (left.high ^ right.high)


cdef inline uint32_t key_size(Key key) noexcept nogil:
    return key.high >> 56
