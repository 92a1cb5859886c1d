"""From `str` to UTF-8, with U+FFFD for a lone surrogate.

Python's own encoder goes a character at a time. Compilers turn these loops into vector code.
"""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from tokenyard.kernel.core.basics cimport write_char

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)

ctypedef fused Character:
    uint8_t
    uint16_t
    uint32_t


def utf8_size(texts):
    """The bytes that the texts take in UTF-8."""
    return sum([encoded_size(text) for text in texts if text])


cdef Bytes ascii_data(str text) noexcept:
    """The string's own bytes if it is all ASCII, else NULL."""
    return <Bytes>PyUnicode_DATA(text) if PyUnicode_IS_ASCII(text) else NULL


cdef size_t encoded_size(str text) noexcept:
    if PyUnicode_IS_ASCII(text):
        return len(text)
    if PyUnicode_KIND(text) == 1:
        return measure(<uint8_t*>PyUnicode_DATA(text), len(text))
    if PyUnicode_KIND(text) == 2:
        return measure(<uint16_t*>PyUnicode_DATA(text), len(text))
    return measure(<uint32_t*>PyUnicode_DATA(text), len(text))


cdef void write_utf8(str text, char* out) noexcept:
    if PyUnicode_KIND(text) == 1:
        convert(<uint8_t*>PyUnicode_DATA(text), len(text), <uint8_t*>out)
    elif PyUnicode_KIND(text) == 2:
        convert(<uint16_t*>PyUnicode_DATA(text), len(text), <uint8_t*>out)
    else:
        convert(<uint32_t*>PyUnicode_DATA(text), len(text), <uint8_t*>out)


cdef size_t measure(const Character* text, size_t size) noexcept:
    cdef size_t total = size, first, index
    cdef uint16_t extra  # Narrow, so that a vector holds many.
    cdef uint32_t code
    for first in range(0, size, 4096):
        extra = 0
        for index in range(first, min(first + 4096, size)):
            code = text[index]
            extra += (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
        total += extra
    return total


cdef void convert(const Character* text, size_t size, uint8_t* out) noexcept:
    cdef uint8_t narrowed[16]
    cdef Character combined
    cdef size_t at = 0, index, written = 0
    cdef uint32_t code
    while at < size:
        if at + 16 <= size:
            combined = 0
            for index in range(16):
                combined |= text[at + index]
                narrowed[index] = text[at + index]
            if combined < 0x80:
                memcpy(out + written, narrowed, 16)
                at, written = at + 16, written + 16
                continue
        for index in range(at, min(at + 16, size)):
            code = text[index]
            written += write_char(0xFFFD if code >> 11 == 0xD800 >> 11 else code, out + written)
        at += 16
