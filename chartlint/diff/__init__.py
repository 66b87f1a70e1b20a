"""`chartlint diff`: compares what two revisions deploy."""
