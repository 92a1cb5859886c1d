"""Where a grapheme cluster ends, by the rules of Unicode's UAX #29."""

from libc.stdint cimport uint32_t

from tokenyard.kernel.core.basics cimport Bytes
from tokenyard.kernel.core.chars cimport CharTable, read_value

cdef enum GraphemeRole:
    # In the order of the grapheme tables in tokenizer/unicode.json.
    PLAIN
    CONTROL
    PREPEND
    FLAG_HALF
    PICTURE
    CONSONANT
    HANGUL_L
    HANGUL_V
    HANGUL_T
    HANGUL_LV
    HANGUL_LVT
    # These join whatever is before them.
    SPACING_MARK
    NON_JOINER
    EXTEND
    LINKER
    JOINER


cdef inline uint32_t grapheme_end(CharTable roles, Bytes data, uint32_t at, uint32_t end) noexcept nogil:
    if data[at] == b"\r" and at + 1 < end and data[at + 1] == b"\n":
        return at + 2
    cdef uint32_t previous = read_value(roles, data, &at), after = at, role
    cdef bint in_picture = previous == PICTURE, in_conjunct = previous == CONSONANT, linked = False
    cdef bint flag_open = previous == FLAG_HALF
    while at < end and previous != CONTROL:
        role = read_value(roles, data, &after)
        if not (
            role >= SPACING_MARK
            or previous == PREPEND and role != CONTROL
            or role == FLAG_HALF and flag_open
            or role == PICTURE and in_picture and previous == JOINER
            or role == CONSONANT and linked
            or previous == HANGUL_L and role in (HANGUL_L, HANGUL_V, HANGUL_LV, HANGUL_LVT)
            or previous in (HANGUL_V, HANGUL_LV) and role in (HANGUL_V, HANGUL_T)
            or previous in (HANGUL_T, HANGUL_LVT) and role == HANGUL_T
        ):
            break
        flag_open = role == FLAG_HALF and not flag_open
        in_picture = role == PICTURE or in_picture and role > SPACING_MARK and previous != JOINER
        in_conjunct = role == CONSONANT or in_conjunct and role >= EXTEND
        linked = in_conjunct and role != CONSONANT and (linked or role == LINKER)
        previous, at = role, after
    return at
