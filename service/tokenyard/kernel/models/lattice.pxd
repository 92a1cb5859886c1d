"""Finds every token that occurs in a group of words. This changes no result, and is there only for speed.

Walking the trie from one position at a time waits for memory at each step, and ends on a branch that the processor
cannot predict. Here the walks from all positions take a step each in turn, so the waits overlap and nothing branches.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from tokenyard.kernel.core.basics cimport NO_ID, Bytes, char_width, is_continuation, prefetch
from tokenyard.kernel.core.trie cimport Node, Trie, node_id

cdef enum:
    GROUP_SIZE = 512  # The most positions in a group. A word has one for each byte, and one for its end.
    MAX_EDGES = 4096
    END_OF_WORD = 0xFF  # UTF-8 never has this byte.

cdef struct Edge:
    # A token from one position to another. A character that is no token has one with NO_ID.
    uint16_t start
    uint16_t end
    int32_t id

cdef struct Walk:
    uint32_t base  # Of the trie's node that it has reached.
    uint32_t start

cdef struct Lattice:
    uint8_t text[GROUP_SIZE]  # The words, each followed by END_OF_WORD.
    size_t size
    Edge edges[MAX_EDGES]  # In the order of their starts.
    size_t count


cdef inline bint find_edges(Lattice* lattice, Trie trie, const double* scores) noexcept nogil:
    """Returns False if there are too many. Starts loading their `scores`, which are by id + 1."""
    cdef Walk walks[GROUP_SIZE]
    cdef Node reached[GROUP_SIZE]
    cdef Edge found[MAX_EDGES]
    cdef const Node* nodes = trie.nodes.data()
    cdef Bytes text = lattice.text
    cdef size_t walking = 0, count = 0, length = 0, index, kept
    cdef Walk walk
    cdef Node node
    cdef uint8_t byte
    cdef bint goes_on
    for index in range(lattice.size):
        walks[walking] = Walk(nodes[0].base, index)
        walking += (not is_continuation(text[index])) & (text[index] != END_OF_WORD)
    while walking:
        if count + walking + lattice.size > MAX_EDGES:
            return False
        kept, length = 0, length + 1
        for index in range(walking):
            reached[index] = nodes[walks[index].base + text[walks[index].start + length - 1]]
        for index in range(walking):
            walk, node = walks[index], reached[index]
            byte = text[walk.start + length - 1]
            goes_on = (node.entry & 0x1FF == byte + 1u) & (byte != END_OF_WORD)
            walks[kept] = Walk(node.base, walk.start)
            found[count] = Edge(walk.start, walk.start + length, node_id(node))
            prefetch(nodes + node.base + text[walk.start + length - (byte == END_OF_WORD)])
            kept += goes_on
            count += goes_on & (node_id(node) != NO_ID)
        walking = kept
    for index in range(count):
        prefetch(scores + found[index].id + 1)
    sort_edges(lattice, found, add_unknown_edges(lattice, found, count))
    return True


cdef inline size_t add_unknown_edges(const Lattice* lattice, Edge* edges, size_t count) noexcept nogil:
    cdef uint8_t is_token[GROUP_SIZE]
    cdef size_t index
    cdef Edge edge
    for index in range(lattice.size):
        is_token[index] = is_continuation(lattice.text[index]) | (lattice.text[index] == END_OF_WORD)
    for index in range(count):
        edge = edges[index]
        is_token[edge.start] |= <uint32_t>(edge.end - edge.start) == char_width(lattice.text[edge.start])
    for index in range(lattice.size):
        if not is_token[index]:
            edges[count] = Edge(index, index + char_width(lattice.text[index]), NO_ID)
            count += 1
    return count


cdef inline void sort_edges(Lattice* lattice, const Edge* edges, size_t count) noexcept nogil:
    """A counting sort by start."""
    cdef uint16_t places[GROUP_SIZE]
    cdef size_t index
    cdef uint16_t total = 0
    for index in range(lattice.size):
        places[index] = 0
    for index in range(count):
        places[edges[index].start] += 1
    for index in range(lattice.size):
        places[index], total = total, total + places[index]
    for index in range(count):
        lattice.edges[places[edges[index].start]] = edges[index]
        places[edges[index].start] += 1
    lattice.count = count
