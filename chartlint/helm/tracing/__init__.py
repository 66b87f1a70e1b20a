"""From a field of a rendered object back to the line that the user edits."""
