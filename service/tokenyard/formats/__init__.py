"""Reads tokenizer files into a `Spec`."""
