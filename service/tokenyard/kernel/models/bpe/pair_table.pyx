"""BPE's merges in a perfect hash table, so that a look-up never branches on what it reads.

Pairs are hashed into small buckets. Each bucket has a pilot: the first number that, mixed into the hash, sends all
of its pairs to free slots.
"""

cimport cython
from libcpp.algorithm cimport sort

from tokenyard.kernel.core.simd cimport min_of_32, min_of_32_scalar

cdef enum:
    PAIRS_PER_BUCKET = 4


@cython.final
cdef class PairTable:
    def __getstate__(self):
        return self.buckets.saved(), self.slots.saved(), self.bucket_count, self.slot_count

    def __setstate__(self, state):
        buckets, slots, self.bucket_count, self.slot_count = state
        self.buckets.use(buckets)
        self.slots.use(slots)

    cdef int build(self, vector[Merge]& merges) except -1:
        """No pair may come twice."""
        cdef uint32_t buckets = merges.size() // PAIRS_PER_BUCKET + 1, bucket, pilot
        cdef vector[uint32_t] starts = vector[uint32_t](buckets + 1)
        cdef vector[Merge] grouped = vector[Merge](merges.size() + 1)
        cdef vector[uint64_t] order
        cdef Merge merge
        for merge in merges:
            starts[scale(hash_pair(merge.pair), buckets)] += 1
        for bucket in range(buckets):
            order.push_back(pair_of(~starts[bucket], bucket))  # Large buckets go first, while there is room.
        for bucket in range(buckets):
            starts[bucket + 1] += starts[bucket]
        for merge in merges:
            bucket = scale(hash_pair(merge.pair), buckets)
            starts[bucket] -= 1
            grouped[starts[bucket]] = merge
        sort(order.begin(), order.end())

        self.bucket_count, self.slot_count = buckets, merges.size() * 5 // 4 + 64
        self.buckets.assign(buckets, Bucket(0, 0))
        self.slots.assign(self.slot_count, Merge(0, NO_RANK, 0))
        for merge in merges:
            self.buckets[scale(hash_pair(merge.pair), buckets)].filter |= filter_bits(hash_pair(merge.pair))
        for key in order:
            bucket, pilot = <uint32_t>key, 0
            while not self.place(&grouped[starts[bucket]], starts[bucket + 1] - starts[bucket], pilot):
                pilot += 1
                if pilot > 0xFFFF:
                    raise ValueError("a pair is listed twice")
            self.buckets[bucket].pilot = pilot
        return 0

    cdef bint place(self, const Merge* merges, uint32_t count, uint16_t pilot) noexcept:
        cdef uint32_t index, placed
        cdef Merge* slot
        for index in range(count):
            slot = &self.slots[slot_for(self, hash_pair(merges[index].pair), pilot)]
            if slot.rank != NO_RANK:
                for placed in range(index):
                    self.slots[slot_for(self, hash_pair(merges[placed].pair), pilot)].rank = NO_RANK
                return False
            slot[0] = merges[index]
        return True


def min_key(keys, bint simd):
    """The smallest of 32 keys, by the SIMD code or its scalar version. For tests."""
    cdef int32_t[32] row = keys
    return min_of_32(row) if simd else min_of_32_scalar(row)
