"""The trainers' inner loops: counting words, learning merges, and fitting Unigram's pieces."""
