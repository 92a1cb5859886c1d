"""A double-array trie: each step from a node to its child is one read from one array."""

cimport cython
from libcpp.vector cimport vector

from tokenyard.kernel.core.vocabulary cimport Vocabulary, token_data, token_size

cdef enum:
    SEARCH_WINDOW = 1024  # Free nodes further back than this are given up, which keeps building linear.

cdef struct Branch:
    # A node, and the range of sorted keys that pass through it.
    uint32_t node
    uint32_t depth
    uint32_t first
    uint32_t end


@cython.final
cdef class Trie:
    def __cinit__(self, tokens=(), excluded=frozenset()):
        """Maps each token to its index. Of equal tokens the last wins."""
        order = [id for id, token in enumerate(tokens) if token and id not in excluded]
        order.sort(key=tokens.__getitem__)
        cdef vector[uint32_t] ids = order
        cdef Vocabulary keys = Vocabulary([tokens[id] for id in order])
        cdef Layout layout = Layout()
        cdef vector[Branch] pending, children
        cdef vector[uint8_t] labels
        cdef Branch branch
        cdef uint32_t key, base, index
        cdef uint8_t label

        pending.push_back(Branch(0, 0, 0, ids.size()))
        while not pending.empty():
            branch = pending.back()
            pending.pop_back()
            labels.clear()
            children.clear()
            for key in range(branch.first, branch.end):
                if token_size(keys, key) == branch.depth:
                    layout.nodes[branch.node].entry = layout.nodes[branch.node].entry & 0x1FF | (ids[key] + 1) << 9
                    continue
                label = token_data(keys, key)[branch.depth]
                if labels.empty() or labels.back() != label:
                    labels.push_back(label)
                    children.push_back(Branch(0, branch.depth + 1, key, key))
                children[children.size() - 1].end += 1
            if not labels.empty():
                base = layout.place(labels)
                layout.nodes[branch.node].base = base
                for index in range(labels.size()):
                    children[index].node = base + labels[index]
                    pending.push_back(children[index])
        self.nodes.append(layout.nodes.data(), layout.nodes.size())

    def __getstate__(self):
        return self.nodes.saved()

    def __setstate__(self, state):
        self.nodes.use(state)

    def prefixes(self, bytes data):
        """The size and id of each key that `data` starts with, shortest first."""
        cdef Node node = self.nodes[0]
        found = []
        for size, byte in enumerate(data, 1):
            if not step(self, &node, byte):
                break
            if node_id(node) != NO_ID:
                found.append((size, node_id(node)))
        return found


@cython.final
@cython.internal
cdef class Layout:
    """Finds room for each node's children. No two nodes share a base, so a child's label identifies its parent."""

    cdef vector[Node] nodes
    cdef vector[uint8_t] base_taken
    cdef uint32_t first_free

    def __cinit__(self):
        self.first_free = 1
        self.grow(0)

    cdef int grow(self, uint32_t base) except -1:
        if self.nodes.size() < base + 257:
            self.nodes.resize(base + 257)
            self.base_taken.resize(base + 257)
        return 0

    cdef uint32_t place(self, vector[uint8_t]& labels) except 0:
        cdef uint8_t label
        while self.nodes[self.first_free].entry or self.first_free + SEARCH_WINDOW < self.nodes.size():
            self.first_free += 1
        cdef uint32_t base = max(self.first_free, labels[0] + 1u) - labels[0]
        while True:
            self.grow(base)
            if not self.base_taken[base]:
                for label in labels:
                    if self.nodes[base + label].entry:
                        break
                else:
                    break
            base += 1
        self.base_taken[base] = True
        for label in labels:
            self.nodes[base + label].entry = label + 1
        return base
