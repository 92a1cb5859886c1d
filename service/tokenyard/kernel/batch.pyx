"""The hot path: a window's worth of chunks through the cache, and the model for those that it misses.

It goes in passes, each over what the one before left. A pass then seldom branches on what it reads, and its reads from
memory overlap.
"""

cimport cython
from libc.math cimport fabs
from libc.string cimport memcmp, memcpy, memset

from tokenyard.kernel.basics cimport NO_ID, Bytes, Piece, prefetch
from tokenyard.kernel.cache cimport (
    INLINE_IDS, MAX_KEY, SHORT_KEY, Entry, Front, find, front_entry, make_key, same_key, set_for, short_key
)
from tokenyard.kernel.ids cimport make_room
from tokenyard.kernel.job cimport emit, view
from tokenyard.kernel.text cimport run_stages

cdef enum:
    UNCACHED = 0x7FFFFFFF  # In place of a count, and above any sum of real ones: the chunk is encoded in its turn.
    TWIN_SLOTS = 256
    GROUP = 128  # Entries asked for from memory at a time.


@cython.final
cdef class Batch:
    def __cinit__(self, WordCache cache not None, ChunkEncoder chunks not None):
        self.cache, self.chunks = cache, chunks

    cdef int encode(self, Job job, const uint32_t* cuts, size_t count) except -1 nogil:
        self.cuts, self.needs_ids = cuts, job.keeps_ids or self.chunks.model.carries_total
        self.overflow.clear()
        self.cache.lookups += count
        cdef size_t missing = self.look_in_sets(job, self.look_in_front(job, count))
        if missing:
            self.encode_missing(job, missing)
        return self.emit_all(job, count) if self.needs_ids else self.add_up(job, count)

    cdef size_t look_in_front(self, Job job, size_t count) noexcept nogil:
        """Gives each chunk the value in its place in the front table, and lists those for which that is wrong."""
        cdef size_t readable = count, listed, chunk
        while readable and self.cuts[readable - 1] + 16 > job.text.size:  # A key is read as 16 bytes.
            readable -= 1
        if self.needs_ids:  # Each call is compiled for its own case.
            listed = copy_from_front(self, job.text.data, readable, True)
        else:
            listed = copy_from_front(self, job.text.data, readable, False)
        for chunk in range(readable, count):
            self.not_in_front[listed] = chunk
            listed += 1
        return listed

    cdef Py_ssize_t look_in_sets(self, Job job, size_t count) except -1 nogil:
        """Leaves in `wanted` the chunks that the cache lacks, and returns how many."""
        cdef size_t index, missing = 0
        cdef uint32_t chunk, found = 0
        cdef const uint32_t* ids
        cdef Wanted* wanted
        for index in range(count):
            chunk, wanted = self.not_in_front[index], &self.wanted[index]
            wanted.data, wanted.size = job.text.data + self.cuts[chunk], self.cuts[chunk + 1] - self.cuts[chunk]
            wanted.key = make_key(self.cache, wanted.data, wanted.size, job.text.data + job.text.size)
            wanted.chunk = wanted.twin = chunk
            prefetch(set_for(self.cache, wanted.key))
        for index in range(count):
            wanted = &self.wanted[index]
            if wanted.size > MAX_KEY:
                self.values[wanted.chunk].count = UNCACHED
                continue
            ids = find(self.cache, wanted.key, wanted.data, wanted.size, &found)
            if ids:
                self.set_value(wanted, ids, found)
            else:
                self.chunks.model.expect(wanted.data, wanted.size)
                self.wanted[missing] = wanted[0]
                missing += 1
        return missing

    cdef int encode_missing(self, Job job, size_t count) except -1 nogil:
        cdef Wanted* latest[TWIN_SLOTS]
        cdef Wanted** earlier
        cdef Wanted* wanted
        cdef size_t index
        memset(latest, 0, sizeof(latest))
        view(job, 0, job.text.size, True)
        for index in range(count):
            wanted = &self.wanted[index]
            earlier = &latest[<size_t>set_for(self.cache, wanted.key) // 64 % TWIN_SLOTS]
            if earlier[0] and earlier[0].size == wanted.size and not memcmp(earlier[0].data, wanted.data, wanted.size):
                wanted.twin = earlier[0].chunk
                continue
            earlier[0] = wanted
            job.chunk.pieces.push_back(Piece(self.cuts[wanted.chunk], self.cuts[wanted.chunk + 1], NO_ID))
            job.chunk.pieces.push_back(Piece(0, 0, 0))  # An empty token, which keeps the chunks apart.
        run_stages(self.chunks.stages, job.chunk)

        cdef double total = job.run.total
        job.run.tokens.clear()
        self.chunks.model.encode_all(job.chunk.data, job.chunk.pieces.data(), job.chunk.pieces.size(), job.run)
        job.run.total = total
        return self.store_missing(job, count)

    cdef int store_missing(self, Job job, size_t count) except -1 nogil:
        cdef Wanted* wanted
        cdef uint32_t size
        cdef size_t index
        cdef Piece* token = job.run.tokens.data()
        cdef vector[uint32_t] ids = vector[uint32_t](job.run.tokens.size() + INLINE_IDS)
        cdef bint has_special
        for index in range(count):
            wanted, size, has_special = &self.wanted[index], 0, False
            if wanted.twin != wanted.chunk:
                self.values[wanted.chunk] = self.values[wanted.twin]
                continue
            while token.id != NO_ID:
                has_special |= token.end and self.chunks.is_special[token.id]
                ids[size], size, token = token.id, size + 1, token + 1
            token += 1
            if has_special:  # What it should be depends on the request.
                self.values[wanted.chunk].count = UNCACHED
                continue
            self.cache.misses += 1
            self.cache.store(wanted.key, wanted.data, wanted.size, ids.data(), size)
            self.set_value(wanted, ids.data(), size)
        return 0

    cdef inline int set_value(self, Wanted* wanted, const uint32_t* ids, uint32_t count) except -1 nogil:
        """There are always three ids to read, whatever `count` is."""
        cdef Value value
        value.count = count
        memcpy(value.ids, ids, sizeof(value.ids))
        if wanted.size <= SHORT_KEY:
            front_entry(self.cache.front, wanted.key)[0] = Entry(wanted.key, value)
        if count > INLINE_IDS and self.needs_ids:
            value.ids[0] = self.overflow.size()
            self.overflow.insert(self.overflow.end(), ids, ids + count)
        self.values[wanted.chunk] = value
        return 0

    cdef int add_up(self, Job job, size_t count) except -1 nogil:
        cdef size_t chunk, total = 0
        for chunk in range(count):
            total += self.values[chunk].count
        job.ids.size += total % UNCACHED
        if total >= UNCACHED:
            for chunk in range(count):
                if self.values[chunk].count == UNCACHED:
                    self.emit_one(job, chunk)
        return 0

    cdef int emit_all(self, Job job, size_t count) except -1 nogil:
        cdef size_t chunk = 0
        cdef uint32_t* out
        while chunk < count:
            if not self.chunks.model.carries_total:
                out = make_room(job.ids, INLINE_IDS * (count - chunk))
                while chunk < count and self.values[chunk].count <= INLINE_IDS:
                    memcpy(out, self.values[chunk].ids, 4 * INLINE_IDS)
                    out, chunk = out + self.values[chunk].count, chunk + 1
                job.ids.size = out - job.ids.data
            if chunk < count:
                self.emit_one(job, chunk)
                chunk += 1
        return 0

    cdef inline int emit_one(self, Job job, size_t chunk) except -1 nogil:
        cdef Value* value = &self.values[chunk]
        cdef float safe_total = 0
        if value.count == UNCACHED:
            self.cache.misses += 1
            return self.chunks.encode(job, self.cuts[chunk], self.cuts[chunk + 1], True)
        cdef const uint32_t* ids = &self.overflow[value.ids[0]] if value.count > INLINE_IDS else <uint32_t*>value.ids
        if not self.chunks.model.carries_total:
            return emit(job, ids, value.count)
        memcpy(&safe_total, ids, 4)
        if not fabs(job.run.total) < safe_total:
            return self.chunks.encode(job, self.cuts[chunk], self.cuts[chunk + 1], True)
        self.chunks.model.advance_total(ids + 1, value.count - 1, job.run)
        return emit(job, ids + 1, value.count - 1)


cdef inline size_t copy_from_front(Batch batch, Bytes data, size_t count, bint needs_ids) noexcept nogil:
    cdef Front front = batch.cache.front
    cdef const Key* padding = batch.cache.padding
    cdef const uint32_t* cuts = batch.cuts
    cdef size_t first = 0, listed = 0, start = cuts[0], end, size, index, chunk
    cdef const Entry* entries[GROUP]
    cdef const Entry* entry
    cdef Key keys[GROUP]
    while first < count:
        size = min(count - first, <size_t>GROUP)
        for index in range(size):
            end = cuts[first + index + 1]
            keys[index] = short_key(padding, data + start, min(end - start, <size_t>SHORT_KEY + 1))
            entries[index], start = front_entry(front, keys[index]), end
            prefetch(entries[index])
        for index in range(size):
            chunk, entry = first + index, entries[index]
            batch.not_in_front[listed] = chunk
            if needs_ids:
                batch.values[chunk] = entry.value
                listed += (not same_key(entry.key, keys[index])) | (entry.value.count > INLINE_IDS)
            else:
                batch.values[chunk].count = entry.value.count
                listed += not same_key(entry.key, keys[index])
        first += size
    return listed
