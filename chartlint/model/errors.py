"""Errors that are shown as one diagnostic, never as a traceback."""


class ChartlintError(Exception):
    """chartlint cannot do what it was asked to. The text gives the cause and, where there is one, the remedy."""
