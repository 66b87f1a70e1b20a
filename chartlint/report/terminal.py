"""Wording for reports, and text that is safe to show on a terminal or in a CI log."""

import re
import unicodedata

_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}  # escape codes, line breaks, and marks that reorder text
_RUNNER_COMMAND = re.compile(r"(##(?:vso)?)\[")  # GitHub and Azure obey these anywhere in a line of a log


def printable(text: str) -> str:
    """One character for each, so that columns still line up."""
    text = _RUNNER_COMMAND.sub("\\1\ufffd", text)
    if text.isascii() and text.isprintable():
        return text
    return "".join(
        " " if char == "\t" else "\ufffd" if unicodedata.category(char) in _UNPRINTABLE else char for char in text
    )


def width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text
    )


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def sentences(*parts: str) -> str:
    return " ".join(part[0].upper() + part[1:] + ("" if part[-1] in ".?!" else ".") for part in parts if part)
