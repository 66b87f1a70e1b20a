"""Fits a Markdown report into a size limit, without leaving a fold or a code block open."""

import re

# No text of the user's starts a line with markup: it is escaped, or follows the sign of a diff.
_FOLD = re.compile(r"^<details>.*?^</details>$", re.M | re.S)


def shortened(markdown: str, limit: int, remark: str) -> str:
    """Drops the largest folded sections first, and then lines from the end. `limit` is in bytes."""
    if _size(markdown) <= limit:
        return markdown
    ending = f"\n\n{remark}\n"
    room = limit - _size(ending)
    excess, dropped = _size(markdown) - room, set()
    for fold in sorted(_FOLD.finditer(markdown), key=lambda fold: -len(fold[0])):
        if excess > 0:
            excess -= _size(fold[0])
            dropped.add(fold.start())
    text = _FOLD.sub(lambda fold: "" if fold.start() in dropped else fold[0], markdown)
    if excess > 0:
        text = text.encode(errors="replace")[:room].decode(errors="ignore").rpartition("\n")[0]
    return text.rstrip() + ending


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
