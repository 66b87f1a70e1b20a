"""Has Helm itself say which part of a template wrote each part of the output.

A mark goes before each piece of text and each action, and holds its offset in the template. Marks are control
characters, so Helm fails to parse the result as YAML, and with `--debug` prints it raw. Templates compare, cut and
parse what they include, so helpers get no marks, and a file writes its own only while Helm renders that very file.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.template.actions import Template

_MARK = re.compile("\x01([0-9a-z]+):([ta$])([0-9]+)\x02")
_SPACE = " \t\r\n"
_SWITCH = (
    '{{ $chartlintMarks := false }}{{ if kindIs "map" $ }}'
    "{{ $chartlintMarks = hasSuffix NAME (toString ($.Template).Name) }}{{ end }}"
)


def marked(template: Template, name: str, tag: str) -> bytes:
    """`name` is the file's within its chart. `tag` tells its marks from those of a namesake in another chart."""

    def mark(kind: str, offset: int) -> str:
        return f"{{{{ if $chartlintMarks }}}}\x01{tag}:{kind}{offset}\x02{{{{ end }}}}"

    text = template.source.text
    pieces = [_SWITCH.replace("NAME", json.dumps(f"/{name}", ensure_ascii=False))]
    position, trim = 0, False
    for action in (*template.actions, None):
        literal = text[position : action.start if action else None]
        if action and (action.definition or (action.follows and action.follows.keyword in ("define", "block"))):
            pieces += [literal, text[action.start : action.end]]
        else:
            # A mark would stand between the white space and the action that trims it, so it is trimmed here.
            start = position + (len(literal) - len(literal.lstrip(_SPACE)) if trim else 0)
            end = position + len(literal.rstrip(_SPACE) if action and action.trims_left else literal)
            # A last brace would join those of the next mark.
            pieces += [mark("t", start), re.sub(r"\{\Z", '{{ "{" }}', text[start:end])]
            pieces += [mark("a", action.start), text[action.start : action.end]] if action else []
        position, trim = (action.end, action.trims_right) if action else (0, False)
    return "".join([*pieces, mark("$", 0)]).encode(errors="replace")


@dataclass(frozen=True)
class Piece:
    output: int  # where it starts in the output
    template: int  # and in the template
    is_action: bool


@dataclass(frozen=True)
class MarkedOutput:
    """All that one template wrote, and the pieces that it is made of."""

    text: str
    pieces: list[Piece]

    @classmethod
    def within(cls, dump: str, heading: str, tag: str) -> "MarkedOutput | None":
        """From the raw dump of all templates, in which `heading` comes before this one."""
        start = dump.find(f"# Source: {heading}\n\x01{tag}:")
        if start < 0:
            return None
        position = dump.index("\x01", start)
        pieces: list[Piece] = []
        text, length = [], 0
        for mark in _MARK.finditer(dump, position):
            text.append(dump[position : mark.start()])
            length += mark.start() - position
            position = mark.end()
            if mark[1] == tag and mark[2] == "$":
                return cls("".join(text), pieces)
            if mark[1] == tag:
                pieces.append(Piece(length, int(mark[3]), mark[2] == "a"))
        return None

    def piece_at(self, offset: int) -> Piece:
        return self.pieces[self._index(offset)]

    def pieces_between(self, start: int, end: int) -> Iterator[Piece]:
        """Those that wrote something there."""
        last = self._index(max(start, end - 1))
        for index in range(self._index(start), last + 1):
            if index == last or self.pieces[index + 1].output > self.pieces[index].output:
                yield self.pieces[index]

    def pieces_on_lines(self, start: int, end: int) -> list[Piece]:
        """Those that ran on these lines, and those that wrote nothing between them and the next."""
        first = self.text.rfind("\n", 0, start) + 1
        line_end = self.text.find("\n", max(start, len(self.text[:end].rstrip()) - 1))
        last = len(self.text) if line_end < 0 else line_end
        next_text = len(self.text) - len(self.text[last:].lstrip())
        ends = [*(piece.output for piece in self.pieces[1:]), len(self.text)]
        return [
            piece
            for piece, piece_end in zip(self.pieces, ends, strict=True)
            if (piece.output < last and piece_end > first) or (first <= piece.output and piece_end <= next_text)
        ]

    def _index(self, offset: int) -> int:
        return bisect_right(self.pieces, offset, key=lambda piece: piece.output) - 1
