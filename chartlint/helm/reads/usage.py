"""Which of a chart's values its templates can reach: a tree of keys."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from chartlint.template.syntax import HOLE

ANY = HOLE  # the key that stands for every key of a map and every item of a list


@dataclass(eq=False)
class Usage:
    whole: bool = False  # all that is below counts as read
    tested: bool = False  # a template asks whether it is empty
    children: dict[str, "Usage"] = field(default_factory=dict)

    def reach(self, *path: str) -> "Usage":
        """Note that a template asks for `path`. Nothing grows below a whole subtree, which lets recursion end."""
        usage = self
        for key in path:
            if usage.whole:
                break
            usage = usage.children.get(key) or usage.children.setdefault(key, Usage())
        return usage

    def to_json(self) -> list[Any]:
        children = {} if self.whole else {key: child.to_json() for key, child in sorted(self.children.items())}
        return [self.whole, self.tested, children]

    @classmethod
    def from_json(cls, data: list[Any]) -> "Usage":
        whole, tested, children = data
        return cls(whole, tested, {key: cls.from_json(child) for key, child in children.items()})


@dataclass(frozen=True)
class Readers:
    """All that applies to one place in the values: a key can be reached by its name and as any key."""

    usages: tuple[Usage, ...]

    def __bool__(self) -> bool:
        return bool(self.usages)

    @property
    def take_all(self) -> bool:
        """A map of which no key is ever named is there to be present, so its keys are not checked."""
        return bool(self) and (any(usage.whole for usage in self.usages) or not self.keys)

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for usage in self.usages for key in usage.children))

    @property
    def test_emptiness(self) -> bool:
        return any(usage.tested for usage in self.usages)

    def at(self, path: Iterable[str | int]) -> "Readers":
        readers = self
        for step in path:
            if readers.take_all:
                break
            keys = (step, ANY) if isinstance(step, str) and step != ANY else (ANY,)
            found = (usage.children[key] for usage in readers.usages for key in keys if key in usage.children)
            readers = Readers(tuple(found))
        return readers
