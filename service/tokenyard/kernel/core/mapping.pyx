"""A mapped file that stays as it was, even if it is overwritten or truncated.

With a plain mapping, the first would change ids and the second would kill the process. So we hold a lease on the file:
Linux then sends us a signal when anyone opens it for writing, and makes them wait. The handler moves the bytes to
plain memory at the same address, and lets the writer go on.
"""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.exc cimport PyErr_SetFromErrno

cdef extern from "leases.h":
    cdef struct Lease:
        void* start
        size_t size

    bint map_file "leases::map"(Lease* lease, int descriptor)
    void unmap_file "leases::unmap"(Lease* lease)


@cython.final
cdef class LeasedMapping:
    cdef Lease lease

    def __cinit__(self, int descriptor):
        """Raises OSError if no lease can be had: the file is another user's, or its system or file system has none."""
        if not map_file(&self.lease, descriptor):
            PyErr_SetFromErrno(OSError)

    def __dealloc__(self):
        if self.lease.start:
            unmap_file(&self.lease)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.lease.start, self.lease.size, True, flags)
