"""How Helm merges values, and how it reads `--set`."""

import re
from typing import Any

from chartlint.model.data import KeyPath, map_at
from chartlint.model.unknown import UNKNOWN, is_unknown

_STEP = re.compile(r"((?:\\.|[^.\[\\])+)|\[(\d{1,4})\]", re.S)
_UNTIL_COMMA = re.compile(r"(?:\\.|[^,\\])*", re.S)
_WORDS = {"true": True, "false": False, "null": None}


def merged(*layers: Any) -> dict[str, Any]:
    """As Helm merges values: maps merge, and for anything else the last one wins."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in map_at(layer).items():
            is_map_twice = isinstance(value, dict) and isinstance(result.get(key), dict)
            result[key] = merged(result[key], value) if is_map_twice else value
    return result


def merged_without_nulls(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """As Helm applies values to a chart's defaults, and as a JSON merge patch works: a null removes a key."""
    result = defaults | {
        key: merged_without_nulls(map_at(defaults, key), value) if isinstance(value, dict) else value
        for key, value in given.items()
    }
    return {key: value for key, value in result.items() if value is not None}


def with_value(holder: Any, path: KeyPath, value: Any) -> Any:
    """A copy of `holder` with `value` at `path`, as `--set` would leave it."""
    if not path:
        return value
    step = path[0]
    if isinstance(step, str):
        entries = holder if isinstance(holder, dict) else {}
        return entries | {step: with_value(entries.get(step), path[1:], value)}
    items = list(holder) if isinstance(holder, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = with_value(items[step], path[1:], value)
    return items


def target_path(written: str) -> KeyPath:
    return tuple(_unescaped(key) if key else int(index) for key, index in _STEP.findall(written))


def target_value(content: str, *, literal: bool) -> Any:
    """What `--set` assigns, or unknown if it would split the content. Quotes make a string, as in Flux."""
    if literal or is_unknown(content):
        return content
    if _is_quoted(content):
        return UNKNOWN if _after_comma(content) else _unescaped(content.strip("'\""))
    if content.startswith("{") and content.endswith("}"):
        return [_typed(item) for item in re.split(r"(?<!\\),", content[1:-1])]
    return UNKNOWN if _after_comma(content) or content.startswith("{") else _typed(re.sub(r"(?<!\\),$", "", content))


def breaks_at_comma(content: str) -> bool:
    """`--set` takes what follows a comma for the next `key=value`, and fails if that has no `=`."""
    rest = "" if content.lstrip("'\"").startswith("{") else _after_comma(content.strip("'\""))
    return bool(rest) and not re.search(r"[=\[]", rest.partition(",")[0])


def _after_comma(content: str) -> str:
    first = _UNTIL_COMMA.match(content)
    return content[first.end() + 1 :] if first else ""


def _is_quoted(content: str) -> bool:
    return len(content) > 1 and content[0] == content[-1] and content[0] in "'\""


def _typed(text: str) -> Any:
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    return _WORDS.get(text.lower(), _unescaped(text))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.S)
