"""The ids and offsets of one text, and their ways out: as lists, or as JSON with no Python ints made."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy
from libcpp.algorithm cimport is_sorted, sort

from tokenyard.kernel.core.basics cimport trailing_zeros

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* item)

# An id is below 2^22, so it and a comma fit in 8 bytes, which two tables give: 50256 is "0050" and "256,".
cdef uint32_t[4195] THOUSANDS = [int.from_bytes(b"%04d" % value, "little") for value in range(4195)]
cdef uint32_t[1000] UNITS = [int.from_bytes(b"%03d," % value, "little") for value in range(1000)]
cdef uint64_t ZEROS = int.from_bytes(b"00000000", "little")
cdef uint64_t LAST_DIGIT = 0xFFull << 48  # Kept when the leading zeros go, so that 0 has a digit.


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

    cdef int copy_from(self, Ids other) except -1 nogil:
        self.size = 0
        if other.size:
            memcpy(make_room(self, other.size), other.data, other.size * sizeof(uint32_t))
        self.size = other.size
        self.spans.assign(other.spans.begin(), other.spans.end())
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
        cdef list pairs = [None] * <Py_ssize_t>self.spans.size()
        cdef size_t index = 0
        cdef Span span
        cdef uint32_t previous_end = 0
        cdef object start, end = 0
        for span in self.spans:
            start = end if span.start == previous_end else <object>span.start  # One int serves both neighbours.
            end, previous_end = span.end, span.end
            pair = start, end
            PyObject_GC_UnTrack(<void*>pair)  # Two ints can be in no cycle, so the collector need not visit them.
            pairs[index] = pair
            index += 1
        return pairs

    def ends(self, int64_t start):
        """Where the tokens end if their text begins at `start`, in ascending order, as the bytes of an `array("q")`."""
        cdef size_t index, count = self.spans.size()
        cdef bytes buffer = PyBytes_FromStringAndSize(NULL, count * sizeof(int64_t))
        cdef int64_t* ends = <int64_t*>PyBytes_AS_STRING(buffer)
        for index in range(count):
            ends[index] = start + self.spans[index].end
        if not is_sorted(ends, ends + count):  # A normalizer can reorder combining marks.
            sort(ends, ends + count)
        return buffer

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
        cdef size_t index, written = 1
        for index in range(self.size):
            written += write_id(ids[index], out + written)
        out[0], out[written - 1] = b"[", b"]"
        return out[:written]

    def offsets_to_json(self):
        if self.spans.empty():
            return b"[]"
        cdef bytes buffer = PyBytes_FromStringAndSize(NULL, 24 * self.spans.size() + 8)
        cdef char* out = PyBytes_AS_STRING(buffer)
        cdef size_t written = 1
        cdef Span span
        for span in self.spans:
            out[written] = b"["
            written += 1
            written += write_position(span.start, out + written)
            written += write_position(span.end, out + written) + 1
            out[written - 2], out[written - 1] = b"]", b","
        out[0], out[written - 1] = b"[", b"]"
        return out[:written]


cdef inline size_t write_id(uint32_t id, char* out) noexcept:
    """Writes the digits and a comma, and returns their length. `out` must have room for 8 bytes."""
    cdef uint64_t digits = THOUSANDS[id // 1000] | <uint64_t>UNITS[id % 1000] << 32
    cdef size_t padding = trailing_zeros(digits ^ ZEROS | LAST_DIGIT) // 8
    digits >>= 8 * padding
    memcpy(out, &digits, 8)
    return 8 - padding


cdef inline size_t write_position(uint32_t position, char* out) noexcept:
    """Like `write_id`, for a number up to 2^30 and with room for 12 bytes."""
    if position < 1 << 22:
        return write_id(position, out)
    cdef size_t written = write_id(position // 1000, out) - 1
    memcpy(out + written, &UNITS[position % 1000], 4)
    return written + 4
