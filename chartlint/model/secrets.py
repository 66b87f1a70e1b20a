"""Keeping secret values out of messages and quoted lines."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from chartlint.model.data import KeyPath, as_text, leaves, map_at
from chartlint.model.resource import Resource

_SECRET_WORD = re.compile(r"pass|pwd?$|secret|token|key$|keys$|credential|auth$|dsn|salt|^(string)?data$", re.I)
_ONLY_NAMES_ONE = re.compile(r"^existing|(name|ref|enabled|file|path)$", re.I)
_HOLDER_OF_SECRETS = re.compile(r"(secret|password|credential|token|key)s$|secret(env|data)?$|^(string)?data$", re.I)
_KEY = re.compile(r"""(?<![\w.-])([\w.-]++)["']?\s*[:=]""")
_URL_PASSWORD = re.compile(r"(?<=://)(?!git@)[^/\s@]{1,500}(?=@)")
_ACTION_OR_CONTENT = re.compile(r"""(\{\{.{0,500}?\}\})|[^\s:,\[\]{}"']""")
SHORTEST = 4  # hiding "1" or "yes" everywhere would garble a message and protect nothing
TITLE_FIELDS = (("apiVersion",), ("kind",), ("metadata", "name"))  # a finding has to say what it is about
_NO_WORD = 12  # a shorter one, such as "postgres", may be part of a word by chance


def is_secret_key(key: str) -> bool:
    return bool(_SECRET_WORD.search(key)) and not _ONLY_NAMES_ONE.search(key)


def is_secret_path(path: KeyPath) -> bool:
    *parents, key = [step for step in path if isinstance(step, str)] or [""]
    return is_secret_key(key) or (not _ONLY_NAMES_ONE.search(key) and any(map(_HOLDER_OF_SECRETS.search, parents)))


def secret_values(values: Mapping[str, Any], resources: Iterable[Resource] = ()) -> frozenset[str]:
    """The values that are secret by their key, or because a Secret of the release holds them."""
    stored = "\n".join(text for resource in resources if resource.kind == "Secret" for text in _contents(resource))
    texts = ((path, as_text(value)) for path, value in leaves(values) if not isinstance(value, bool))
    return frozenset(text for path, text in texts if len(text) >= SHORTEST and (is_secret_path(path) or text in stored))


def redact(message: str, secrets: Iterable[str]) -> str:
    """Also where a secret is quoted with escapes, or cut short by `…`."""
    forms = {form for each in secrets if len(each) >= SHORTEST for form in _quoted_forms(each)}
    for form in sorted(forms, key=lambda text: (-len(text), text)):
        if len(form) >= _NO_WORD:
            message = message.replace(form, "***")
        elif form in message:
            message = re.sub(rf"(?<![\w.]){re.escape(form)}(?!\w)", "***", message)
        if "…" in message and form[:SHORTEST] in message:
            starts = (f"{form[:length]}…" for length in range(min(len(form), len(message)), SHORTEST - 1, -1))
            message = message.replace(next((each for each in starts if each in message), "***…"), "***…")
    return _URL_PASSWORD.sub("***", message)


def _quoted_forms(text: str) -> tuple[str, ...]:
    in_json = (json.dumps(text, ensure_ascii=only)[1:-1] for only in (True, False))
    return text, text.encode("unicode_escape").decode(), *in_json


def conceal(line: str, start: int | None = None) -> str:
    """Star out a line from `start`, or from its first secret key. Columns, punctuation and template actions stay."""
    starts = [key.end() for key in _KEY.finditer(line) if is_secret_key(key[1])]
    first = min([*starts, len(line) if start is None else start])
    line = line[:first] + _ACTION_OR_CONTENT.sub(lambda found: found[1] or "*", line[first:])
    return _URL_PASSWORD.sub(lambda found: "*" * len(found[0]), line)


def _contents(secret: Resource) -> Iterable[str]:
    yield from map(as_text, map_at(secret.body, "stringData").values())
    for encoded in map(as_text, map_at(secret.body, "data").values()):
        yield encoded
        try:
            yield base64.b64decode(encoded).decode(errors="replace")
        except ValueError:
            continue
