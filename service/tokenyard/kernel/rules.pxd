from libcpp.vector cimport vector

from tokenyard.kernel.pairs cimport Rule
from tokenyard.kernel.vocabulary cimport Vocabulary


cdef int list_rules(Vocabulary vocabulary, merges, size_t prefix_size, vector[Rule]& rules) except -1
cdef int derive_rules(Vocabulary vocabulary, ranks, vector[Rule]& rules) except -1
