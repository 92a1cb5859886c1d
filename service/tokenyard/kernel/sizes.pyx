"""Sizes of texts, without copying them."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize


def utf8_size(texts):
    """The bytes that the texts take in UTF-8. Each string keeps that form, so it is made once for this and encoding."""
    cdef Py_ssize_t size = 0, total = 0
    for text in texts:
        try:
            PyUnicode_AsUTF8AndSize(text, &size)
        except UnicodeEncodeError:
            size = len(text.encode("utf-8", "surrogatepass"))
        total += size
    return total
