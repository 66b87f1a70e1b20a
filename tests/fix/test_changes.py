"""Writing files: all or none, and each as it was but for the edit."""

import codecs
import os
import signal
from pathlib import Path

import pytest

from chartlint.fix.changes import Changed, replaced, write
from chartlint.model.errors import ChartlintError
from chartlint.model.fix import Replacement
from tests.support import cli

BOTH = {"a.yaml": Changed(b"a", b"A"), "b.yaml": Changed(b"b", b"B")}


def contents(root: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in root.iterdir()}


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_the_encoding_stays(mark: bytes, encoding: str) -> None:
    edit = Replacement("a.yaml", 3, 6, "new", (1, 4, 1, 7))
    assert replaced(mark + "é: old\r\n".encode(encoding), [edit, edit]) == mark + "é: new\r\n".encode(encoding)


def test_a_file_that_changed_meanwhile_stops_every_write(tmp_path: Path) -> None:
    cli.write(tmp_path, {"a.yaml": "a", "b.yaml": "edited"})
    with pytest.raises(ChartlintError, match=r"b\.yaml changed"):
        write(tmp_path, BOTH)
    assert contents(tmp_path) == {"a.yaml": b"a", "b.yaml": b"edited"}


@pytest.mark.parametrize(("moment", "left"), [("fsync", [b"a", b"b"]), ("replace", [b"A", b"B"])])
def test_an_interrupt_leaves_all_or_none(
    moment: str, left: list[bytes], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    cli.write(tmp_path, {"a.yaml": "a", "b.yaml": "b"})
    real = getattr(os, moment)

    def interrupted(*arguments: object) -> None:
        real(*arguments)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, moment, interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            write(tmp_path, BOTH)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert contents(tmp_path) == dict(zip(BOTH, left, strict=True))
