cimport cython
from libc.stdint cimport uint16_t, uint32_t

from tokenyard.kernel.core.basics cimport Bytes, previous_char, read_char
from tokenyard.kernel.core.table cimport Table


@cython.final
cdef class CharTable:
    cdef uint16_t pages[0x1100]  # By code point // 256: which page of `values` holds it.
    cdef Table[uint32_t] values  # Pages of 256 values, end to end.

    cpdef fill(self, uint32_t first, uint32_t last, uint32_t value)


cdef inline uint32_t look_up(CharTable table, uint32_t code) noexcept nogil:
    return table.values[table.pages[code >> 8] << 8 | code & 0xFF]


cdef inline uint32_t read_value(CharTable table, Bytes data, uint32_t* at) noexcept nogil:
    """The value of the character at `at`, which moves past it."""
    if data[at[0]] < 0x80:
        at[0] += 1
        return table.values[256 + data[at[0] - 1]]
    return look_up(table, read_char(data, at))


cdef inline uint32_t value_at(CharTable table, Bytes data, uint32_t at) noexcept nogil:
    return read_value(table, data, &at)


cdef inline uint32_t skip_forward(CharTable members, Bytes data, uint32_t at, uint32_t end) noexcept nogil:
    cdef uint32_t after = at
    while at < end and read_value(members, data, &after):
        at = after
    return at


cdef inline uint32_t skip_back(CharTable members, Bytes data, uint32_t start, uint32_t at) noexcept nogil:
    while at > start and value_at(members, data, previous_char(data, at)):
        at = previous_char(data, at)
    return at
