"""The cache of word splits: a fixed block of memory, least recently used out.

A word belongs to one set of two entries, and evicts the older of them. A word of up to 15 bytes and three ids lives in
its entry. Any other also has a record in a ring, which the newest records overwrite; a record in use is copied forward.
One thread at a time owns the cache: the one that set `busy`, under the GIL.
"""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcmp, memmove, memset
from posix.stdlib cimport posix_memalign

import secrets

cdef extern from *:
    """
    #include <sys/mman.h>
    #ifdef MADV_HUGEPAGE
    #define advise_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define advise_huge_pages(start, size)
    #endif
    """
    void advise_huge_pages(void* start, size_t size)

cdef size_t HUGE_PAGE = 2 << 20


@cython.final
cdef class WordCache:
    def __cinit__(self, size_t capacity):
        """Too small a capacity for one set turns the cache off."""
        self.set_count = min(capacity // 4 * 3 // sizeof(Set), <size_t>0xFFFFFFFF)
        if not self.set_count:
            return
        self.ring_size = capacity // 16 * 4
        if posix_memalign(<void**>&self.sets, HUGE_PAGE if capacity >= HUGE_PAGE else sizeof(Set), capacity):
            raise MemoryError(f"no room for a cache of {capacity} bytes")
        # Look-ups land anywhere, so small pages would spend the time on address translation.
        advise_huge_pages(self.sets, capacity)
        memset(self.sets, 0, capacity)
        self.ring = <uint8_t*>(self.sets + self.set_count)
        self.seed = Key(secrets.randbits(64) | 1, secrets.randbits(64) | 1)
        for size in range(SHORT_KEY + 1):
            memset(&self.masks[size], 0xFF, size)

    def __dealloc__(self):
        free(self.sets)

    @property
    def capacity_bytes(self):
        return self.set_count * sizeof(Set) + self.ring_size

    @property
    def size_bytes(self):
        return self.entries * sizeof(Entry) + min(self.ring_head, self.ring_size)

    cdef const uint32_t* find(self, Set* set, Key key, Bytes word) noexcept nogil:
        """The word's ids, or NULL. Its entry becomes the newer of its set."""
        if not same_key(set.newer.key, key):
            if not same_key(set.older.key, key):
                return NULL
            set.newer, set.older = set.older, set.newer
        cdef Entry* entry = &set.newer
        if not has_record(key, entry.count):
            return entry.ids
        cdef uint64_t position = load64(<Bytes>entry.ids), age = self.ring_head - position
        if age > self.ring_size:
            return NULL
        cdef uint8_t* record = self.ring + position % self.ring_size
        if key_size(key) > SHORT_KEY and memcmp(record + 4 * entry.count, word, key_size(key)):
            return NULL
        if age > self.ring_size // 2:
            record = <uint8_t*>memmove(self.claim_record(entry), record, record_size(key, entry.count))
        return <uint32_t*>record

    cdef void store(self, Set* set, Key key, Bytes word, const uint32_t* ids, uint32_t count) noexcept nogil:
        """Remembers a word that `find` has just failed to give."""
        cdef Entry* entry = &set.newer
        if has_record(key, count) and record_size(key, count) > self.ring_size // 4:
            return
        if same_key(entry.key, key):  # The ring has overwritten its record.
            self.evictions += 1
        else:
            self.evictions += key_size(set.older.key) != 0
            self.entries += key_size(set.older.key) == 0
            set.older = set.newer
        entry.key, entry.count = key, count
        cdef uint8_t* record = self.claim_record(entry) if has_record(key, count) else <uint8_t*>entry.ids
        if count:
            memcpy(record, ids, 4 * count)
        if key_size(key) > SHORT_KEY:
            memcpy(record + 4 * count, word, key_size(key))

    cdef uint8_t* claim_record(self, Entry* entry) noexcept nogil:
        cdef uint64_t size = record_size(entry.key, entry.count), at = self.ring_head % self.ring_size
        if at + size > self.ring_size:
            self.ring_head, at = self.ring_head + self.ring_size - at, 0
        memcpy(entry.ids, &self.ring_head, 8)
        self.ring_head += size
        return self.ring + at


cdef inline bint has_record(Key key, uint32_t count) noexcept nogil:
    return count > INLINE_IDS or key_size(key) > SHORT_KEY


cdef inline uint64_t record_size(Key key, uint32_t count) noexcept nogil:
    """The ids, then a long word's bytes, padded so that the next record's ids are aligned."""
    return 4 * <uint64_t>count + ((key_size(key) + 3) // 4 * 4 if key_size(key) > SHORT_KEY else 0)
