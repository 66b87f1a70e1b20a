"""What an expression may be, as far as can be told without the values, and which values it can reach."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from chartlint.template.syntax import HOLE

_MAX_TEXTS = 32
_LONGEST_TEXT = 300
ANY = HOLE  # the key that stands for every key of a map and every item of a list


@dataclass(eq=False)
class Usage:
    """A tree of the keys that templates can reach."""

    whole: bool = False  # all that is below counts as read
    tested: bool = False  # a template asks whether it is empty
    children: dict[str, "Usage"] = field(default_factory=dict)
    looked_up: bool = False  # a template asks for one of its keys by a computed name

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
        return [self.whole, self.tested, children, self.looked_up]

    @classmethod
    def from_json(cls, data: list[Any]) -> "Usage":
        whole, tested, children, looked_up = data
        return cls(whole, tested, {key: cls.from_json(child) for key, child in children.items()}, looked_up)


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

    @property
    def look_up_keys(self) -> bool:
        return any(usage.looked_up and not usage.whole for usage in self.usages)

    def at(self, path: Iterable[str | int]) -> "Readers":
        readers = self
        for step in path:
            if readers.take_all:
                break
            keys = (step, ANY) if isinstance(step, str) and step != ANY else (ANY,)
            found = (usage.children[key] for usage in readers.usages for key in keys if key in usage.children)
            readers = Readers(tuple(found))
        return readers


@dataclass(eq=False)
class MapShape:
    """A map that a template created. A write adds to what a key may be, and takes nothing away."""

    fields: dict[str, "Shape"] = field(default_factory=dict)
    bases: "Shape" = frozenset()  # other maps, whose keys it has too
    is_context: bool = False  # the `.` that Helm gives to a chart's templates
    is_lost: bool = False  # it was put where it cannot be followed


@dataclass(frozen=True)
class Items:
    """A list that a template created."""

    first: tuple["Shape", ...] = ()
    rest: "Shape" = frozenset()  # any number of these follow


# Each member is one possibility: a text, which may have holes, a part of the values, a map or a list.
Shape = frozenset[str | Usage | MapShape | Items]

NIL: Shape = frozenset()
UNKNOWN: Shape = frozenset({HOLE})  # anything that leads to no value which has not been counted as read
EMPTY: Shape = frozenset({""})


def one(member: str | Usage | MapShape | Items) -> Shape:
    return frozenset((member,))


def either(shapes: Iterable[Shape]) -> Shape:
    return NIL.union(*shapes)


def select(shape: Shape, key: str) -> Shape:
    """What is under `key`, which may be `ANY`."""
    return either(_select(member, key) for member in shape)


def _select(member: str | Usage | MapShape | Items, key: str) -> Shape:
    if isinstance(member, Usage):
        return one(member.reach(ANY if key.isdigit() else key))
    if isinstance(member, MapShape):
        own = member.fields.values() if key == ANY else (member.fields.get(key, NIL), member.fields.get(ANY, NIL))
        return either(own) | select(member.bases, key)
    if isinstance(member, Items):
        if key.isdecimal() and int(key) < len(member.first):
            return member.first[int(key)]
        return either(member.first) | member.rest
    return UNKNOWN if HOLE in member else NIL


def within(shape: Shape, *, contexts: bool = True) -> Iterator[Usage | MapShape]:
    """Every part of the values and every map that can be reached from `shape`."""
    seen, waiting = set(shape), list(shape)
    while waiting:
        member, inner = waiting.pop(), NIL
        if isinstance(member, Usage):
            yield member
        elif isinstance(member, Items):
            inner = either(member.first) | member.rest
        elif isinstance(member, MapShape) and (contexts or not member.is_context):
            yield member
            inner = either(member.fields.values()) | member.bases
        waiting += inner - seen
        seen |= inner


def joined(parts: Iterable[Shape]) -> Shape:
    """Texts put end to end. Only short ones are kept, for they are wanted as keys and as names of templates."""
    texts = {""}
    for part in parts:
        texts = {(left + str(right)).replace(HOLE * 2, HOLE) for left in texts for right in part}
        if len(texts) > _MAX_TEXTS or any(len(text) > _LONGEST_TEXT for text in texts):
            return UNKNOWN
    return frozenset(texts)


class Tracker:
    """The operations that change a map, or count values as read."""

    def __init__(self) -> None:
        self.prints_contexts = True
        self._outlines: dict[MapShape, Hashable] = {}

    def consume(self, shape: Shape) -> Shape:
        """Count all of it as read, and give the texts that it may print as."""
        if all(isinstance(member, str) for member in shape):
            return shape or EMPTY
        for member in within(shape, contexts=self.prints_contexts):
            if isinstance(member, Usage):
                member.whole = True
        return frozenset(member if isinstance(member, str) else HOLE for member in shape)

    def keys(self, shape: Shape) -> set[str]:
        return {ANY if HOLE in str(text) else str(text) for text in self.consume(shape)}

    def test(self, shape: Shape) -> None:
        for member in shape:
            if isinstance(member, Usage):
                member.tested = True
            elif isinstance(member, MapShape):
                self.test(member.bases)

    def look_up(self, shape: Shape) -> None:
        for member in shape:
            if isinstance(member, Usage):
                member.looked_up = True
            elif isinstance(member, MapShape):
                self.look_up(member.bases)

    def store(self, target: Shape, key: str, shape: Shape) -> None:
        for record in self._writable(target, shape):
            if not shape <= (held := record.fields.get(key, NIL)) or key not in record.fields:
                record.fields[key] = held | shape
                self._outlines.clear()

    def merge(self, target: Shape, source: Shape) -> None:
        records = [member for member in source if isinstance(member, MapShape)]
        bases = source.difference(records) | either(record.bases for record in records)
        for record in self._writable(target, source - target):
            record.bases |= bases
            for other in records:
                record.is_context |= other.is_context
                record.fields |= {key: record.fields.get(key, NIL) | shape for key, shape in other.fields.items()}
            self._outlines.clear()

    def outline(self, shape: Shape) -> Hashable:
        """Equal for shapes that are built alike, even of different maps."""
        return frozenset(member if isinstance(member, str | Usage) else self._outline(member) for member in shape)

    def _outline(self, member: MapShape | Items) -> Hashable:
        if isinstance(member, Items):
            return tuple(map(self.outline, member.first)), self.outline(member.rest)
        if member not in self._outlines:
            self._outlines[member] = member  # for a map that holds itself
            fields = frozenset((key, self.outline(shape)) for key, shape in member.fields.items())
            self._outlines[member] = (fields, self.outline(member.bases), member.is_lost)
        return self._outlines[member]

    def _writable(self, target: Shape, written: Shape) -> list[MapShape]:
        """What is written into the values themselves, or into an unknown map, is not followed any further."""
        records = [member for member in target if isinstance(member, MapShape) and not member.is_lost]
        if any(member not in records and (not isinstance(member, str) or HOLE in member) for member in target):
            self.consume(written)
            for member in within(written):
                if isinstance(member, MapShape):
                    member.is_lost = True
        return [member for member in target if isinstance(member, MapShape)]
