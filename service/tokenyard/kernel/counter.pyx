"""Counts the distinct words of a corpus, for the trainers."""

from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport NO_ID, Piece
from tokenyard.kernel.text cimport Stages, Text, run_stages
from tokenyard.kernel.vocabulary cimport Vocabulary


cdef class Counter:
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
        cdef Piece piece
        cdef size_t index
        text.load(source)
        text.parse_specials = True
        run_stages(self.stages, text)
        for piece in text.pieces:
            if piece.id == NO_ID:
                index = self.words.intern(text.data + piece.start, piece.end - piece.start)
                if index == self.counts.size():
                    self.counts.push_back(0)
                self.counts[index] += 1

    def __len__(self):
        return self.counts.size()

    def items(self):
        """Each word and its count, in the order first seen."""
        return ((self.words[index], self.counts[index]) for index in range(self.counts.size()))
