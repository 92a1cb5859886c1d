"""Turns a `Spec` into a tokenizer."""
