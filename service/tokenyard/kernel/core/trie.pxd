cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from tokenyard.kernel.core.basics cimport NO_ID, Bytes
from tokenyard.kernel.core.table cimport Table

cdef struct Node:
    uint32_t base  # The child for a byte is at base + byte, if its label is that byte.
    uint32_t entry  # (id + 1) << 9 | byte + 1, with 0 for no id and for a free node.


@cython.final
cdef class Trie:
    cdef Table[Node] nodes  # The root is node 0.


cdef inline bint step(Trie trie, Node* node, uint8_t byte) noexcept nogil:
    """Moves `node` to its child for `byte`, and says whether there is one."""
    node[0] = trie.nodes[node.base + byte]
    return node.entry & 0x1FF == byte + 1u


cdef inline int32_t node_id(Node node) noexcept nogil:
    return <int32_t>(node.entry >> 9) - 1


cdef inline int32_t longest_match(
    Trie trie, Node node, Bytes data, uint32_t* at, uint32_t end, const uint8_t* banned
) noexcept nogil:
    """The id of the longest key that goes on from `node` with the bytes at `at`, which moves past them."""
    cdef int32_t found = NO_ID
    cdef uint32_t index
    for index in range(at[0], end):
        if not step(trie, &node, data[index]):
            break
        if node_id(node) != NO_ID and not (banned and banned[node_id(node)]):
            found, at[0] = node_id(node), index + 1
    return found
