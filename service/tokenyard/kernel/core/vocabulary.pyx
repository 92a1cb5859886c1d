"""Numbered byte strings in one block of memory, with an optional index from bytes to number."""

cimport cython

import secrets


@cython.final
cdef class Vocabulary:
    def __cinit__(self, tokens=()):
        cdef bytes token
        self.seed = secrets.randbits(64)
        self.starts.push_back(0)
        for token in tokens:
            self.append(token, len(token))
        self.text.shrink_to_fit()

    cdef int append(self, Bytes data, uint32_t size) except -1 nogil:
        if self.text.size() + size >= <size_t>1 << 32:
            raise MemoryError("more than 4 GB of distinct words")
        self.text.append(<const char*>data, size)
        self.starts.push_back(self.text.size())
        return 0

    cdef int clear_index(self) except -1 nogil:
        cdef size_t size = 16
        while size < 2 * self.starts.size():
            size *= 2
        self.slots.assign(size, Slot(0, NO_ID))
        return 0

    cdef void insert(self, uint32_t id) noexcept nogil:
        cdef uint64_t hashed = hash_bytes(token_data(self, id), token_size(self, id), self.seed)
        find_slot(self, token_data(self, id), token_size(self, id), hashed)[0] = Slot(<uint32_t>hashed, id)

    cdef int build_index(self, excluded) except -1:
        cdef uint32_t id
        self.clear_index()
        for id in range(token_count(self)):
            if token_size(self, id) and not (excluded and id in excluded):
                self.insert(id)
        return 0

    cdef int32_t intern(self, Bytes data, uint32_t size) except -1 nogil:
        """The number of these bytes, which are added if they are new. The index must have been built."""
        cdef int32_t id = find_token(self, data, size), earlier
        if id == NO_ID:
            id = token_count(self)
            self.append(data, size)
            if self.slots.size() < 2 * self.starts.size():
                self.clear_index()
                for earlier in range(id):
                    self.insert(earlier)
            self.insert(id)
        return id

    def __len__(self):
        return token_count(self)

    def __getitem__(self, Py_ssize_t id):
        if not 0 <= id < token_count(self):
            raise IndexError(id)
        return token_data(self, id)[:token_size(self, id)]

    def __iter__(self):
        return (self[id] for id in range(len(self)))

    def containing(self, bytes part):
        """The numbers of the strings that hold `part`, in order."""
        cdef string wanted = part
        cdef uint32_t id
        cdef size_t found = self.text.find(wanted)
        ids = []
        for id in range(token_count(self)):
            if found < self.starts[id]:
                found = self.text.find(wanted, self.starts[id])
            if found < self.starts[id + 1] and found + wanted.size() <= self.starts[id + 1]:
                ids.append(id)
        return ids
