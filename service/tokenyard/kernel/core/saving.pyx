"""How the kernel's objects are pickled, so that `store/table_cache.py` can keep them in a file and map it.

Whatever is large is a `Table`, an array without pointers. `pickle` hands each one over as a buffer, and on loading it
reads from the file in place. The few classes that hold tables list them in `__getstate__`. All others need no code:
a model's fields are saved by Cython's `auto_pickle`, and a stage is `Rebuilt`.
"""

cimport cython

from tokenyard.kernel.core.basics cimport GOLDEN, hash_bytes


cdef class Rebuilt:
    """Is pickled as its constructor's arguments, so the constructor must be quick, and take its tables ready made."""

    def __cinit__(self, *positional, **named):
        self.arguments = positional, named

    def __getnewargs_ex__(self):
        return self.arguments


@cython.final
cdef class Block:
    """A table as a Python object, for a class that is pickled in either of those ways."""

    def __cinit__(self, bytes content not None=b""):
        self.memory.append(content, len(content))

    def __getstate__(self):
        return self.memory.saved()

    def __setstate__(self, state):
        self.memory.use(state)


def checksum(buffer):
    """64 bits that tell damaged bytes from the right ones, at about the speed of reading memory."""
    cdef Table[uint8_t] table
    table.use(buffer)
    with nogil:
        result = hash_bytes(table.data(), table.size(), GOLDEN)
    return result
