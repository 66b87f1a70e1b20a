"""Values that the API server refuses."""

LABELS, ANNOTATIONS = ("metadata", "labels"), ("metadata", "annotations")
