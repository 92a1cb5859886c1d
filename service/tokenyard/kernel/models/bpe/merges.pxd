from libcpp.vector cimport vector

from tokenyard.kernel.core.vocabulary cimport Vocabulary
from tokenyard.kernel.models.bpe.pair_table cimport Merge


cdef int merges_from_list(Vocabulary vocabulary, pairs, size_t prefix_size, vector[Merge]& merges) except -1
cdef int merges_from_ranks(Vocabulary vocabulary, ranks, vector[Merge]& merges) except -1
