"""The hot path: cut the text into chunks, look each up in the cache, and run the model only on a miss.

    text -> outer stages -> cutter -> cache -> inner stages -> model
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport NO_ID, Bytes, Piece, Span, likely, prefetch
from tokenyard.kernel.cache cimport (
    INLINE_IDS, MAX_KEY, SHORT_KEY, Entry, Key, Set, WordCache, key_size, make_key, same_key, set_for
)
from tokenyard.kernel.chars cimport CharTable, skip_back, skip_forward
from tokenyard.kernel.cutter cimport MAX_CUTS, Cutter
from tokenyard.kernel.ids cimport Ids, make_room
from tokenyard.kernel.model cimport Model, Run
from tokenyard.kernel.text cimport LARGE_TEXT, Stages, Text, run_stages


@cython.final
cdef class Job:
    """One call's text, settings and result."""

    cdef Text text, chunk
    cdef Run run
    cdef Ids ids  # When only counting, just its size is kept.
    cdef bint keeps_ids, keeps_offsets, uses_cache
    cdef list words
    cdef vector[uint32_t] fresh  # What the cache stores for the last chunk encoded.

    def __cinit__(self, str text not None, bint parse_specials):
        self.text, self.chunk, self.run, self.ids = Text(), Text(), Run(), Ids()
        self.text.load(text)
        self.text.parse_specials = parse_specials

    cdef inline int emit(self, const uint32_t* ids, size_t count) except -1 nogil:
        if self.keeps_ids and count:
            memcpy(make_room(self.ids, count), ids, 4 * count)
        self.ids.size += count
        return 0

    cdef int note_word(self, Bytes word, uint32_t size, const Piece* tokens, size_t count, bint added) except -1 with gil:
        self.words.append((word[:size], [tokens[index].id for index in range(count)], added))
        return 0


