from tokenyard.kernel.core.basics cimport Bytes


cdef Bytes ascii_data(str text) noexcept
cdef size_t encoded_size(str text) noexcept
cdef void write_utf8(str text, char* out) noexcept
