"""Reading parsed YAML, where any field may be missing, null or of the wrong type."""

from collections.abc import Callable, Iterator
from typing import Any

KeyPath = tuple[str | int, ...]


def dig(value: Any, *path: str | int) -> Any:
    """The value at `path`, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def has(value: Any, path: KeyPath) -> bool:
    """Whether `path` exists in `value`. A key whose value is null exists."""
    parent = dig(value, *path[:-1])
    return not path or (path[-1] in parent if isinstance(parent, dict) else dig(parent, path[-1]) is not None)


def text_at(value: Any, *path: str | int) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def list_at(value: Any, *path: str | int) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def map_at(value: Any, *path: str | int) -> dict[str, Any]:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def as_text(value: Any) -> str:
    """A scalar as Helm reads it into a string field: `version: 1.2` is "1.2". Anything else is empty."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int | float) else ""


def children(value: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def leaves(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every scalar below `value`, with its path."""
    if not isinstance(value, dict | list):
        yield path, value
    for step, child in children(value):
        yield from leaves(child, (*path, step))


def dotted(path: KeyPath) -> str:
    """`("a", 0, "b")` as `a[0].b`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy with `change` applied to each string value. Keys are not changed."""
    if isinstance(value, dict):
        return {key: with_texts(child, change) for key, child in value.items()}
    if isinstance(value, list):
        return [with_texts(child, change) for child in value]
    return change(value) if isinstance(value, str) else value
