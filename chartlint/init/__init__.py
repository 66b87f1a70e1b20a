"""`chartlint init`: a first config from what the repository shows."""
