"""Lines that are secret by their surroundings. It goes by the text, since a template or a broken file has no tree."""

import re

from chartlint.model.secrets import is_secret_key

_SECRET_KIND = re.compile(r"""^kind:[ \t]*["']?Secret\b""", re.M)
_TOP_KEY = re.compile(r"^(\w+):", re.M)
_ENTRY = re.compile(r"  [\w.-]+:(?=\s)")
_VARIABLE = re.compile(r"""[ \t-]*name:[ \t]*["']?([\w.-]+).*\n([ \t]*value:)""")


def secret_from(text: str, line_start: int) -> int | None:
    """The column from which a line holds the data of a Secret, or the value of a variable that is named like one."""
    line_above = text.rfind("\n", 0, max(line_start - 1, 0)) + 1
    if line_start and (variable := _VARIABLE.match(text, line_above)) and is_secret_key(variable[1]):
        return len(variable[2])
    start, end = text.rfind("\n---", 0, line_start) + 1, text.find("\n---", line_start)
    if _TOP_KEY.match(text, line_start) or not _SECRET_KIND.search(text, start, len(text) if end < 0 else end):
        return None
    if _TOP_KEY.findall(text, start, line_start)[-1:] not in (["data"], ["stringData"]):
        return None
    entry = _ENTRY.match(text, line_start)
    return len(entry[0]) if entry else 0
