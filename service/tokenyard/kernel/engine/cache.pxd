cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport Bytes, hash_bytes, likely, load64, scale
from tokenyard.kernel.core.huge_pages cimport HugePages

cdef enum:
    SHORT_KEY = 15  # A segment of up to this many bytes is its own key.
    MAX_KEY = 255  # A longer segment is never cached.
    INLINE_IDS = 3  # The ids that fit in an entry.

cdef struct Key:
    # A short segment's bytes, padded with 0xFF, which UTF-8 never has; or a long segment's hash and size. Never 0.
    uint64_t low
    uint64_t high

cdef struct Value:
    uint32_t count  # How many ids the segment has.
    uint32_t ids[INLINE_IDS]  # The ids or, if the segment has a record, that record's position in the ring.

cdef struct Entry:
    Key key
    Value value

cdef struct Front:
    Entry* entries  # Direct-mapped: each key has one place.
    uint64_t mask  # The number of entries, less one.
    Key seed  # Random multipliers for the hash, so that no text can be made to collide.

cdef struct Set:
    # One line of the processor's cache.
    Entry newer
    Entry older


@cython.final
cdef class SegmentCache:
    cdef vector[uint8_t, HugePages[uint8_t]] memory  # The front table, the sets, then the ring.
    cdef Front front
    cdef Set* sets
    cdef uint32_t set_count
    cdef uint8_t* ring
    cdef uint64_t ring_size
    cdef uint64_t ring_head  # Bytes ever written. A record is valid until this is `ring_size` past it.
    cdef Key padding[SHORT_KEY + 2]  # By size: 0xFF in each byte of a key that the segment does not fill.
    cdef uint64_t lookups
    cdef readonly uint64_t misses, evictions, entries

    cdef const uint32_t* read_record(self, Entry* entry, Bytes segment, uint32_t size) noexcept nogil
    cdef void store(self, Key key, Bytes segment, uint32_t size, const uint32_t* ids, uint32_t count) noexcept nogil
    cdef uint8_t* claim_record(self, Entry* entry, uint64_t size) noexcept nogil


cdef inline Key short_key(const Key* padding, Bytes segment, size_t size) noexcept nogil:
    """Reads 16 bytes. With a size of 16 it gives a key that no entry has."""
    return Key(load64(segment) | padding[size].low, load64(segment + 8) | padding[size].high)


cdef inline Key make_key(SegmentCache cache, Bytes segment, uint32_t size, Bytes readable_end) noexcept nogil:
    cdef uint8_t copy[16]
    if size > SHORT_KEY:
        return Key(hash_bytes(segment, min(size, <uint32_t>MAX_KEY), cache.front.seed.low), size)
    if not likely(segment + 16 <= readable_end):
        segment = <Bytes>memcpy(copy, segment, size)
    return short_key(cache.padding, segment, size)


cdef inline bint same_key(Key left, Key right) noexcept nogil:
    return not (left.low ^ right.low) | (left.high ^ right.high)


cdef inline uint64_t hash_key(Key key, Key seed) noexcept nogil:
    return key.low * seed.low + key.high * seed.high


cdef inline Entry* front_entry(Front front, Key key) noexcept nogil:
    return &front.entries[hash_key(key, front.seed) >> 49 & front.mask]


cdef inline Set* set_for(SegmentCache cache, Key key) noexcept nogil:
    return &cache.sets[scale(hash_key(key, cache.front.seed), cache.set_count)]


cdef inline bint has_record(uint32_t size, uint32_t count) noexcept nogil:
    return count > INLINE_IDS or size > SHORT_KEY


cdef inline const uint32_t* find(
    SegmentCache cache, Key key, Bytes segment, uint32_t size, uint32_t* count
) noexcept nogil:
    """The segment's ids, or NULL. Its entry becomes the newer of its set."""
    cdef Set* set = set_for(cache, key)
    if not same_key(set.newer.key, key):
        if not same_key(set.older.key, key):
            return NULL
        set.newer, set.older = set.older, set.newer
    count[0] = set.newer.value.count
    if has_record(size, count[0]):
        return cache.read_record(&set.newer, segment, size)
    return set.newer.value.ids
