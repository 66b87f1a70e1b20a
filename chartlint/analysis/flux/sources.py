"""Sources that the API server accepts, and that source-controller can never fetch."""

URL = ("spec", "url")
