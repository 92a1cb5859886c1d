cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport GOLDEN, Bytes, Piece, fold


@cython.final
cdef class Run:
    cdef vector[Piece] tokens  # The model's output, as spans of the word.
    cdef vector[uint64_t] scratch
    cdef const uint8_t* banned  # By id: tokens to do without. Nearly always NULL.

    cdef bint sampling
    cdef double randomness  # Unigram's alpha, or BPE's dropout.
    cdef uint64_t seed

    # Unigram, where the library scores a whole text at once: the score so far, and the greatest size
    # of that score under which the last word is sure to split the same way.
    cdef double total
    cdef float safe_total


cdef class Model:
    cdef readonly int32_t unknown_id
    cdef int32_t byte_ids[256]
    cdef readonly bint carries_total

    cdef int encode(self, Bytes word, uint32_t size, Run run) except -1 nogil
    cdef int encode_all(self, Bytes data, const Piece* pieces, size_t count, Run run) except -1 nogil
    cdef void expect(self, Bytes word, uint32_t size) noexcept nogil
    cdef void advance_total(self, const uint32_t* ids, uint32_t count, Run run) noexcept nogil
    cdef bint has_bytes_for(self, Bytes data, uint32_t size) noexcept nogil
    cdef int add_unknown(self, uint32_t start, uint32_t end, Run run) except -1 nogil


cdef inline void* borrow(Run run, size_t size) except NULL nogil:
    """Working memory, until the next call."""
    if run.scratch.size() * 8 <= size:
        run.scratch.clear()
        run.scratch.resize(size // 8 + 512)
    return run.scratch.data()


cdef inline bint is_banned(Run run, int32_t id) noexcept nogil:
    return run.banned and run.banned[id]


cdef inline double uniform(Run run) noexcept nogil:
    """The next random number in [0, 1). The same seed gives the same numbers on every machine."""
    run.seed += GOLDEN
    return (fold(fold(run.seed, run.seed ^ 0xD1B54A32D192ED03ull), GOLDEN) >> 11) / 9007199254740992.0
