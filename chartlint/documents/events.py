"""The parser events of a YAML or JSON document.

ruamel's C parser is libyaml 0.1.7. It rejects three things that go-yaml accepts: a colon in a plain scalar in a flow
collection (`[http://a]`), the escape `\\'`, and a byte order mark within the text. Each is replaced by an unused
character, and restored in the parsed scalars, so no offset moves.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

from _ruamel_yaml import CParser
from ruamel.yaml.error import FileMark, MarkedYAMLError
from ruamel.yaml.events import (
    DocumentEndEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
)
from ruamel.yaml.reader import ReaderError

from chartlint.documents.limits import YamlBudget
from chartlint.documents.scalars import without_surrogates
from chartlint.documents.text import BOM, LimitError, OffsetError

# Written as a plain set: the complement of the allowed ranges takes milliseconds to compile.
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
# A tag or a directive, to be passed over, or a word in which no colon but the last can be an indicator.
_WORD = re.compile(r"""![^\s]*+|^%.*+|(?<![^\s,\[{])(?P<word>[^\s,\[\]{}"'?&*:][^\s,\[\]{}"'?]*+)""", re.MULTILINE)
_INNER_COLON = re.compile(":(?=.)")
# The parser reports these far from the mistake, which is at the start of the token.
_NOTICED_LATE = ("could not find expected ':'", "found unexpected end of stream", "found unexpected document indicator")
_OPENING = re.compile(r"[ \t\r\n]*+(?=\{)")
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[-+.\w]++')


class RepairedError(Exception):
    """The text has been repaired: drop the events so far, and ask for them again."""


class YamlText:
    """Gives the events of the text's first document. What follows that is not read."""

    def __init__(self, text: str, budget: YamlBudget) -> None:
        self._text = text
        self._budget = budget
        self._stand_ins: dict[str, str] = {}
        self._cut = False
        if BOM in text:
            self._text = text.replace(BOM, self._stand_in(BOM))

    def events(self) -> Iterator[Any]:
        """From the root's first event to its last. Raises OffsetError or RepairedError."""
        return self._restored(self._parse()) if self._stand_ins else self._parse()

    def _parse(self) -> Iterator[Any]:
        try:
            next_event = CParser(self._text).get_event
            next_event()
            event = next_event()
            if type(event) is not StreamEndEvent:
                while type(event := next_event()) is not DocumentEndEvent:
                    yield event
            if self._cut and event.end_mark.index >= len(self._text):
                raise self._forbidden_character()
        except (ReaderError, UnicodeEncodeError):
            # libyaml reads ahead of the document, where Go does not look. The character counts only if it is reached.
            self._text = _FORBIDDEN.split(self._text, maxsplit=1)[0]
            self._cut = True
            raise RepairedError from None
        except UnicodeDecodeError:
            raise OffsetError(0, "a tag is not valid UTF-8") from None
        except MarkedYAMLError as error:
            raise self._repair(error) from None

    def _repair(self, error: MarkedYAMLError) -> RepairedError | OffsetError:
        offset = error.problem_mark.index
        if error.problem == "found unexpected ':'":
            stand_in = self._stand_in(":")
        elif error.problem == "found unknown escape character" and self._text.startswith("\\'", offset):
            stand_in = self._stand_in("")
        elif self._cut and offset >= len(self._text):
            return self._forbidden_character()
        else:
            mark = error.context_mark if error.problem in _NOTICED_LATE else error.problem_mark
            return OffsetError(mark.index, " ".join(filter(None, [error.problem, error.context])))
        if self._budget.reparsed < 0:
            return OffsetError(offset, "too many unquoted colons in flow style, or escaped single quotes", LimitError)
        self._budget.reparsed -= len(self._text)
        self._text = self._text[:offset] + stand_in + self._text[offset + 1 :]
        return RepairedError()

    def _stand_in(self, original: str) -> str:
        if original not in self._stand_ins:
            escaped = re.findall(r"\\U([0-9a-fA-F]{8})", self._text)
            used = {*map(ord, {*self._text, *self._stand_ins.values()}), *(int(code, 16) for code in escaped)}
            unused = (chr(code) for code in range(0x10FFFF, 0xFFFF, -1) if code not in used)
            if not (stand_in := next(unused, "")):
                raise OffsetError(0, "the text has too many different characters", LimitError)
            self._stand_ins[original] = stand_in
            if original == ":":
                # One parse for each colon would be slow, so all unambiguous colons are replaced at once.
                self._text = _WORD.sub(lambda m: _INNER_COLON.sub(stand_in, m[0]) if m["word"] else m[0], self._text)
        return self._stand_ins[original]

    def _restored(self, events: Iterator[Any]) -> Iterator[Any]:
        for event in events:
            if type(event) is ScalarEvent and not event.value.isascii():
                for original, stand_in in self._stand_ins.items():
                    event.value = event.value.replace(stand_in, original)
            yield event

    def _forbidden_character(self) -> OffsetError:
        return OffsetError(len(self._text), "control characters are not allowed")


def _reject_constant(name: str) -> NoReturn:
    raise ValueError(name)


_DECODER = json.JSONDecoder(parse_int=str, parse_constant=_reject_constant)


def json_objects(text: str) -> list[tuple[int, int]]:
    """The start and end of each object, if the text is nothing but JSON objects. Otherwise nothing."""
    objects = []
    end = 0
    while opening := _OPENING.match(text, end):
        try:
            _, end = _DECODER.raw_decode(text, opening.end())
        except (ValueError, RecursionError):
            return []
        objects.append((opening.end(), end))
    return objects if objects and not text[end:].strip() else []


def json_events(text: str) -> Iterator[Any]:
    """The events that the same document would give in YAML. The text must be one valid JSON value.

    Kubernetes reads a file that starts with `{` as JSON, which is not quite a subset of YAML 1.1: it has surrogate
    pairs, tabs anywhere, keys of any length and several objects in a row.
    """
    for match in _TOKEN.finditer(text):
        token = match[0]
        marks = FileMark(None, match.start(), 0, 0), FileMark(None, match.end(), 0, 0)
        match token[0]:
            case "{":
                yield MappingStartEvent(None, None, True, *marks)
            case "}":
                yield MappingEndEvent(*marks)
            case "[":
                yield SequenceStartEvent(None, None, True, *marks)
            case "]":
                yield SequenceEndEvent(*marks)
            case '"':
                value = without_surrogates(json.loads(token)) if "\\" in token else token[1:-1]
                yield ScalarEvent(None, None, (False, True), value, *marks)
            case _:
                yield ScalarEvent(None, None, (True, False), token, *marks)
