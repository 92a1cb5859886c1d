cpdef enum Kind:
    # The classes of character that the split patterns tell apart. Every character has exactly one kind.
    SYMBOL
    APOSTROPHE
    SLASH
    UPPER
    LOWER
    UNCASED
    MARK
    DIGIT
    SPACE
    NEWLINE
    BLANK  # Any other white space.
    SPARE  # For segmenters: whatever else a rule needs.
    EDGE  # For segmenters: before the start or after the end.
