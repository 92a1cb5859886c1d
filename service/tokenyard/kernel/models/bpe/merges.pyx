"""BPE's merges, from a list of merges or from the ranks of the tokens alone."""

from libc.stdint cimport int32_t, uint32_t

from tokenyard.errors import ArtifactError, UnsupportedError

from tokenyard.kernel.core.basics cimport NO_ID, Bytes
from tokenyard.kernel.core.vocabulary cimport find_token, token_count, token_data, token_size
from tokenyard.kernel.models.bpe.pair_table cimport NO_RANK, pair_of


cdef int merges_from_list(Vocabulary vocabulary, pairs, size_t prefix_size, vector[Merge]& merges) except -1:
    """A pair's rank is its place in the list. If it is listed twice, the later place counts."""
    cdef bytes merged
    if len(pairs) >= NO_RANK:
        raise UnsupportedError(f"It has {len(pairs)} merges; at most {NO_RANK - 1} are supported.")
    for (left, right), rank in {pair: rank for rank, pair in enumerate(pairs)}.items():
        merged = vocabulary[left] + vocabulary[right][prefix_size:]
        merges.push_back(Merge(pair_of(left, right), rank, find_token(vocabulary, merged, len(merged))))
        if merges.back().id == NO_ID:
            raise ArtifactError(
                f"Merge {rank + 1} makes {merged!r}, which is not in the vocabulary. Use the publisher's file."
            )
    return 0


cdef int merges_from_ranks(Vocabulary vocabulary, ranks, vector[Merge]& merges) except -1:
    """A merge for each way to write a token as two."""
    cdef uint32_t id, size, middle, rank
    cdef int32_t left, right
    cdef Bytes token
    for id in range(token_count(vocabulary)):
        token, size = token_data(vocabulary, id), token_size(vocabulary, id)
        if find_token(vocabulary, token, size) != <int32_t>id:
            continue
        rank = id if ranks is None else ranks[id]
        for middle in range(1, size):
            left = find_token(vocabulary, token, middle)
            right = NO_ID if left == NO_ID else find_token(vocabulary, token + middle, size - middle)
            if right != NO_ID:
                merges.push_back(Merge(pair_of(left, right), rank, id))
    return 0
