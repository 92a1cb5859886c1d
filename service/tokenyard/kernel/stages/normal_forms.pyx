"""Unicode's normal forms: decompose, put marks in order and, for NFC and NFKC, compose."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libcpp.algorithm cimport stable_sort
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport NO_ID, Bytes, previous_char, read_char, write_char
from tokenyard.kernel.core.chars cimport CharTable, look_up, read_value, skip_forward
from tokenyard.kernel.core.simd cimport ByteSet, add_byte, find_byte
from tokenyard.kernel.core.vocabulary cimport Vocabulary, find_token, token_data, token_size
from tokenyard.kernel.stages.text cimport Normalizer, Text, keep, put

cdef struct Character:
    uint32_t code
    uint32_t order  # The combining class; 0 for a character that marks attach to.
    uint32_t start
    uint32_t end


@cython.final
cdef class NormalForm(Normalizer):
    cdef CharTable unstable  # Characters that may change, or change their neighbours. All others are copied.
    cdef ByteSet first_bytes  # Of the unstable characters.
    cdef CharTable orders  # Each character's combining class.
    cdef CharTable decomposition_of  # Each character's index in `decompositions`, or 0.
    cdef Vocabulary decompositions
    cdef Vocabulary pairs  # The pairs of characters that compose, each as two 32-bit code points.
    cdef Vocabulary composed  # By a pair's number: the character that it makes.
    cdef bint composes

    def __cinit__(self, unstable, first_bytes, orders, decomposition_of, decompositions, pairs, composed):
        self.unstable, self.orders, self.decomposition_of = unstable, orders, decomposition_of
        self.decompositions, self.pairs, self.composed = decompositions, pairs, composed
        self.composes = len(pairs) > 0
        for byte in first_bytes:
            add_byte(&self.first_bytes, byte)

    cdef int normalize(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        cdef uint32_t at, after = start
        cdef vector[Character] characters
        cdef Character character
        cdef uint8_t spelled[4]
        while after < end:
            at = after = find_byte(&self.first_bytes, text.data, after, end)
            if at == end or not read_value(self.unstable, text.data, &after):
                continue
            if at > start and self.composes:
                at = previous_char(text.data, at)
            after = skip_forward(self.unstable, text.data, after, end)
            keep(text, start, at)
            start = after
            self.decompose(text.data, at, after, characters)
            order_marks(characters)
            if self.composes:
                self.compose(characters)
            for character in characters:
                put(text, spelled, write_char(character.code, spelled), character.start, character.end)
        return keep(text, start, end)

    cdef int decompose(self, Bytes data, uint32_t at, uint32_t end, vector[Character]& characters) except -1 nogil:
        cdef uint32_t start, code, index, read
        characters.clear()
        while at < end:
            start = at
            code = read_char(data, &at)
            index, read = look_up(self.decomposition_of, code), 0
            if not index:
                characters.push_back(Character(code, look_up(self.orders, code), start, at))
            while read < token_size(self.decompositions, index):
                code = read_char(token_data(self.decompositions, index), &read)
                characters.push_back(Character(code, look_up(self.orders, code), start, at))
        return 0

    cdef int compose(self, vector[Character]& characters) except -1 nogil:
        cdef size_t kept = 1, base = 0, index
        cdef uint32_t pair[2]
        cdef uint32_t read
        cdef int32_t found
        cdef Character character
        for index in range(1, characters.size()):
            character = characters[index]
            if not characters[base].order and (kept == base + 1 or characters[kept - 1].order < character.order):
                pair[0], pair[1] = characters[base].code, character.code
                found, read = find_token(self.pairs, <Bytes>pair, sizeof(pair)), 0
                if found != NO_ID:
                    characters[base].code = read_char(token_data(self.composed, found), &read)
                    characters[kept - 1].end = character.end
                    continue
            if not character.order:
                base = kept
            characters[kept] = character
            kept += 1
        characters.resize(kept)
        return 0


def normal_form(dict decompositions, dict orders, dict compositions, list unstable):
    cdef Vocabulary pairs = Vocabulary([pair.encode("utf-32-le") for pair in compositions])
    pairs.build_index(None)
    return NormalForm(
        CharTable((ord(each), ord(each), 1) for each in unstable),
        bytes({each.encode()[0] for each in unstable}),
        CharTable((ord(mark), ord(mark), order) for mark, order in orders.items()),
        CharTable((ord(whole), ord(whole), at) for at, whole in enumerate(decompositions, 1)),
        Vocabulary([b"", *map(str.encode, decompositions.values())]),
        pairs,
        Vocabulary(map(str.encode, compositions.values())),
    )


cdef bint comes_before(const Character& left, const Character& right) noexcept nogil:
    return left.order < right.order


cdef int order_marks(vector[Character]& characters) except -1 nogil:
    """Sorts each run of marks. They then share the run's span, so that offsets never go backwards."""
    cdef size_t first = 0, end, index
    cdef uint32_t span_start, span_end
    cdef bint in_order
    while first < characters.size():
        end, in_order = first + 1, True
        while end < characters.size() and characters[end].order and characters[first].order:
            in_order &= characters[end - 1].order <= characters[end].order
            end += 1
        if not in_order:
            span_start, span_end = characters[first].start, characters[end - 1].end
            stable_sort(characters.begin() + first, characters.begin() + end, comes_before)
            for index in range(first, end):
                characters[index].start, characters[index].end = span_start, span_end
        first = end
    return 0
