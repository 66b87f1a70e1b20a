"""Changed files: making their content, showing it as a diff, and writing it."""

import codecs
import contextlib
import os
import stat
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

from chartlint.documents.text import decode
from chartlint.fix.written import lines_of
from chartlint.model.errors import ChartlintError
from chartlint.model.fix import Replacement
from chartlint.system.signals import undisturbed

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_NO_LINE_BREAK = "\n\\ No newline at end of file\n"


@dataclass(frozen=True)
class Changed:
    before: bytes
    after: bytes


def replaced(data: bytes, replacements: Iterable[Replacement]) -> bytes:
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    text = decode(data)
    for each in sorted(set(replacements), reverse=True):
        text = text[: each.start] + each.text + text[each.end :]
    return mark + text.encode(_MARKS.get(mark, "utf-8"))


def diff(changes: Mapping[str, Changed]) -> str:
    """As `git apply` takes it, but for files in UTF-16."""

    def lines(data: bytes) -> list[str]:
        return lines_of("\ufeff" * data.startswith(codecs.BOM_UTF8) + decode(data))

    return "".join(
        line if line.endswith("\n") else line + _NO_LINE_BREAK
        for file, each in sorted(changes.items())
        for line in unified_diff(lines(each.before), lines(each.after), f"a/{file}", f"b/{file}")
    )


def write(root: Path, changes: Mapping[str, Changed]) -> None:
    """All or none: an object and its patches must move together. Each file is whole at every moment."""
    staged: dict[Path, Path] = {}
    try:
        for file, each in changes.items():
            path = root / file
            handle, name = tempfile.mkstemp(prefix=".chartlint-", dir=path.parent)
            staged[path] = Path(name)
            with os.fdopen(handle, "wb") as stream:
                stream.write(each.after)
                status = path.stat()
                with contextlib.suppress(PermissionError):
                    os.fchown(handle, status.st_uid, status.st_gid)
                os.fchmod(handle, stat.S_IMODE(status.st_mode))
                stream.flush()
                os.fsync(handle)
        for file, each in changes.items():
            if (root / file).is_symlink() or (root / file).read_bytes() != each.before:
                raise ChartlintError(f"{file} changed while it was being checked, so nothing was fixed; run it again")
        with undisturbed():
            for path, temporary in staged.items():
                temporary.replace(path)
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
