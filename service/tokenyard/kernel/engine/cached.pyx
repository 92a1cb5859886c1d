"""The hot path: looks up one window's segments in the cache, and runs the model on those that it lacks.

A window gathers segments from as many of the text's parts as fit, so that short parts cost no more than long ones.
The work is done in passes: the front table, then the sets, then the model, and last the output. Each pass takes what
the one before could not answer. A loop that does one thing seldom branches on what it reads, so the processor can
overlap its reads from memory.
"""

cimport cython
from libc.math cimport fabs
from libc.string cimport memcmp, memcpy, memset

from tokenyard.kernel.core.basics cimport NO_ID, Bytes, Part, prefetch
from tokenyard.kernel.core.ids cimport make_room
from tokenyard.kernel.engine.cache cimport (
    INLINE_IDS, MAX_KEY, SHORT_KEY, Entry, Front, find, front_entry, make_key, same_key, set_for, short_key
)
from tokenyard.kernel.engine.job cimport emit, select_segment
from tokenyard.kernel.engine.segmenter cimport WINDOW
from tokenyard.kernel.stages.text cimport run_stages

cdef enum:
    UNCACHED = 0x7FFFFFFF  # As a count: encode this segment without the cache. It exceeds any sum of real counts.
    DUPLICATE_SLOTS = 256  # A small hash table of a window's misses, so that a repeated one is encoded once.
    GROUP = 128  # Entries that are prefetched at a time.


