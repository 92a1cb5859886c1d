"""The ids of one text, and their way out to JSON without becoming Python ints."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from tokenyard.kernel.core.basics cimport trailing_zeros

# An id is below 2^22, so its digits and a comma fit in 8 bytes: "0050" and "256,".
cdef uint32_t[4195] THOUSANDS = [int.from_bytes(b"%04d" % value, "little") for value in range(4195)]
cdef uint32_t[1000] UNITS = [int.from_bytes(b"%03d," % value, "little") for value in range(1000)]
cdef uint64_t ZEROS = int.from_bytes(b"00000000", "little")
cdef uint64_t LAST_DIGIT = 0xFFull << 48


@cython.final
cdef class Ids:
    def __dealloc__(self):
        free(self.data)

    cdef int grow(self, size_t more) except -1 nogil:
        cdef size_t capacity = max(2 * self.capacity, self.size + more + 1)
        cdef void* grown = realloc(self.data, capacity * sizeof(uint32_t))
        if not grown:
            raise MemoryError
        self.data, self.capacity = <uint32_t*>grown, capacity
        return 0

    def __len__(self):
        return self.size

    def __getitem__(self, size_t index):
        if index >= self.size:
            raise IndexError(index)
        return self.data[index]

    def to_list(self):
        return [self.data[index] for index in range(self.size)]

    def offsets(self):
        return [(span.start, span.end) for span in self.spans]

    def occurrences(self, uint32_t id):
        cdef size_t index, found = 0
        for index in range(self.size):
            found += self.data[index] == id
        return found

    def to_json(self):
        if not self.size:
            return b"[]"
        cdef bytes buffer = PyBytes_FromStringAndSize(NULL, 8 * self.size + 1)
        cdef char* out = PyBytes_AS_STRING(buffer)
        cdef const uint32_t* ids = self.data
        cdef size_t index, written = 1, padding
        cdef uint64_t digits
        for index in range(self.size):
            digits = THOUSANDS[ids[index] // 1000] | <uint64_t>UNITS[ids[index] % 1000] << 32
            padding = trailing_zeros(digits ^ ZEROS | LAST_DIGIT) // 8
            digits >>= 8 * padding
            memcpy(out + written, &digits, 8)
            written += 8 - padding
        out[0], out[written - 1] = b"[", b"]"
        return out[:written]
