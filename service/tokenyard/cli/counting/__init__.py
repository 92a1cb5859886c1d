"""What `tokenyard count` does: files -> portions -> totals for each, on every core -> a report."""
