cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport Bytes, Part, Span
from tokenyard.kernel.core.chars cimport CharTable
from tokenyard.kernel.core.saving cimport Block
from tokenyard.kernel.engine.job cimport Job
from tokenyard.kernel.models.base cimport TokenizerModel
from tokenyard.kernel.stages.text cimport Stages, Text


@cython.final
cdef class UncachedEncoder:
    cdef Stages stages
    cdef TokenizerModel model
    cdef Block is_special  # By id: whether it is a special token other than the unknown one.
    cdef bint trims_offsets, keeps_prefix_space  # As in `spec.Wrapping`.
    cdef CharTable white

    cdef int encode(self, Job job, uint32_t start, uint32_t end, bint text_continues) except -1 nogil
    cdef int encode_word(self, Job job, Bytes word, uint32_t size) except -1 nogil
    cdef int encode_segments(self, Job job) except -1 nogil
    cdef int locate_tokens(self, Job job) except -1 nogil
    cdef int add_token(self, Job job, Part added) except -1 nogil
    cdef Span origin(self, Text text, uint32_t start, uint32_t end, bint is_added) noexcept nogil
