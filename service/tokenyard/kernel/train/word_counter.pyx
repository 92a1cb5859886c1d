"""Counts the distinct words of a corpus, for the trainers."""

from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport NO_ID, Part
from tokenyard.kernel.core.vocabulary cimport Vocabulary
from tokenyard.kernel.stages.text cimport Stages, Text, run_stages


cdef class WordCounts:
    cdef Stages stages
    cdef Vocabulary words
    cdef vector[uint64_t] counts

    def __cinit__(self):
        self.stages, self.words = Stages(()), Vocabulary()
        self.words.build_index(None)

    def __init__(self, stages):
        self.stages = Stages(stages)

    def add(self, str source not None):
        cdef Text text = Text()
        cdef Part part
        cdef size_t index
        text.load(source)
        text.parse_specials = True
        run_stages(self.stages, text)
        for part in text.parts:
            if part.id == NO_ID:
                index = self.words.intern(text.data + part.start, part.end - part.start)
                if index == self.counts.size():
                    self.counts.push_back(0)
                self.counts[index] += 1

    def __len__(self):
        return self.counts.size()

    def items(self):
        """Each word and its count, in the order first seen."""
        return ((self.words[index], self.counts[index]) for index in range(self.counts.size()))