@cython.final
cdef class CachedEncoder:
    def __cinit__(self, SegmentCache cache not None, UncachedEncoder uncached not None):
        self.cache, self.uncached = cache, uncached

    cdef int encode(self, Job job, Segmenter segmenter) except -1 nogil:
        """Encodes the text's parts. With no segmenter, each part is one segment."""
        cdef Part part
        cdef size_t most
        cdef bint carries_total = self.uncached.model.carries_total
        self.needs_ids = job.keeps_ids or carries_total
        self.gathered = self.bounds[0] = 0
        self.known.clear()
        for part in job.text.parts:
            most = 1 if segmenter is None else part.end - part.start
            if self.gathered + most >= WINDOW or part.start < self.bounds[self.gathered] or carries_total:
                self.flush(job)
                self.bounds[0], job.state.total = part.start, 0
            if part.id != NO_ID:
                self.uncached.add_token(job, part) if carries_total else self.gather_known(part.end, part.id)
                continue
            if self.bounds[self.gathered] < part.start:
                self.gather_known(part.start, NO_ID)
            if segmenter is None:
                self.gathered += 1
                self.bounds[self.gathered] = part.end
            else:
                self.gather_text(job, segmenter, part.start, part.end)
        return self.flush(job)

    cdef inline int gather_text(self, Job job, Segmenter segmenter, uint32_t start, uint32_t end) except -1 nogil:
        while True:
            self.gathered += segmenter.find_ends(job.text.data, start, end, self.bounds + self.gathered + 1)
            start = self.bounds[self.gathered]
            if start == end:
                break
            self.flush(job)
        if segmenter.has_special_ending(job.text.data, end):  # The cache has such a segment's ids for mid-text.
            self.gathered -= 1
            start = self.bounds[self.gathered]
            self.flush(job)
            self.uncached.encode(job, start, end, False)
            self.bounds[0] = end
        return 0

    cdef inline int gather_known(self, uint32_t end, int32_t id) except -1 nogil:
        self.known.push_back(Known(self.gathered, id))
        self.gathered += 1
        self.bounds[self.gathered] = end
        return 0

    cdef int flush(self, Job job) except -1 nogil:
        """Encodes the window, and starts a new one where it ended."""
        cdef size_t count = self.gathered
        self.overflow.clear()
        self.cache.lookups += count - self.known.size()
        cdef size_t missing = self.look_in_sets(job, self.fill_in_known(self.look_in_front(job, count)))
        if missing:
            self.encode_missing(job, missing)
        self.emit_all(job, count) if self.needs_ids else self.add_up(job, count)
        self.bounds[0], self.gathered = self.bounds[count], 0
        self.known.clear()
        return 0

    cdef size_t fill_in_known(self, size_t listed) noexcept nogil:
        """Sets the values of the known segments, and takes them off `not_in_front`. Returns how many stay on it."""
        cdef Known known
        cdef size_t index, kept = 0
        if self.known.empty():
            return listed
        for index in range(listed):
            self.values[self.not_in_front[index]].count = UNCACHED
        for known in self.known:
            self.values[known.segment].count = known.id != NO_ID
            self.values[known.segment].ids[0] = known.id
        for index in range(listed):
            self.not_in_front[kept] = self.not_in_front[index]
            kept += self.values[self.not_in_front[index]].count == UNCACHED
        return kept

    cdef size_t look_in_front(self, Job job, size_t count) noexcept nogil:
        """Copies each segment's value from the front table. Lists the misses in `not_in_front`, and counts them."""
        cdef size_t readable = count, listed, segment
        while readable and self.bounds[readable - 1] + 16 > job.text.size:  # A key is read as 16 bytes.
            readable -= 1
        if self.needs_ids:  # With a constant argument, the compiler makes a loop for each case.
            listed = copy_from_front(self, job.text.data, readable, True)
        else:
            listed = copy_from_front(self, job.text.data, readable, False)
        for segment in range(readable, count):
            self.not_in_front[listed] = segment
            listed += 1
        return listed

    cdef Py_ssize_t look_in_sets(self, Job job, size_t count) except -1 nogil:
        """Leaves in `lookups` the segments that the cache lacks, and returns how many."""
        cdef size_t index, missing = 0
        cdef uint32_t segment, found = 0
        cdef const uint32_t* ids
        cdef Lookup* lookup
        for index in range(count):
            segment, lookup = self.not_in_front[index], &self.lookups[index]
            lookup.data = job.text.data + self.bounds[segment]
            lookup.size = self.bounds[segment + 1] - self.bounds[segment]
            lookup.key = make_key(self.cache, lookup.data, lookup.size, job.text.data + job.text.size)
            lookup.segment = lookup.same_as = segment
            prefetch(set_for(self.cache, lookup.key))
        for index in range(count):
            lookup = &self.lookups[index]
            if lookup.size > MAX_KEY:
                self.values[lookup.segment].count = UNCACHED
                continue
            ids = find(self.cache, lookup.key, lookup.data, lookup.size, &found)
            if ids:
                self.set_value(lookup, ids, found)
            else:
                self.uncached.model.prefetch_word(lookup.data, lookup.size)
                self.lookups[missing] = lookup[0]
                missing += 1
        return missing

    cdef int encode_missing(self, Job job, size_t count) except -1 nogil:
        cdef Lookup* latest[DUPLICATE_SLOTS]
        cdef Lookup** earlier
        cdef Lookup* lookup
        cdef size_t index
        memset(latest, 0, sizeof(latest))
        select_segment(job, 0, job.text.size, True)
        for index in range(count):
            lookup = &self.lookups[index]
            earlier = &latest[<size_t>set_for(self.cache, lookup.key) // 64 % DUPLICATE_SLOTS]
            if earlier[0] and earlier[0].size == lookup.size and not memcmp(earlier[0].data, lookup.data, lookup.size):
                lookup.same_as = earlier[0].segment
                continue
            earlier[0] = lookup
            job.segment.parts.push_back(Part(self.bounds[lookup.segment], self.bounds[lookup.segment + 1], NO_ID))
            job.segment.parts.push_back(Part(0, 0, 0))  # An empty token, which keeps the segments apart.
        run_stages(self.uncached.stages, job.segment)

        cdef double total = job.state.total
        job.state.tokens.clear()
        self.uncached.model.encode_all(job.segment.data, job.segment.parts.data(), job.segment.parts.size(), job.state)
        job.state.total = total
        return self.store_missing(job, count)

    cdef int store_missing(self, Job job, size_t count) except -1 nogil:
        cdef Lookup* lookup
        cdef uint32_t size
        cdef size_t index
        cdef Part* token = job.state.tokens.data()
        cdef vector[uint32_t] ids = vector[uint32_t](job.state.tokens.size() + INLINE_IDS)
        cdef bint has_special
        for index in range(count):
            lookup, size, has_special = &self.lookups[index], 0, False
            if lookup.same_as != lookup.segment:
                self.values[lookup.segment] = self.values[lookup.same_as]
                continue
            while token.id != NO_ID:
                has_special |= token.end and self.uncached.is_special.memory[token.id]
                ids[size], size, token = token.id, size + 1, token + 1
            token += 1
            if has_special:  # Its ids depend on whether the request parses special tokens, so they cannot be kept.
                self.values[lookup.segment].count = UNCACHED
                continue
            self.cache.misses += 1
            self.cache.store(lookup.key, lookup.data, lookup.size, ids.data(), size)
            self.set_value(lookup, ids.data(), size)
        return 0

    cdef inline int set_value(self, Lookup* lookup, const uint32_t* ids, uint32_t count) except -1 nogil:
        """Records a segment's ids for this window and in the front table. `ids` must have three that can be read."""
        cdef Value value
        value.count = count
        memcpy(value.ids, ids, sizeof(value.ids))
        if lookup.size <= SHORT_KEY:
            front_entry(self.cache.front, lookup.key)[0] = Entry(lookup.key, value)
        if count > INLINE_IDS and self.needs_ids:
            value.ids[0] = self.overflow.size()
            self.overflow.insert(self.overflow.end(), ids, ids + count)
        self.values[lookup.segment] = value
        return 0

    cdef int add_up(self, Job job, size_t count) except -1 nogil:
        cdef size_t segment, total = 0
        for segment in range(count):
            total += self.values[segment].count
        job.ids.size += total % UNCACHED
        if total >= UNCACHED:
            for segment in range(count):
                if self.values[segment].count == UNCACHED:
                    self.emit_one(job, segment)
        return 0

    cdef int emit_all(self, Job job, size_t count) except -1 nogil:
        cdef size_t segment = 0
        cdef uint32_t* out
        while segment < count:
            if not self.uncached.model.carries_total:
                out = make_room(job.ids, INLINE_IDS * (count - segment))
                while segment < count and self.values[segment].count <= INLINE_IDS:
                    memcpy(out, self.values[segment].ids, 4 * INLINE_IDS)
                    out, segment = out + self.values[segment].count, segment + 1
                job.ids.size = out - job.ids.data
            if segment < count:
                self.emit_one(job, segment)
                segment += 1
        return 0

    cdef inline int emit_one(self, Job job, size_t segment) except -1 nogil:
        cdef Value* value = &self.values[segment]
        cdef float safe_total = 0
        if value.count == UNCACHED:
            self.cache.misses += 1
            return self.uncached.encode(job, self.bounds[segment], self.bounds[segment + 1], True)
        cdef const uint32_t* ids = &self.overflow[value.ids[0]] if value.count > INLINE_IDS else <uint32_t*>value.ids
        if not self.uncached.model.carries_total:
            return emit(job, ids, value.count)
        memcpy(&safe_total, ids, 4)
        if not fabs(job.state.total) < safe_total:
            return self.uncached.encode(job, self.bounds[segment], self.bounds[segment + 1], True)
        self.uncached.model.advance_total(ids + 1, value.count - 1, job.state)
        return emit(job, ids + 1, value.count - 1)


cdef inline size_t copy_from_front(CachedEncoder encoder, Bytes data, size_t count, bint needs_ids) noexcept nogil:
    cdef Front front = encoder.cache.front
    cdef const Key* padding = encoder.cache.padding
    cdef const uint32_t* bounds = encoder.bounds
    cdef size_t first = 0, listed = 0, start = bounds[0], end, size, index, segment
    cdef const Entry* entries[GROUP]
    cdef const Entry* entry
    cdef Key keys[GROUP]
    while first < count:
        size = min(count - first, <size_t>GROUP)
        for index in range(size):
            end = bounds[first + index + 1]
            keys[index] = short_key(padding, data + start, min(end - start, <size_t>SHORT_KEY + 1))
            entries[index], start = front_entry(front, keys[index]), end
            prefetch(entries[index])
        for index in range(size):
            segment, entry = first + index, entries[index]
            encoder.not_in_front[listed] = segment
            if needs_ids:
                encoder.values[segment] = entry.value
                listed += (not same_key(entry.key, keys[index])) | (entry.value.count > INLINE_IDS)
            else:
                encoder.values[segment].count = entry.value.count
                listed += not same_key(entry.key, keys[index])
        first += size
    return listed
