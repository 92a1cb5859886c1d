"""Decoding's loop: ids to the bytes that they stand for, end to end."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongAndOverflow
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from tokenyard.errors import UnknownIdError

from tokenyard.kernel.core.basics cimport Bytes
from tokenyard.kernel.core.ids cimport Ids, make_room
from tokenyard.kernel.core.saving cimport Block, Rebuilt
from tokenyard.kernel.core.vocabulary cimport Vocabulary, token_count, token_data, token_size

cpdef enum IdRole:
    ORDINARY
    SPECIAL  # Left out when the request skips special tokens.
    GAP  # No token has this id.


@cython.final
cdef class ByteDecoder(Rebuilt):
    cdef Vocabulary surfaces  # By id: the bytes that it adds to the middle of a text.
    cdef Block roles  # By id: its IdRole.

    def __cinit__(self, Vocabulary surfaces not None, Block roles not None):
        if roles.memory.size() != len(surfaces):
            raise ValueError("each id needs a role")
        self.surfaces, self.roles = surfaces, roles

    def select(self, list ids not None, bint skip_special):
        """The ids to decode, checked."""
        cdef Ids kept = Ids()
        cdef size_t count = len(ids), position
        cdef uint32_t* out = make_room(kept, count)
        cdef uint8_t role
        cdef int overflow = 0
        cdef long id
        for position in range(count):
            if not isinstance(ids[position], int):
                raise TypeError(f"ids[{position}] is a {type(ids[position]).__name__}, not an int")
            id = PyLong_AsLongAndOverflow(ids[position], &overflow)
            role = self.roles.memory[id] if <size_t>id < self.roles.memory.size() else <uint8_t>GAP
            if role == GAP:
                raise self.unknown(ids[position], position)
            out[kept.size] = id
            kept.size += not (skip_special and role == SPECIAL)
        return kept

    cdef unknown(self, id, position):
        size = self.roles.memory.size()
        cause = "falls in a gap of the vocabulary" if 0 <= id < size else f"is outside the vocabulary (0 to {size - 1})"
        return UnknownIdError(
            f"Id {id}, at position {position}, {cause}. Decode with the tokenizer that made the ids."
        )

    def join(self, Ids ids not None, size_t start, size_t end):
        """The bytes of a stretch of what `select` gave."""
        cdef size_t index, size = 0, written = 0
        end = min(end, ids.size)
        for index in range(start, end):
            size += token_size(self.surfaces, ids.data[index])
        cdef bytes joined = PyBytes_FromStringAndSize(NULL, size)
        cdef char* out = PyBytes_AS_STRING(joined)
        cdef Bytes token, readable_end = token_data(self.surfaces, token_count(self.surfaces))
        cdef uint32_t length
        for index in range(start, end):
            token, length = token_data(self.surfaces, ids.data[index]), token_size(self.surfaces, ids.data[index])
            if length <= 16 and written + 16 <= size and token + 16 <= readable_end:
                memcpy(out + written, token, 16)  # A fixed size is one instruction; the next token covers the excess.
            else:
                memcpy(out + written, token, length)
            written += length
        return joined
