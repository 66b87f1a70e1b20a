"""A cluster as its API server describes it."""

import logging

logging.getLogger(__name__).addHandler(logging.NullHandler())  # an audit keeps no log, and Python would print warnings
