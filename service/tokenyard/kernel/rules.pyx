"""BPE's rules, from a list of merges or from the ranks of the tokens alone."""

from libc.stdint cimport int32_t, uint32_t

from tokenyard.errors import ArtifactError, UnsupportedError

from tokenyard.kernel.basics cimport NO_ID, Bytes
from tokenyard.kernel.pairs cimport NO_RANK, pair_of
from tokenyard.kernel.vocabulary cimport find_token, token_count, token_data, token_size


cdef int list_rules(Vocabulary vocabulary, merges, size_t prefix_size, vector[Rule]& rules) except -1:
    """Of a pair that is listed twice, the later counts."""
    cdef bytes merged
    if len(merges) >= NO_RANK:
        raise UnsupportedError(f"It has {len(merges)} merges; at most {NO_RANK - 1} are supported.")
    for (left, right), rank in {pair: rank for rank, pair in enumerate(merges)}.items():
        merged = vocabulary[left] + vocabulary[right][prefix_size:]
        rules.push_back(Rule(pair_of(left, right), rank, find_token(vocabulary, merged, len(merged))))
        if rules.back().id == NO_ID:
            raise ArtifactError(
                f"Merge {rank + 1} makes {merged!r}, which is not in the vocabulary. Use the publisher's file."
            )
    return 0


cdef int derive_rules(Vocabulary vocabulary, ranks, vector[Rule]& rules) except -1:
    """A rule for each way to write a token as two."""
    cdef uint32_t id, size, cut, rank
    cdef int32_t left, right
    cdef Bytes token
    for id in range(token_count(vocabulary)):
        token, size = token_data(vocabulary, id), token_size(vocabulary, id)
        if find_token(vocabulary, token, size) != <int32_t>id:
            continue
        rank = id if ranks is None else ranks[id]
        for cut in range(1, size):
            left = find_token(vocabulary, token, cut)
            right = NO_ID if left == NO_ID else find_token(vocabulary, token + cut, size - cut)
            if right != NO_ID:
                rules.push_back(Rule(pair_of(left, right), rank, id))
    return 0
