cimport cython
from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport GOLDEN, fold, scale
from tokenyard.kernel.core.table cimport Table

cdef enum:
    NO_RANK = 0x7FFFFF

cdef struct Merge:
    uint64_t pair  # The left id << 32 | the right id.
    uint32_t rank  # Lower ranks merge first. NO_RANK in an empty slot.
    int32_t id  # The token that the pair becomes.

cdef struct Bucket:
    uint16_t pilot  # Mixed into the hash of each of the bucket's pairs, to give its slot.
    uint16_t filter  # A Bloom filter of its pairs. Most pairs have no merge, and this saves reading their slot.


@cython.final
cdef class PairTable:
    cdef Table[Bucket] buckets
    cdef Table[Merge] slots
    cdef uint32_t bucket_count, slot_count

    cdef int build(self, vector[Merge]& merges) except -1
    cdef bint place(self, const Merge* merges, uint32_t count, uint16_t pilot) noexcept


cdef inline uint64_t pair_of(uint32_t left, uint32_t right) noexcept nogil:
    return <uint64_t>left << 32 | right


cdef inline uint64_t hash_pair(uint64_t pair) noexcept nogil:
    return fold(pair ^ 0xD1B54A32D192ED03ull, GOLDEN)


cdef inline uint16_t filter_bits(uint64_t hashed) noexcept nogil:
    return 1 << (hashed & 15) | 1 << (hashed >> 4 & 15)


cdef inline uint32_t slot_for(PairTable table, uint64_t hashed, uint16_t pilot) noexcept nogil:
    return scale((hashed ^ pilot) * GOLDEN, table.slot_count)


cdef inline const Merge* candidate_merge(PairTable table, uint64_t pair) noexcept nogil:
    """The only slot that can hold this pair. `rank_of` says whether it does."""
    cdef uint64_t hashed = hash_pair(pair)
    cdef Bucket bucket = table.buckets[scale(hashed, table.bucket_count)]
    cdef uint32_t may_be_there = -<uint32_t>(not filter_bits(hashed) & ~bucket.filter)
    return &table.slots[slot_for(table, hashed, bucket.pilot) & may_be_there]


cdef inline uint32_t rank_of(const Merge* candidate, uint64_t pair) noexcept nogil:
    """The pair's rank, or NO_RANK if the slot holds another pair. A mask is faster here than a branch."""
    return candidate.rank | NO_RANK & -<uint32_t>(candidate.pair != pair)
