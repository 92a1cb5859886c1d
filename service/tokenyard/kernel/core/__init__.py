"""Data structures and helpers that know nothing of tokenizing: UTF-8, character tables, vocabularies and tries."""
