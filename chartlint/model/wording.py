"""Lists of names in a message."""

from collections.abc import Iterable, Sequence

MOST_NAMED = 3


def first_few(names: Sequence[str], most: int = MOST_NAMED) -> str:
    """For a label or a parenthesis: `a, b`, or `a, b, c and 7 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def some(items: Iterable[str], most: int = 4, last: str = "and") -> str:
    """For a sentence: `a, b and c`, or `a, b and 7 more`. It never says `1 more`."""
    names = list(dict.fromkeys(items))
    if len(names) > most + 1:
        return first_few(names, most)
    return f" {last} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
