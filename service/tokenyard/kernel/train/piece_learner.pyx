"""The Unigram trainer's loops: find frequent substrings, fit their probabilities, and measure what dropping each costs.

The pieces that start at one place in the text are prefixes of each other. So each place keeps only its longest
piece and each piece its next shorter one, and that is the whole lattice: no trie is built and no text is compared.

`reference/train_unigram.py` is the plain version.
"""

from libc.math cimport INFINITY, log
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

cdef enum:
    NONE = -1
    END = 0x110000  # After each word. It sorts after every character.

# A piece that EM has no use for keeps this count, so that every word can still be spelled.
cdef double LEAST_COUNT = 0.01
# A long word's probability would underflow, so it is multiplied by this whenever it falls below its inverse.
cdef double RESCALE = 1e50

cdef struct Piece:
    double probability, count  # `count` is how often the corpus is expected to use it.
    int32_t length  # In characters.
    int32_t shorter  # The longest piece that is a prefix of this one, or NONE.
    int32_t start  # One of its occurrences.

cdef struct Step:
    double share  # Of the splits that have a boundary at `start`, those that go on with this piece.
    int32_t start, piece


cdef class PieceLearner:
    cdef int32_t max_length
    cdef vector[uint32_t] text  # The distinct words' code points, end to end.
    cdef vector[int32_t] longest  # By place in `text`: the longest piece that starts there.
    cdef vector[int32_t] word_ends
    cdef vector[int64_t] word_counts
    cdef vector[Piece] pieces
    cdef double total

    def __init__(self, words, int32_t max_length):
        cdef vector[uint64_t] places
        cdef vector[int64_t] weights
        cdef Py_UCS4 character
        cdef int64_t count
        cdef str word
        self.max_length = max_length
        for word, count in words:
            if self.text.size() + len(word) >= INT32_MAX:
                raise MemoryError
            for character in word:
                places.push_back(self.text.size())
                self.text.push_back(character)
            self.word_ends.push_back(self.text.size())
            self.word_counts.push_back(count)
            self.text.push_back(END)
            weights.resize(self.text.size(), count)
        self.longest.resize(self.text.size(), NONE)
        self.find_pieces(places.data(), places.data() + places.size(), weights.data(), 0, NONE)
        self.normalize()

    def __len__(self):
        return self.pieces.size()

    def items(self):
        return [(self.spell(piece), piece.probability) for piece in self.pieces]

    def coverage(self):
        return [piece.count * piece.length if piece.length > 1 else INFINITY for piece in self.pieces]

    def fit(self):
        cdef vector[Step] steps
        cdef vector[double] mass
        cdef int32_t start = 0
        for index in range(self.pieces.size()):
            self.pieces[index].count = 0
        for word in range(self.word_ends.size()):
            self.weigh_steps(start, self.word_ends[word], steps, mass)
            self.count_steps(self.word_counts[word], steps, mass)
            start = self.word_ends[word] + 1
        self.normalize()

    def losses(self):
        return [self.loss(piece) if piece.length > 1 else INFINITY for piece in self.pieces]

    def keep(self, indices):
        cdef vector[Piece] kept
        cdef vector[int32_t] new_index  # For a piece that is dropped, that of its longest prefix that stays.
        cdef Piece piece
        cdef set wanted = set(indices)
        for index in range(self.pieces.size()):
            piece = self.pieces[index]
            if piece.shorter != NONE:
                piece.shorter = new_index[piece.shorter]
            if piece.length == 1 or index in wanted:
                new_index.push_back(kept.size())
                kept.push_back(piece)
            else:
                new_index.push_back(piece.shorter)
        for place in range(self.longest.size()):
            if self.longest[place] != NONE:
                self.longest[place] = new_index[self.longest[place]]
        self.pieces.swap(kept)
        self.normalize()

    cdef void find_pieces(self, uint64_t* begin, uint64_t* end, int64_t* weights, int32_t length, int32_t shorter):
        """Takes the places that start with one string of `length` characters, and groups them by the next."""
        cdef uint64_t* place = begin
        cdef uint64_t* group
        cdef int64_t count = 0
        cdef uint32_t start
        if begin == end:
            return
        while place != end:
            start = <uint32_t>place[0]
            count += weights[start]
            place[0] = <uint64_t>self.text[start + length] << 32 | start
            place += 1
        if length > 1 and count < 2:
            return
        sort(begin, end)

        # A string that always goes on in one way is left out: the longer one serves wherever it would.
        cdef bint goes_on = begin[0] >> 32 == end[-1] >> 32 != END and length < self.max_length
        if length == 1 or (length > 1 and not goes_on):
            self.pieces.push_back(Piece(0, count, length, shorter, <uint32_t>begin[0]))
            shorter = self.pieces.size() - 1
            for index in range(end - begin):
                self.longest[<uint32_t>begin[index]] = shorter

        place = begin
        while length < self.max_length and place != end and place[0] >> 32 != END:
            group = place
            while place != end and place[0] >> 32 == group[0] >> 32:
                place += 1
            self.find_pieces(group, place, weights, length + 1, shorter)

    cdef void weigh_steps(self, int32_t start, int32_t end, vector[Step]& steps, vector[double]& rest):
        """The backward pass. `rest[i]` is the probability of the word from `i` on, summed over its splits."""
        cdef int32_t here, index, later, length = end - start
        cdef size_t first, step
        cdef double share
        steps.clear()
        rest.assign(length + 1, 0)
        rest[length] = 1
        for here in range(length - 1, -1, -1):
            first, index = steps.size(), self.longest[start + here]
            while index != NONE:
                share = self.pieces[index].probability * rest[here + self.pieces[index].length]
                steps.push_back(Step(share, here, index))
                rest[here] += share
                index = self.pieces[index].shorter
            for step in range(first, steps.size()):
                steps[step].share /= rest[here]
            if rest[here] * RESCALE < 1:
                for later in range(here, min(here + self.max_length, length + 1)):
                    rest[later] *= RESCALE

    cdef void count_steps(self, int64_t count, vector[Step]& steps, vector[double]& arriving):
        """The forward pass: the word's count flows from its start, and divides at each boundary by the shares."""
        cdef Py_ssize_t index
        cdef Step step
        cdef double flow
        arriving.assign(arriving.size(), 0)
        arriving[0] = count
        for index in range(<Py_ssize_t>steps.size() - 1, -1, -1):
            step = steps[index]
            flow = arriving[step.start] * step.share
            self.pieces[step.piece].count += flow
            arriving[step.start + self.pieces[step.piece].length] += flow

    cdef void normalize(self) noexcept:
        self.total = 0
        for index in range(self.pieces.size()):
            self.pieces[index].count = max(self.pieces[index].count, LEAST_COUNT)
            self.total += self.pieces[index].count
        for index in range(self.pieces.size()):
            self.pieces[index].probability = self.pieces[index].count / self.total

    cdef double loss(self, Piece piece):
        """How far the log-likelihood falls if each use of the piece gives way to its best split into others."""
        cdef vector[double] best = vector[double](piece.length + 1, 0)
        cdef int32_t here, index
        cdef Piece part
        best[piece.length] = 1
        for here in range(piece.length - 1, -1, -1):
            index = self.longest[piece.start + here]
            while index != NONE:
                part = self.pieces[index]
                if part.length < piece.length and here + part.length <= piece.length:
                    # The part would inherit the piece's count.
                    best[here] = max(best[here], (part.probability + piece.probability) * best[here + part.length])
                index = part.shorter
        return piece.count * log(piece.probability / best[0])

    cdef str spell(self, Piece piece):
        return "".join([chr(self.text[piece.start + offset]) for offset in range(piece.length)])
