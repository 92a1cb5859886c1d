"""What `tokenyard count` does: files -> parts -> a tally of each, on every core -> a report."""
