"""Runs only those normalizers that have work to do, which one quick pass over the text finds out."""

cimport cython
from libc.stdint cimport uint32_t

from tokenyard.kernel.core.chars cimport CharTable, read_value
from tokenyard.kernel.stages.text cimport Stage, Stages, Text


@cython.final
cdef class OnDemand(Stage):
    cdef Stages stages
    cdef CharTable needs  # By character: a bit for each stage that it calls for.

    def __cinit__(self, list steps):
        """Each step is a stage, and characters of which a text as sent must have one for that stage to change it."""
        if len(steps) > 32:
            raise ValueError("there can be at most 32 steps")
        self.stages, self.needs = Stages([stage for stage, _ in steps]), CharTable()
        for index, (_, characters) in enumerate(steps):
            for character in characters:
                self.needs.fill(ord(character), ord(character), self.needs[character] | 1 << index)

    cdef int apply(self, Text text) except -1 nogil:
        cdef uint32_t at = 0, needed = 0, index
        while at < text.size:
            needed |= read_value(self.needs, text.data, &at)
        for index in range(self.stages.stages.size()):
            if needed >> index & 1:
                (<Stage>self.stages.stages[index]).apply(text)
        return 0
