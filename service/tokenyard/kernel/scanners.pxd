cpdef enum Kind:
    # What the patterns tell apart.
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
    SPARE  # For cutters: whatever else a rule needs.
    EDGE  # For cutters: before the start or after the end.
