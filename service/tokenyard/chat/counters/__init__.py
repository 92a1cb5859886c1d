"""Counts a `Conversation` as each maker's models do. Where we can, we write out the text that the model sees."""
