"""Unicode's normal forms: decompose, put marks in order and, for NFC and NFKC, compose."""

cimport cython
from cython.operator cimport dereference
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport stable_sort
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport Bytes, previous_char, read_char, write_char
from tokenyard.kernel.chars cimport CharTable, look_up, read_value, skip_forward
from tokenyard.kernel.text cimport Rewriter, Text, keep, put
from tokenyard.kernel.vocabulary cimport Vocabulary, token_data, token_size

cdef struct Part:
    uint32_t code
    uint32_t order  # The combining class; 0 for a character that marks attach to.
    uint32_t start
    uint32_t end


@cython.final
cdef class NormalForm(Rewriter):
    cdef CharTable unstable  # Characters that may change, or change their neighbours. All others are copied.
    cdef CharTable orders, decomposition_of
    cdef Vocabulary decompositions
    cdef unordered_map[uint64_t, uint32_t] compositions

    def __cinit__(self, dict decompositions, dict orders, dict compositions, unstable):
        self.unstable = CharTable((ord(character), ord(character), 1) for character in unstable)
        self.orders = CharTable((ord(mark), ord(mark), order) for mark, order in orders.items())
        self.decomposition_of = CharTable((ord(whole), ord(whole), at) for at, whole in enumerate(decompositions, 1))
        self.decompositions = Vocabulary([b"", *map(str.encode, decompositions.values())])
        for pair, whole in compositions.items():
            self.compositions[<uint64_t>ord(pair[0]) << 32 | <uint64_t>ord(pair[1])] = ord(whole)

    cdef int rewrite(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        cdef uint32_t at, after = start
        cdef vector[Part] parts
        cdef Part part
        cdef uint8_t spelled[4]
        while after < end:
            at = after
            if not read_value(self.unstable, text.data, &after):
                continue
            if at > start and not self.compositions.empty():
                at = previous_char(text.data, at)
            after = skip_forward(self.unstable, text.data, after, end)
            keep(text, start, at)
            start = after
            self.decompose(text.data, at, after, parts)
            order_marks(parts)
            if not self.compositions.empty():
                self.compose(parts)
            for part in parts:
                put(text, spelled, write_char(part.code, spelled), part.start, part.end)
        return keep(text, start, end)

    cdef int decompose(self, Bytes data, uint32_t at, uint32_t end, vector[Part]& parts) except -1 nogil:
        cdef uint32_t start, code, index, read
        parts.clear()
        while at < end:
            start = at
            code = read_char(data, &at)
            index, read = look_up(self.decomposition_of, code), 0
            if not index:
                parts.push_back(Part(code, look_up(self.orders, code), start, at))
            while read < token_size(self.decompositions, index):
                code = read_char(token_data(self.decompositions, index), &read)
                parts.push_back(Part(code, look_up(self.orders, code), start, at))
        return 0

    cdef int compose(self, vector[Part]& parts) except -1 nogil:
        cdef size_t kept = 1, base = 0, index
        cdef Part part
        for index in range(1, parts.size()):
            part = parts[index]
            if not parts[base].order and (kept == base + 1 or parts[kept - 1].order < part.order):
                found = self.compositions.find(<uint64_t>parts[base].code << 32 | part.code)
                if found != self.compositions.end():
                    parts[base].code = dereference(found).second
                    parts[kept - 1].end = part.end
                    continue
            if not part.order:
                base = kept
            parts[kept] = part
            kept += 1
        parts.resize(kept)
        return 0


cdef bint comes_before(const Part& left, const Part& right) noexcept nogil:
    return left.order < right.order


cdef int order_marks(vector[Part]& parts) except -1 nogil:
    """Sorts each run of marks. They then share the run's span, so that offsets never go backwards."""
    cdef size_t first = 0, end, index
    cdef uint32_t span_start, span_end
    cdef bint in_order
    while first < parts.size():
        end, in_order = first + 1, True
        while end < parts.size() and parts[end].order and parts[first].order:
            in_order &= parts[end - 1].order <= parts[end].order
            end += 1
        if not in_order:
            span_start, span_end = parts[first].start, parts[end - 1].end
            stable_sort(parts.begin() + first, parts.begin() + end, comes_before)
            for index in range(first, end):
                parts[index].start, parts[index].end = span_start, span_end
        first = end
    return 0
