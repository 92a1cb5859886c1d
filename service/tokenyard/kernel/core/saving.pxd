cimport cython
from libc.stdint cimport uint8_t

from tokenyard.kernel.core.table cimport Table


cdef class Rebuilt:
    cdef tuple arguments


@cython.final
cdef class Block:
    cdef Table[uint8_t] memory
