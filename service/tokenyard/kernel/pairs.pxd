cimport cython
from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport GOLDEN, fold, scale

cdef enum:
    NO_RANK = 0x1FFFFFF

cdef struct Merge:
    uint32_t rank
    int32_t id

cdef struct Rule:
    uint64_t pair
    Merge merge


@cython.final
cdef class PairTable:
    cdef vector[uint16_t] pilots
    cdef vector[Rule] slots

    cdef int build(self, vector[Rule]& rules) except -1
    cdef bint place(self, const Rule* rules, uint32_t count, uint16_t pilot) noexcept


cdef inline uint64_t pair_of(uint32_t left, uint32_t right) noexcept nogil:
    return <uint64_t>left << 32 | right


cdef inline uint64_t hash_pair(uint64_t pair) noexcept nogil:
    return fold(pair ^ 0xD1B54A32D192ED03ull, GOLDEN)


cdef inline Rule* slot_for(PairTable table, uint64_t hashed, uint16_t pilot) noexcept nogil:
    return &table.slots[scale((hashed ^ pilot * GOLDEN) * GOLDEN, table.slots.size())]


cdef inline Merge find_merge(PairTable table, uint32_t left, uint32_t right) noexcept nogil:
    cdef uint64_t pair = pair_of(left, right), hashed = hash_pair(pair)
    cdef Rule* rule = slot_for(table, hashed, table.pilots[scale(hashed, table.pilots.size())])
    return Merge(rule.merge.rank | NO_RANK * (rule.pair != pair), rule.merge.id)