@cython.final
cdef class Encoder:
    cdef Stages outer, inner
    cdef Cutter cutter
    cdef Model model
    cdef WordCache cache
    cdef vector[uint8_t] is_special  # By id, but for the unknown token.
    cdef vector[uint32_t] before, after
    cdef bint needs_origins, trims_offsets, keeps_prefix_space
    cdef CharTable white

    def __cinit__(self, plan, Model model not None, WordCache cache not None, bytes is_special, wrapping, white):
        self.outer, self.cutter, self.inner = Stages(plan.outer), plan.cutter, Stages(plan.inner)
        self.needs_origins, self.model, self.cache, self.is_special = plan.needs_origins, model, cache, is_special
        self.before, self.after, self.white = wrapping.before, wrapping.after, white
        self.trims_offsets, self.keeps_prefix_space = wrapping.trim_offsets, wrapping.keeps_prefix_space

    def count(self, text, bint wrap, bint parse_specials):
        return self.finish(Job(text, parse_specials), wrap).size

    def encode(self, text, bint wrap, bint parse_specials, offset_unit=None, randomness=None, uint64_t seed=0):
        cdef Job job = Job(text, parse_specials)
        job.keeps_ids = True
        if offset_unit is not None:
            job.keeps_offsets = True
            job.text.track_origins(offset_unit)
        if randomness is not None:
            job.run.sampling, job.run.randomness, job.run.seed = True, randomness, seed
        return self.finish(job, wrap)

    def find_added(self, text, ids):
        """The first added token in the text that is one of `ids`, and the character it starts at."""
        cdef Job job
        cdef Piece piece
        for with_origins in (self.needs_origins, True):  # Most texts have none, and need no origins.
            job = Job(text, True)
            if with_origins:
                job.text.track_origins("char")
            run_stages(self.outer, job.text)
            for piece in job.text.pieces:
                if piece.id != NO_ID and piece.id in ids:
                    break
            else:
                return None
        start = skip_forward(self.white, job.text.data, piece.start, piece.end)
        return piece.id, job.text.origins[start if start < piece.end else piece.start].start

    def words(self, text, bint parse_specials):
        """Each word as the model sees it, its ids, and whether it is an added token."""
        cdef Job job = Job(text, parse_specials)
        job.words = []
        self.finish(job, False)
        return job.words

    cdef Ids finish(self, Job job, bint wrap):
        if self.needs_origins and not job.text.origins:
            job.text.track_origins("byte")
        # A thread that finds the cache in use goes without, so a large text never holds up a small one.
        if self.cache.set_count and not (self.cache.busy or job.keeps_offsets or job.run.sampling or job.words is not None):
            job.uses_cache = self.cache.busy = True
        try:
            if job.text.size < LARGE_TEXT:
                self.encode_text(job, wrap)
            else:
                with nogil:
                    self.encode_text(job, wrap)
        finally:
            if job.uses_cache:
                self.cache.busy = False
        return job.ids

    cdef int encode_text(self, Job job, bint wrap) except -1 nogil:
        cdef Piece piece
        if wrap:
            self.add_wrapping(job, self.before)
        run_stages(self.outer, job.text)
        for piece in job.text.pieces:
            if piece.id == NO_ID:
                self.encode_piece(job, piece.start, piece.end)
                continue
            job.emit(<uint32_t*>&piece.id, 1)
            if job.words is not None:
                job.note_word(job.text.data + piece.start, piece.end - piece.start, &piece, 1, True)
            if job.keeps_offsets:
                job.ids.spans.push_back(self.origin(job.text, piece.start, piece.end, True))
        if wrap:
            self.add_wrapping(job, self.after)
        return 0

    cdef int add_wrapping(self, Job job, vector[uint32_t]& ids) except -1 nogil:
        job.emit(ids.data(), ids.size())
        if job.keeps_offsets:
            job.ids.spans.resize(job.ids.size, Span(0, 0))
        return 0

    cdef int encode_piece(self, Job job, uint32_t start, uint32_t end) except -1 nogil:
        cdef uint32_t cuts[MAX_CUTS + 1]  # Chunk i is from cuts[i] to cuts[i + 1].
        cdef uint32_t count, cached, index
        job.run.total = 0
        while start < end:
            cuts[0], cuts[1], count = start, end, 1
            if self.cutter is not None:
                count = self.cutter.cut(job.text.data, start, end, cuts + 1)
            start, cached = cuts[count], 0
            if job.uses_cache:
                cached = count - (start == end and self.cutter is not None and self.cutter.ends_specially(job.text.data, end))
                self.look_up_all(job, cuts, cached)
            for index in range(cached, count):
                self.encode_chunk(job, cuts[index], cuts[index + 1], cuts[index + 1] < end)
        return 0

    cdef int look_up_all(self, Job job, const uint32_t* cuts, uint32_t count) except -1 nogil:
        cdef Key keys[MAX_CUTS]
        cdef Set* sets[MAX_CUTS]
        cdef Bytes data = job.text.data, readable_end = data + job.text.size
        cdef size_t index, total
        cdef Entry* entry
        # All the sets are asked for first, so that they come from memory side by side.
        for index in range(count):
            keys[index] = make_key(self.cache, data + cuts[index], cuts[index + 1] - cuts[index], readable_end)
            sets[index] = set_for(self.cache, keys[index])
            prefetch(sets[index])
        cdef uint64_t misses = 0
        index = 0
        while index < count:
            total = job.ids.size
            if job.keeps_ids and not self.model.carries_total:
                make_room(job.ids, INLINE_IDS * (count - index))
                while index < count and is_at_hand(sets[index], keys[index], INLINE_IDS):
                    entry = &sets[index].newer
                    memcpy(job.ids.data + total, entry.ids, sizeof(entry.ids))
                    total, index = total + entry.count, index + 1
            elif not self.model.carries_total:
                while index < count and is_at_hand(sets[index], keys[index], 0xFFFFFFFFu):
                    total, index = total + sets[index].newer.count, index + 1
            job.ids.size = total
            if index < count:
                misses += not self.look_up(job, cuts[index], cuts[index + 1], sets[index], keys[index])
                index += 1
        self.cache.hits += count - misses
        self.cache.misses += misses
        return 0

    cdef inline bint look_up(self, Job job, uint32_t start, uint32_t end, Set* set, Key key) except -1 nogil:
        """Any chunk that is not a short word in its set's newer entry. Returns whether it was a hit."""
        cdef const uint32_t* ids = NULL
        cdef float safe_total = 0
        if end - start <= MAX_KEY:
            ids = self.cache.find(set, key, job.text.data + start)
        if ids and not self.model.carries_total:
            job.emit(ids, set.newer.count)
            return True
        if ids:
            memcpy(&safe_total, ids, 4)
            if fabs(job.run.total) < safe_total:
                self.model.advance_total(ids + 1, set.newer.count - 1, job.run)
                job.emit(ids + 1, set.newer.count - 1)
                return True
        if self.encode_chunk(job, start, end, True) and not ids and end - start <= MAX_KEY:
            self.cache.store(set, key, job.text.data + start, job.fresh.data(), job.fresh.size())
        return False

    cdef bint encode_chunk(self, Job job, uint32_t start, uint32_t end, bint is_cut_short) except -1 nogil:
        """Runs the inner stages and the model. Returns whether the result holds for every request."""
        cdef Piece word, token
        cdef bint is_general = True
        job.chunk.data, job.chunk.size, job.chunk.is_cut_short = job.text.data + start, end - start, is_cut_short
        job.chunk.origins = job.text.origins + start if job.keeps_offsets else NULL
        job.chunk.pieces.clear()
        job.chunk.pieces.push_back(Piece(0, end - start, NO_ID))
        run_stages(self.inner, job.chunk)

        job.fresh.resize(self.model.carries_total)
        for word in job.chunk.pieces:
            is_general &= self.encode_word(job, job.chunk.data + word.start, word.end - word.start)
            for token in job.run.tokens:
                job.fresh.push_back(token.id)
                if job.keeps_offsets:
                    job.ids.spans.push_back(self.origin(job.chunk, word.start + token.start, word.start + token.end, False))
        if self.model.carries_total:
            memcpy(job.fresh.data(), &job.run.safe_total, 4)
        job.emit(job.fresh.data() + self.model.carries_total, job.fresh.size() - self.model.carries_total)
        return is_general

    cdef inline bint encode_word(self, Job job, Bytes word, uint32_t size) except -1 nogil:
        """A vocabulary may list `</s>` as a piece. If text spells it, try again without, unless told to parse it."""
        cdef Piece token
        cdef double total = job.run.total
        cdef bint has_special = False
        job.run.tokens.clear()
        self.model.encode(word, size, job.run)
        for token in job.run.tokens:
            has_special |= self.is_special[token.id]
        if has_special and not job.text.parse_specials:
            job.run.tokens.clear()
            job.run.total, job.run.banned = total, self.is_special.data()
            self.model.encode(word, size, job.run)
            job.run.banned = NULL
        if job.words is not None:
            job.note_word(word, size, job.run.tokens.data(), job.run.tokens.size(), False)
        return not has_special

    cdef Span origin(self, Text text, uint32_t start, uint32_t end, bint is_added) noexcept nogil:
        """Where a token is in the text as sent."""
        cdef uint32_t first = start, last = end
        if self.trims_offsets and is_added:
            first = skip_forward(self.white, text.data, start, end)
            last = skip_back(self.white, text.data, first, end)
        elif self.trims_offsets:
            while first < end and text.data[first] == b" ":
                first += 1
            while last > first and text.data[last - 1] == b" ":
                last -= 1
        if self.keeps_prefix_space and first == start + 1 and text.origins[start].start == 0:
            if first == end:
                return Span(0, 0)
            first = start
        if first == last:
            return Span(text.origins[last - 1].end, text.origins[last - 1].end)
        return Span(text.origins[first].start, text.origins[last - 1].end)


cdef inline bint is_at_hand(Set* set, Key key, uint32_t most_ids) noexcept nogil:
    return likely(same_key(set.newer.key, key) and key_size(key) <= SHORT_KEY and set.newer.count <= most_ids)
