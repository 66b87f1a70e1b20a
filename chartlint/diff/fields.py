"""The fields in which two objects differ. Lists are compared by the keys of their items."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from chartlint.model.data import KeyPath, as_text, dig

# The first of these that tells all items apart is a list's key.
_KEYS: tuple[KeyPath, ...] = (
    ("mountPath",),
    ("name",),
    ("metadata", "name"),
    *((key,) for key in ("containerPort", "port", "host", "path", "key", "secretKey", "alert", "record")),
    *((key,) for key in ("topologyKey", "ip", "type")),
)
_FLAT = ("labels", "annotations", "data", "binaryData")  # shown entry by entry, even if the whole map is new


@dataclass(frozen=True)
class Delta:
    """Where a field is on each side. It holds no value, so that values can be read from a masked copy."""

    label: str = ""
    old: KeyPath | None = ()  # None if that side lacks the list item
    new: KeyPath | None = ()
    order_by: KeyPath = ()  # set if the field is a list whose items only change their order

    @property
    def path(self) -> KeyPath:
        return self.new or self.old or ()

    def values(self, old: Any, new: Any) -> tuple[Any, Any]:
        then, now = (None if path is None else dig(body, *path) for body, path in ((old, self.old), (new, self.new)))
        return (_keys_of(then, self.order_by), _keys_of(now, self.order_by)) if self.order_by else (then, now)

    def field(self, key: str) -> "Delta":
        return Delta(f"{self.label}.{key}".removeprefix("."), (*(self.old or ()), key), (*(self.new or ()), key))

    def item(self, name: object, old: int | None, new: int | None) -> "Delta":
        then = None if old is None else (*(self.old or ()), old)
        now = None if new is None else (*(self.new or ()), new)
        return Delta(f"{self.label}[{name}]", then, now)


_ROOT = Delta()


def deltas(old: Any, new: Any, at: Delta = _ROOT) -> Iterator[Delta]:
    """A null is the same as a field that is not set."""
    if old == new and repr(old) == repr(new):  # `1 == True`
        return
    if at.path and at.path[-1] in _FLAT and isinstance(old or new, dict):
        old, new = old or {}, new or {}
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new | old:
            yield from deltas(old.get(key), new.get(key), at.field(key))
    elif isinstance(old, list) and isinstance(new, list):
        key = next((key for key in _KEYS if _is_key(key, old) and _is_key(key, new)), None)
        yield from _by_key(old, new, key, at) if key else _by_position(old, new, at)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield at


def _by_key(old: list[Any], new: list[Any], key: KeyPath, at: Delta) -> Iterator[Delta]:
    then, now = ({name: index for index, name in enumerate(_keys_of(items, key))} for items in (old, new))
    for name in now | then:
        item = at.item(name, then.get(name), now.get(name))
        yield from deltas(old[then[name]], new[now[name]], item) if name in then and name in now else [item]
    if [name for name in then if name in now] != [name for name in now if name in then]:
        yield Delta(f"{at.label} (order)", at.old, at.new, key)


def _by_position(old: list[Any], new: list[Any], at: Delta) -> Iterator[Delta]:
    matcher = SequenceMatcher(None, list(map(_text, old)), list(map(_text, new)))
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        for then, now in zip_longest(range(old_start, old_end), range(new_start, new_end)):
            item = at.item(then if now is None else now, then, now)
            yield from [item] if then is None or now is None else deltas(old[then], new[now], item)


def _is_key(key: KeyPath, items: list[Any]) -> bool:
    names = set(_keys_of(items, key))
    return len(names) == len(items) and "" not in names


def _keys_of(items: Any, key: KeyPath) -> list[str]:
    return [as_text(dig(item, *key)) for item in items]


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
