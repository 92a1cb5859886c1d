cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from tokenyard.kernel.core.basics cimport Bytes, hash_bytes, likely, load64, scale
from tokenyard.kernel.engine.lock cimport Lock

cdef enum:
    SHORT_KEY = 15  # A segment of up to this many bytes is its own key.
    MAX_KEY = 255  # A longer segment is never cached.
    INLINE_IDS = 3  # The ids that fit in an entry.
    PLACED_BIT = 56  # Flipped in the key of an entry whose ids are placed, as in offsets.pxd.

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
    cdef object memory  # The sets, then the ring. None until the cache is first used.
    cdef readonly size_t capacity_bytes
    cdef bint is_busy  # Its memory is on huge pages, if the system has them.
    cdef size_t front_count  # The entries in a front table.
    cdef Key seed
    cdef Set* sets
    cdef uint32_t set_count
    cdef uint8_t* ring
    cdef uint64_t ring_size  # A power of two.
    cdef uint64_t ring_head  # Bytes ever written. A record is valid until this is `ring_size` past it.
    cdef Key padding[SHORT_KEY + 2]  # By size: 0xFF in each byte of a key that the segment does not fill.
    cdef uint64_t lookups  # This and `misses` change under the GIL.
    cdef readonly uint64_t misses, evictions, entries
    cdef Lock lock  # For the sets, the ring, `evictions` and `entries`.

    cdef int prepare(self, size_t chars) except -1
    cdef void refresh(self, Key key, uint32_t size) noexcept nogil
    cdef void store(self, Key key, Bytes segment, uint32_t size, const uint32_t* ids, uint32_t count) noexcept nogil
    cdef uint8_t* claim_record(self, Entry* entry, uint64_t size) noexcept nogil


cdef object map_memory(size_t size, void** start)


cdef inline Key short_key(const Key* padding, Bytes segment, size_t size, uint64_t tag) noexcept nogil:
    """Reads 16 bytes. With a size of 16 it gives a key that no entry has."""
    return Key(load64(segment) | padding[size].low, (load64(segment + 8) | padding[size].high) ^ tag)


cdef inline Key make_key(
    SegmentCache cache, Bytes segment, uint32_t size, Bytes readable_end, uint64_t tag
) noexcept nogil:
    cdef uint8_t copy[16]
    if size > SHORT_KEY:
        return Key(hash_bytes(segment, min(size, <uint32_t>MAX_KEY), cache.seed.low), size ^ tag)
    if not likely(segment + 16 <= readable_end):
        segment = <Bytes>memcpy(copy, segment, size)
    return short_key(cache.padding, segment, size, tag)


cdef inline bint same_key(Key left, Key right) noexcept nogil:
    return not (left.low ^ right.low) | (left.high ^ right.high)


cdef inline uint64_t hash_key(Key key, Key seed) noexcept nogil:
    return key.low * seed.low + key.high * seed.high


cdef inline Entry* front_entry(Front front, Key key) noexcept nogil:
    return &front.entries[hash_key(key, front.seed) >> 49 & front.mask]


cdef inline Set* set_for(SegmentCache cache, Key key) noexcept nogil:
    return &cache.sets[scale(hash_key(key, cache.seed), cache.set_count)]


cdef inline bint has_record(uint32_t size, uint32_t count) noexcept nogil:
    return count > INLINE_IDS or size > SHORT_KEY


cdef inline uint64_t record_position(const Entry* entry) noexcept nogil:
    return load64(<Bytes>entry.value.ids)


cdef inline uint8_t* record_at(SegmentCache cache, uint64_t position) noexcept nogil:
    return cache.ring + (position & cache.ring_size - 1)


cdef inline const uint32_t* find(
    SegmentCache cache, Key key, Bytes segment, uint32_t size, uint32_t* count, bint* is_aging
) noexcept nogil:
    """The segment's ids, or NULL. Sets `is_aging` if they would be evicted soon without a `refresh`."""
    cdef Set* set = set_for(cache, key)
    is_aging[0] = same_key(set.older.key, key)
    cdef const Entry* entry = <Entry*>set + is_aging[0]
    if not same_key(entry.key, key):
        return NULL
    count[0] = entry.value.count
    if not has_record(size, count[0]):
        return entry.value.ids
    cdef uint64_t age = cache.ring_head - record_position(entry)
    cdef Bytes record = record_at(cache, record_position(entry))
    if age > cache.ring_size or size > SHORT_KEY and memcmp(record + 4 * count[0], segment, size):
        return NULL
    is_aging[0] |= age > cache.ring_size // 2
    return <uint32_t*>record
