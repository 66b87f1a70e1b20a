"""The flags that a program is given, as Go reads them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chartlint.model.pointer import Field

Word = tuple[str, Field]  # with the place where it is written
_TRUE = ("1", "t", "true")


@dataclass(frozen=True)
class CommandLine:
    words: Sequence[Word]

    def values(self, flag: str) -> list[Word]:
        """Of each `--flag=value` and `--flag value`. Unless the flag takes a list, the last one counts."""
        return [(following if value is None else value, at) for value, following, at in self._uses(flag)]

    def switch(self, flag: str) -> tuple[bool, Field] | None:
        """Whether its last use turns it on."""
        states = [
            (following != "false" if value is None else is_true(value), at) for value, following, at in self._uses(flag)
        ]
        return states[-1] if states else None

    def _uses(self, flag: str) -> Iterator[tuple[str | None, str, Field]]:
        for index, (word, at) in enumerate(self.words, 1):
            name, equals, value = word.partition("=")
            if name in (f"--{flag}", f"-{flag}"):
                yield value if equals else None, self.words[index][0] if index < len(self.words) else "", at


def is_true(text: str) -> bool:
    return text.strip().lower() in _TRUE
