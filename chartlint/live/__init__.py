"""A cluster as its API server describes it."""

import logging

# Without a handler Python prints warnings, and an audit has no log.
logging.getLogger(__name__).addHandler(logging.NullHandler())
