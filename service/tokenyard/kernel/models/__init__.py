"""The algorithms that turn one word into tokens: word-level, WordPiece, Unigram and BPE."""
