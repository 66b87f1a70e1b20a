"""Finds which part of a template wrote each part of the output, by rendering it with marks.

A mark goes before each plain text and each action, and holds its offset in the template. Marks are control
characters, so Helm fails to parse the result as YAML, and with `--debug` prints it raw. Templates compare, cut and
parse what they include, so helpers get no marks, and a file writes its own only while Helm renders that very file.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.template.syntax import Template

_MARK = re.compile("\x01([0-9a-z]+):([ta$])([0-9]+)\x02")
_SWITCH = (
    '{{ $chartlintMarks := false }}{{ if kindIs "map" $ }}'
    "{{ $chartlintMarks = hasSuffix NAME (toString ($.Template).Name) }}{{ end }}"
)


def marked(template: Template, name: str, tag: str) -> bytes:
    """`name` is the file's within its chart. `tag` tells its marks from those of another chart's file."""

    def mark(kind: str, offset: int) -> str:
        return f"{{{{ if $chartlintMarks }}}}\x01{tag}:{kind}{offset}\x02{{{{ end }}}}"

    text, definitions = template.text, template.definitions
    parts = [_SWITCH.replace("NAME", json.dumps(f"/{name}", ensure_ascii=False))]
    # A mark stands between the white space and the action that trims it, so the text is trimmed here.
    for start, end, action in template.texts():
        # The `end` of a definition belongs to it too.
        if action and (action.tree is not template or action.follows in definitions):
            parts += [text[start:end], text[action.start : action.end]]
        else:
            # A last brace would join the braces of the next mark.
            parts += [mark("t", start), re.sub(r"\{\Z", '{{ "{" }}', text[start:end])]
            parts += [mark("a", action.start), text[action.start : action.end]] if action else []
    return "".join([*parts, mark("$", 0)]).encode(errors="replace")


@dataclass(frozen=True)
class Segment:
    output: int  # where it starts in the output
    template: int  # and in the template
    is_action: bool


@dataclass(frozen=True)
class MarkedOutput:
    """All that one template wrote, and the segments that it is made of."""

    text: str
    segments: list[Segment]

    @classmethod
    def within(cls, dump: str, heading: str, tag: str) -> "MarkedOutput | None":
        """From the raw dump of all templates, in which `heading` comes before this one."""
        start = dump.find(f"# Source: {heading}\n\x01{tag}:")
        if start < 0:
            return None
        position = dump.index("\x01", start)
        segments: list[Segment] = []
        text, length = [], 0
        for mark in _MARK.finditer(dump, position):
            text.append(dump[position : mark.start()])
            length += mark.start() - position
            position = mark.end()
            if mark[1] == tag and mark[2] == "$":
                return cls("".join(text), segments)
            if mark[1] == tag:
                segments.append(Segment(length, int(mark[3]), mark[2] == "a"))
        return None

    def segment_at(self, offset: int) -> Segment:
        return self.segments[self._index(offset)]

    def segments_between(self, start: int, end: int) -> Iterator[Segment]:
        """The segments that wrote this part of the output."""
        last = self._index(max(start, end - 1))
        for index in range(self._index(start), last + 1):
            if index == last or self.segments[index + 1].output > self.segments[index].output:
                yield self.segments[index]

    def segments_on_lines(self, start: int, end: int) -> list[Segment]:
        """The segments that ran on these lines, and the empty ones before the next line."""
        first = self.text.rfind("\n", 0, start) + 1
        line_end = self.text.find("\n", max(start, len(self.text[:end].rstrip()) - 1))
        last = len(self.text) if line_end < 0 else line_end
        next_text = len(self.text) - len(self.text[last:].lstrip())
        ends = [*(segment.output for segment in self.segments[1:]), len(self.text)]
        return [
            segment
            for segment, segment_end in zip(self.segments, ends, strict=True)
            if (segment.output < last and segment_end > first) or (first <= segment.output and segment_end <= next_text)
        ]

    def _index(self, offset: int) -> int:
        return bisect_right(self.segments, offset, key=lambda segment: segment.output) - 1
