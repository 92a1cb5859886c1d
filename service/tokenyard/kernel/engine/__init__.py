"""Runs the stages and a model over a whole text, with a cache in between, and turns ids back into bytes."""
