"""Numbered byte strings in one block of memory, with an optional index from bytes to number."""

cimport cython

import os

cdef extern from "<string.h>":
    void* memmem(const void* text, size_t text_size, const void* part, size_t part_size)


@cython.final
cdef class Vocabulary:
    def __cinit__(self, tokens=()):
        cdef bytes token
        self.seed = int.from_bytes(os.urandom(8), "little")
        self.starts.push_back(0)
        for token in tokens:
            self.append(token, len(token))
        self.text.shrink_to_fit()

    def __getstate__(self):
        return self.text.saved(), self.starts.saved(), self.slots.saved(), self.seed

    def __setstate__(self, state):
        text, starts, slots, self.seed = state
        self.text.use(text)
        self.starts.use(starts)
        self.slots.use(slots)

    cdef int append(self, Bytes data, uint32_t size) except -1 nogil:
        if self.text.size() + size >= <size_t>1 << 32:
            raise MemoryError("more than 4 GB of distinct words")
        self.text.append(data, size)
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
        cdef uint32_t id
        cdef size_t size = len(part), found = search(self, part, 0)
        ids = []
        for id in range(token_count(self)):
            if found < self.starts[id]:
                found = search(self, part, self.starts[id])
            if found < self.starts[id + 1] and found + size <= self.starts[id + 1]:
                ids.append(id)
        return ids


cdef size_t search(Vocabulary vocabulary, bytes part, size_t start):
    """Where `part` next stands in the tokens' text, or that text's size."""
    cdef Bytes text = vocabulary.text.data()
    cdef Bytes found = <Bytes>memmem(text + start, vocabulary.text.size() - start, <char*>part, len(part))
    return found - text if found else vocabulary.text.size()
