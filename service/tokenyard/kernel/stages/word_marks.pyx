"""Writes a text as Claude's vocabularies spell it, with marks for the edges of words and for their case.

The rules are those that ctok found by measurement. `reference/claude.py` is the plain version, and
`tokenizer/claude_characters.py` gives each character its traits.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

from tokenyard.kernel.core.basics cimport NO_ID, Bytes, Part, read_char, write_char
from tokenyard.kernel.core.chars cimport CharTable, look_up, read_value, value_at
from tokenyard.kernel.stages.text cimport Stage, Text, keep, put


cpdef enum Trait:
    # A run is characters of one group. Ideographs, emoji and all else that takes no marks have group 0.
    LETTER = 1
    WHITE = 2
    DIGIT = 3
    PUNCTUATION = 4
    SYMBOL = 5
    NUMERAL = 6
    GROUP = 7  # The bits that hold the group.

    SELECTOR = 1 << 3  # A variation selector, which stays in a run of group 0, SYMBOL or NUMERAL.
    EDGE = 1 << 4  # At the edge of a run, it takes a mark where a space is next to it.
    NUMBER_EDGE = 1 << 5  # The same, but only if the whole run is DECIMAL, or the whole run is OTHER_NUMBER.
    DECIMAL = 1 << 6
    OTHER_NUMBER = 1 << 7
    CAPITAL = 1 << 8
    NO_ALL_CAPS = 1 << 9  # A word that has it does not take the mark for all capitals.
    NO_CASE_MARK = 1 << 10  # A word that has it takes neither mark for case.
    ACCENT = 1 << 11  # A word that starts with it takes neither.


cdef enum:
    # As in `formats/claude.py`.
    WORD_START = 1
    WORD_END = 2
    CAPITALIZED = 3
    ALL_CAPS = 4

cdef struct Run:
    uint32_t start
    uint32_t end
    uint32_t characters
    # The traits of its first character, its last, any but the first, and all.
    uint32_t first
    uint32_t last
    uint32_t later
    uint32_t shared

cdef struct Output:
    # The free part of the text's draft. Most runs are a few bytes long, and appending each to a string is slower.
    uint8_t* at
    uint8_t* limit


@cython.final
cdef class WordMarks(Stage):
    """Leaves two parts: the marked text, and its last newlines with the two that the message's frame adds."""

    cdef Stage normalizer  # Run from here, because one rule asks how the text began before it.
    cdef CharTable traits
    cdef CharTable lowercase  # 0 for a character that stays as it is.
    cdef uint32_t min_all_caps  # The fewest characters in a word that takes ALL_CAPS, or 0 if none does.
    cdef bint frame_opens_word  # The frame before the text ends in a word's start, which stands for a space.

    def __cinit__(
        self,
        Stage normalizer not None,
        CharTable traits not None,
        CharTable lowercase not None,
        uint32_t min_all_caps,
        bint frame_opens_word,
    ):
        self.normalizer, self.traits, self.lowercase = normalizer, traits, lowercase
        self.min_all_caps, self.frame_opens_word = min_all_caps, frame_opens_word

    cdef int apply(self, Text text) except -1 nogil:
        cdef bint began_with_space = text.size and text.data[0] == b" "
        self.normalizer.apply(text)
        cdef uint32_t start = 0, end = text.size
        while end and text.data[end - 1] == b"\n":
            end -= 1
        if self.frame_opens_word and began_with_space and is_lone_space(text.data, 0, end):
            start = 1
        cdef Output out
        grow(text, &out, 0, text.size)
        if start < end:
            self.write_runs(text, &out, start, end)
        elif self.frame_opens_word:
            put_byte(text, &out, WORD_START, 0)
        text.draft.resize(written(text, out))

        cdef uint32_t marked = text.draft.size(), last = max(text.size, 1u) - 1
        keep(text, end, text.size)
        put(text, b"\n\n", 2, last, last + 1)
        text.parts.clear()
        if marked:
            text.parts.push_back(Part(0, marked, NO_ID))
        text.parts.push_back(Part(marked, text.draft.size(), NO_ID))
        return text.adopt_draft()

    cdef int write_runs(self, Text text, Output* output, uint32_t start, uint32_t end) except -1 nogil:
        cdef Output out = output[0]
        cdef Bytes data = text.data
        cdef Run run
        cdef uint32_t at = start
        cdef bint opens_quote
        cdef bint after_edge = False  # The run before can take a mark at its end.
        cdef bint may_contract = False  # The run before is an apostrophe that can start a contraction.
        while at < end:
            run = self.read_run(data, at, end)
            if <size_t>(out.limit - out.at) < room_for(run.end - at):
                grow(text, &out, written(text, out), run.end - at)
            if run.first & GROUP == LETTER:
                self.write_word(text, &out, run, may_contract and is_contraction(data + at, run.end - at))
                may_contract = False
                if run.end + 1 < end and data[run.end] == b" " and self.starts_word(data, run.end + 1):
                    run.end += 1  # A short cut: `start_word` would take this space back.
            else:
                opens_quote = run.end == at + 1 < end and data[at] == b"'" and self.starts_word(data, run.end)
                if takes_mark(run, run.first) and not opens_quote and (
                    data[at - 1] == b" " if at > start else self.frame_opens_word
                ):
                    start_word(text, &out, 0, at)
                elif at == start and self.frame_opens_word and data[at] != b" ":
                    put_byte(text, &out, b" " if opens_quote else WORD_START, at)  # No run took the frame's.
                copy(text, &out, at, run.end)
                if takes_mark(run, run.last) and is_lone_space(data, run.end, end):
                    put_byte(text, &out, WORD_END, run.end - 1)
                may_contract = opens_quote and not after_edge
            at, after_edge = run.end, takes_mark(run, run.last)
        output[0] = out
        return 0

    cdef inline Run read_run(self, Bytes data, uint32_t start, uint32_t end) noexcept nogil:
        cdef uint32_t after = start
        cdef uint32_t traits = read_value(self.traits, data, &after), group = traits & GROUP
        cdef uint32_t riders = SELECTOR if group == SYMBOL or group == NUMERAL else 0
        cdef Run run = Run(start, after, 1, traits, traits, 0, traits)
        while after < end:
            traits = read_value(self.traits, data, &after)
            if traits & GROUP != group and not traits & riders:
                break
            run.end, run.characters, run.last = after, run.characters + 1, traits
            run.later |= traits
            run.shared &= traits
        return run

    cdef inline bint starts_word(self, Bytes data, uint32_t at) noexcept nogil:
        return value_at(self.traits, data, at) & GROUP == LETTER

    cdef inline int write_word(self, Text text, Output* out, Run run, bint contracted) except -1 nogil:
        cdef uint8_t case_mark = self.case_mark(run)
        if not contracted:
            start_word(text, out, case_mark, run.start)
        if case_mark:
            self.write_lowercase(text, out, run.start, run.end)
        else:
            copy(text, out, run.start, run.end)
        return put_byte(text, out, WORD_END, run.end - 1)

    cdef inline uint8_t case_mark(self, Run run) noexcept nogil:
        cdef uint32_t present = run.first | run.later
        if not present & CAPITAL or present & NO_CASE_MARK or run.first & ACCENT:
            return 0
        if 0 < self.min_all_caps <= run.characters and not present & NO_ALL_CAPS:
            return ALL_CAPS
        return 0 if run.later & CAPITAL else CAPITALIZED

    cdef inline int write_lowercase(self, Text text, Output* out, uint32_t at, uint32_t end) except -1 nogil:
        cdef uint32_t code
        while at < end:
            code = read_char(text.data, &at)
            out.at += write_char(look_up(self.lowercase, code) or code, out.at)
            if text.origins:
                text.draft_origins.resize(written(text, out[0]), text.origins[at - 1])
        return 0


