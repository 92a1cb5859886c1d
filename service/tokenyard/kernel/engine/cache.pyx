"""The cache from a segment to its ids: a fixed block of memory, from which the least recently used are evicted.

A segment's hash picks one set of two entries, and a new segment evicts the older of them. A segment of up to 15 bytes
and three ids fits in its entry. Any other also has a record in a ring buffer, where the newest records overwrite the
oldest. A record that is still in use is copied forward before that happens.

A front table, small enough to stay in the processor's cache, is searched before the sets. It has copies of the latest
short segments, and answers most look-ups.
"""

cimport cython
from libc.string cimport memcmp, memmove, memset

import secrets

cdef int FRONT_BITS = 15
cdef size_t SLACK = 16  # Three ids are read from a record, however few it has.


@cython.final
cdef class SegmentCache:
    def __cinit__(self, size_t capacity):
        """A capacity under 1 KiB turns the cache off."""
        if capacity < 1024:
            return
        cdef size_t front_count = 1 << min(FRONT_BITS, (<object>capacity).bit_length() - 9)
        cdef size_t front_size = front_count * sizeof(Entry)
        cdef Key seed = Key(secrets.randbits(64) | 1, secrets.randbits(64) | 1)
        self.memory.resize(capacity)
        self.ring_size = capacity // 16 * 4
        self.set_count = min((capacity - front_size - self.ring_size - SLACK) // sizeof(Set), <size_t>0xFFFFFFFF)
        self.front = Front(<Entry*>self.memory.data(), front_count - 1, seed)
        self.sets = <Set*>(self.memory.data() + front_size)
        self.ring = <uint8_t*>(self.sets + self.set_count)
        memset(self.padding, 0xFF, sizeof(self.padding))
        for size in range(SHORT_KEY + 1):
            memset(&self.padding[size], 0, size)

    @property
    def hits(self):
        return self.lookups - self.misses

    @property
    def capacity_bytes(self):
        return self.memory.size()

    @property
    def size_bytes(self):
        return self.entries * sizeof(Entry) + min(self.ring_head, self.ring_size)

    cdef const uint32_t* read_record(self, Entry* entry, Bytes segment, uint32_t size) noexcept nogil:
        cdef uint64_t position = load64(<Bytes>entry.value.ids), age = self.ring_head - position
        cdef uint8_t* record = self.ring + position % self.ring_size
        if age > self.ring_size or size > SHORT_KEY and memcmp(record + 4 * entry.value.count, segment, size):
            return NULL
        cdef uint64_t needed = record_size(size, entry.value.count)
        if age > self.ring_size // 2:
            record = <uint8_t*>memmove(self.claim_record(entry, needed), record, needed)
        return <uint32_t*>record

    cdef void store(self, Key key, Bytes segment, uint32_t size, const uint32_t* ids, uint32_t count) noexcept nogil:
        """Remembers a segment that `find` has failed to give."""
        cdef Set* set = set_for(self, key)
        if has_record(size, count) and record_size(size, count) > self.ring_size // 4:
            return
        if same_key(set.newer.key, key):  # The ring has overwritten its record.
            self.evictions += 1
        else:
            self.evictions += set.older.key.high != 0
            self.entries += set.older.key.high == 0
            set.older = set.newer
        set.newer.key, set.newer.value.count = key, count
        if not has_record(size, count):
            memcpy(set.newer.value.ids, ids, 4 * INLINE_IDS)
            return
        cdef uint8_t* record = self.claim_record(&set.newer, record_size(size, count))
        memcpy(record, ids, 4 * count)
        if size > SHORT_KEY:
            memcpy(record + 4 * count, segment, size)

    cdef uint8_t* claim_record(self, Entry* entry, uint64_t size) noexcept nogil:
        cdef uint64_t at = self.ring_head % self.ring_size
        if at + size > self.ring_size:
            self.ring_head, at = self.ring_head + self.ring_size - at, 0
        memcpy(entry.value.ids, &self.ring_head, 8)
        self.ring_head += size
        return self.ring + at


cdef inline uint64_t record_size(uint32_t size, uint32_t count) noexcept nogil:
    """The ids, then a long segment's bytes, padded so that the next record's ids are aligned."""
    return 4 * <uint64_t>count + ((size + 3) // 4 * 4 if size > SHORT_KEY else 0)
