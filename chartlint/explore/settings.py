"""Generated values, and their form on Helm's command line."""

import re
from typing import Any

from chartlint.explore.samples import TEXT
from chartlint.model.data import KeyPath, as_text, leaves
from chartlint.model.secrets import MASK, is_secret_path, redact

Settings = dict[KeyPath, Any]


def assignments(settings: Settings) -> tuple[str, ...]:
    """One KEY=VALUE for each scalar. Helm gets these very texts, so what is printed is what was tried."""
    return tuple(
        f"{_key(path)}={_escaped(as_text(leaf), ',{')}"
        for start, value in settings.items()
        for path, leaf in leaves(value, start)
    )


def masked(settings: Settings) -> Settings:
    """No setting repeats a user's value, but a template may compare a value with a password."""

    def shown(path: KeyPath, value: Any) -> Any:
        if not isinstance(value, str) or value == TEXT:
            return value
        return MASK if is_secret_path(path) else redact(value)

    return {path: shown(path, value) for path, value in settings.items()}


def can_be_set(path: KeyPath) -> bool:
    """`--set` on one item of a list drops the others."""
    return bool(path) and all(isinstance(key, str) and key and key.isprintable() for key in path)


def keeps_its_type(value: Any) -> bool:
    """`--set` turns some words into booleans, numbers and null."""
    if isinstance(value, str):
        return value.isprintable() and not re.fullmatch(r"true|false|null|[-+]?\d+", value, re.I)
    return isinstance(value, int)


def _key(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{_escaped(step, '.,=[')}" for step in path)
    return "".join(steps).removeprefix(".")


def _escaped(text: str, special: str) -> str:
    return "".join(f"\\{character}" if character in f"{special}\\" else character for character in text)