cdef inline bint takes_mark(Run run, uint32_t edge_traits) noexcept nogil:
    return edge_traits & EDGE or edge_traits & NUMBER_EDGE and run.shared & (DECIMAL | OTHER_NUMBER)


cdef inline int start_word(Text text, Output* out, uint8_t case_mark, uint32_t at) except -1 nogil:
    """A word's end and the next one's start stand for the one space between them, so it is taken back."""
    if written(text, out[0]) >= 2 and out.at[-1] == b" " and out.at[-2] == WORD_END:
        out.at -= 1
        if text.origins:
            text.draft_origins.pop_back()
    if case_mark:
        put_byte(text, out, case_mark, at)
    return put_byte(text, out, WORD_START, at)


cdef inline int put_byte(Text text, Output* out, uint8_t byte, uint32_t at) except -1 nogil:
    """Writes a byte that belongs to the character at `at`."""
    out.at[0] = byte
    out.at += 1
    if text.origins:
        text.draft_origins.push_back(text.origins[at])
    return 0


cdef inline int copy(Text text, Output* out, uint32_t start, uint32_t end) except -1 nogil:
    if end - start <= 16 and start + 16 <= text.size:
        memcpy(out.at, text.data + start, 16)  # A fixed size takes one instruction.
    else:
        memcpy(out.at, text.data + start, end - start)
    out.at += end - start
    if text.origins:
        text.draft_origins.insert(text.draft_origins.end(), text.origins + start, text.origins + end)
    return 0


cdef inline size_t written(Text text, Output out) noexcept nogil:
    return out.at - <Bytes>text.draft.data()


cdef inline size_t room_for(size_t run_size) noexcept nogil:
    """A letter's lowercase has at most half as many bytes again. The rest is for marks, and for `copy`."""
    return run_size + run_size // 2 + 32


cdef inline int grow(Text text, Output* out, size_t used, size_t run_size) except -1 nogil:
    text.draft.resize(used + used // 2 + room_for(run_size))
    cdef uint8_t* first = <uint8_t*>text.draft.data()
    out[0] = Output(first + used, first + text.draft.size())
    return 0


cdef inline bint is_lone_space(Bytes data, uint32_t at, uint32_t end) noexcept nogil:
    return at < end and data[at] == b" " and (at + 1 == end or data[at + 1] != b" ")


cdef inline bint is_contraction(Bytes word, uint32_t size) noexcept nogil:
    if size == 1:
        return word[0] in b"stdm"
    return size == 2 and not (memcmp(word, b"ll", 2) and memcmp(word, b"re", 2) and memcmp(word, b"ve", 2))
