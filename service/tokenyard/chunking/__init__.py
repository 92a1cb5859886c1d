"""Slices of a text that fit a budget of tokens."""

from tokenyard.chunking.budget import Measure
from tokenyard.chunking.chunks import Preference, chunk_spans
from tokenyard.chunking.outline import Outline
from tokenyard.chunking.truncation import Keep, kept_span

__all__ = ["Keep", "Measure", "Outline", "Preference", "chunk_spans", "kept_span"]
