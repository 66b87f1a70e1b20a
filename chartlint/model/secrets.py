"""The one policy for secrets: which values are secret, and how every output masks them."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

from chartlint.model.data import KeyPath, as_text, children, dig, leaves, map_at, text_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown

MASK = "***"
SHORTEST = 4  # masking "1" or "yes" everywhere would garble a message and protect nothing
TITLE_FIELDS = (("apiVersion",), ("kind",), ("metadata", "name"))  # never masked: a finding must name its object

_SECRET_KEY = re.compile(
    r"(?<!by)pass(?!through|ive)|pwd?$|secret|token|keys?$|credential|auth(orization)?$|dsn|salt|webhook[_-]?url$"
    r"|^(string)?data$",
    re.I,
)
# Keys that only name or describe a secret.
_ABOUT_A_SECRET = re.compile(
    r"^existing|(names?|namespace|refs?|enabled|file|path|dir|type|mode|policy|class|provider|ttl|seconds|length)$"
    r"|(pull|external|sealed)[_-]?secrets?$|(topology|label|annotation|public|values|match[_-]?label)[_-]?keys?$"
    r"|token[_-]?(url|uri|endpoint)$",
    re.I,
)
_HOLDS_SECRETS = re.compile(r"(secret|password|credential|token|key)s$|secret(env|data)?$|^stringdata$", re.I)
_HOLDS_LOOKUP_KEYS = re.compile(r"(tolerations|taints|expressions|fields|items|refs?|selector|from)$", re.I)
_MAY_NAME_A_SECRET = re.compile(r"(secret|key)s?$", re.I)
_NAMING_KEY = re.compile(r"(name|namespace|image|repository|^kind|^key)$", re.I)

_KEY = re.compile(r"""(?<![\w.-])([\w.-]++)["']?\s*[:=]""")
_FLAG = re.compile(r"""(?<![\w-])--([\w.-]++)(?=["']?[\s,]|$)""")
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])(?:(?P<key>[\w.-]++)["']?(?:[ \t]*=[ \t]*|:[ \t]+|:(?=["']))|--(?P<flag>[\w.-]++)[ \t]+(?!-))"""
)
_VALUE = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|(?:Bearer |Basic )?([^\s"'&;{\[|>][^\s"'&;]*)""")
_SWITCH = re.compile(r"\s*(true|false)\s*$")
_MAY_SET_A_SECRET = re.compile(r"[=: ]")
_VARIABLE_NAME = re.compile(r"""\bname["']?\s*:\s*["']?([\w.-]+)""")
_URL_CREDENTIALS = re.compile(r"(?<=://)(?!git@)(?![^/\s@]{0,500}\$(\{\w+\}|\(\w+\)|[A-Z_]+)@)[^/\s@]{1,500}(?=@)")
# A shell variable or command, a switch, or the name of a key file.
_NO_LITERAL = re.compile(r"`|\$[({]|\$([A-Z]+|[a-zA-Z\d]*_\w+)$|(?i:true|false|null)$|[\w./-]+\.(key|pem)$")
_LIKE_A_VARIABLE = re.compile(r"`|\$\w")
_WORD = re.compile(r"[A-Za-z]{1,11}|\d{1,5}")  # such as "admin" or "5432", which prose can hold by chance
_GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[^\s.]{8,}")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{6,}={0,2}")
_QUOTED = re.compile(r'"((?:\\.|[^"\\]){4,})"')
_ACTION_OR_CONTENT = re.compile(r"""(\{\{.{0,500}?\}\})|[^\s:,\[\]{}"']""")


@lru_cache(maxsize=4096)
def is_secret_key(key: str) -> bool:
    return bool(_SECRET_KEY.search(key)) and not _ABOUT_A_SECRET.search(key)


def is_secret_path(path: KeyPath) -> bool:
    *parents, key = [step for step in path if isinstance(step, str)] or [""]
    if key == "key" and any(map(_HOLDS_LOOKUP_KEYS.search, parents)):
        return False
    return is_secret_key(key) or (any(map(_holds_secrets, parents)) and not _ABOUT_A_SECRET.search(key))


def is_secret_flag(argument: str) -> bool:
    """Whether the next command-line argument is a secret."""
    flag = _FLAG.fullmatch(argument)
    return bool(flag and is_secret_key(flag[1]))


def secret_values(values: Mapping[str, Any], resources: Iterable[Resource] = ()) -> frozenset[str]:
    """The values that are under a secret key, or that a Secret among `resources` contains."""
    stored = "\n".join(text for resource in resources for _, text in _entries(resource))
    copies = (text for _, leaf in leaves(values) if (text := as_text(leaf)) in stored)
    return _maskable([*(text for _, text in _secrets_in(values)), *copies])


def release_secrets(
    release: Release, given: frozenset[str] = frozenset(), objects: Iterable[Resource] = ()
) -> frozenset[str]:
    """The secrets in the release's values, Secrets and declaration and in `objects`, plus the `given` ones.

    `given` are values that came from Secrets. A default password is often the product's name. That name is public, so
    only the password field itself is masked.
    """
    searched = [*objects, *filter(None, [release.declaration])]
    entries = [entry for resource in (*release.resources, *searched) for entry in _entries(resource)]
    containers = [release.values, [text for _, text in entries], *_bodies(searched)]
    found = [secret for data in containers for secret in _secrets_in(data)]
    found += [(key, text) for key, text in entries if is_secret_key(key) or not _WORD.fullmatch(text)]
    found += [("", text) for text in secret_values(release.values, release.resources) if _GENERATED.fullmatch(text)]
    public = {release.name, release.namespace, text_at(release.metadata, "name")}
    never_names = {text for key, text in found if _is_password(key) and not _WORD.fullmatch(text)}
    # Searching all objects is slow, so do it only for secrets that could also be names.
    if possible_names := {text for _, text in found} - never_names:
        names = [*public, *(key for key, _ in entries), *_names_in(_bodies([*release.resources, *searched]))]
        all_names = "\n".join(set(names))
        public |= {text for text in possible_names - given if text in all_names}
    lookup_keys = {text for key, text in found if key == "key" and _WORD.fullmatch(text)}
    passwords = _passwords_like_variables(release.values)
    return ((_maskable(text for _, text in found) - lookup_keys) | passwords | given) - public


def redact(text: str, secrets: Iterable[str] = (), quoted: Iterable[str] = ()) -> str:
    """Mask URL credentials and `secrets`, also where they are escaped, encoded or cut short by `…`.

    A secret that is an ordinary word is masked only where it appears as a value. If the word is in one of the `quoted`
    texts, which `text` may repeat, it is masked everywhere.
    """
    forms, quotes = _forms(frozenset(secrets)), "\n".join(quoted)
    text = _BASE64.sub(lambda run: MASK if _encodes_any(run[0], forms) else run[0], text) if forms else text
    for form in forms:
        if form in text and not _WORD.fullmatch(form):
            text = text.replace(form, MASK)
        elif form in text:
            as_a_value = rf"""^{form}$|(?:(?<=["'`=/:])|(?<=: )){form}(?!\w|[.-]\w)"""
            text = re.sub(rf"(?:(?<![\w.])|(?<= -p)){form}(?!\w)" if form in quotes else as_a_value, MASK, text)
        if "…" in text and form[:SHORTEST] in text:
            starts = (f"{form[:length]}…" for length in range(min(len(form), len(text)), SHORTEST - 1, -1))
            text = text.replace(next((start for start in starts if start in text), f"{MASK}…"), f"{MASK}…")
    return _URL_CREDENTIALS.sub(MASK, text)


def redact_failure(message: str, secrets: Iterable[str], template: str) -> str:
    """Redact a template error, which can print any value. Words that are in the template itself are not masked."""
    secrets = set(secrets)
    # Go quotes the token at which it stopped, which may be only a piece of a secret.
    pieces = {
        piece
        for piece in _QUOTED.findall(message)
        if any(re.sub(r"\\(.)", r"\1", piece) in secret for secret in secrets)
    }
    own_words = set(re.findall(r"(?<![\w.])[A-Za-z]+\b", template))
    masked = (secrets | pieces) - own_words
    return redact(message, masked, quoted=masked)


def redact_object(resource: Resource, secrets: frozenset[str]) -> dict[str, Any]:
    """The object's body, with the secret fields and every copy of `secrets` masked."""
    is_schema = resource.kind == "CustomResourceDefinition"
    fields = set() if is_schema else {path for path, _, _ in _secret_fields(resource.body)}

    def masked(value: Any, path: KeyPath) -> Any:
        if isinstance(value, dict):
            return {key: masked(child, (*path, key)) for key, child in value.items()}
        if isinstance(value, list):
            return [masked(child, (*path, index)) for index, child in enumerate(value)]
        if path in fields:
            return MASK
        if not isinstance(value, str) or is_schema:
            return value
        # Mask known secrets first, because a span would end at a space or `&` inside one.
        value = redact(value, secrets, quoted=[value])
        for _, start, end in reversed(list(_secret_spans(value))):
            value = value[:start] + MASK + value[end:]
        return value

    return dict(masked(resource.body, ()))


def conceal(line: str, start: int | None = None, parents: Sequence[str] = ()) -> str:
    """Mask a source line from `start` or its first secret. Columns, punctuation and template actions are kept."""
    starts = [len(line) if start is None else start]
    starts += [flag.end() for flag in _FLAG.finditer(line) if is_secret_key(flag[1])]
    is_secret_variable = any(map(is_secret_key, _VARIABLE_NAME.findall(line)))
    path = tuple(parents)
    for key in _KEY.finditer(line):
        if _SWITCH.match(line, key.end()):
            break
        if is_secret_path((*path, key[1])) or (key[1] == "value" and is_secret_variable):
            starts.append(key.end())
            break
        if _HOLDS_LOOKUP_KEYS.search(key[1]) and key[1] not in path:
            path += (key[1],)
    first = min(starts)
    line = line[:first] + _ACTION_OR_CONTENT.sub(lambda found: found[1] or "*", line[first:])
    return _URL_CREDENTIALS.sub(lambda found: "*" * len(found[0]), line)


def conceal_copies(line: str, secrets: frozenset[str]) -> str:
    """Mask known secrets in a source line that does not look secret. Columns are kept."""
    for form in _forms(secrets):
        line = line if _WORD.fullmatch(form) else line.replace(form, "*" * len(form))
    return line


@lru_cache(maxsize=4096)
def _holds_secrets(key: str) -> bool:
    return bool(_HOLDS_SECRETS.search(key)) and not _ABOUT_A_SECRET.search(key)


def _secrets_in(data: Any) -> Iterator[tuple[str, str]]:
    """Each secret with the key that marks it: whole fields, and parts of command lines, URLs and config files."""
    yield from ((key, text) for _, key, text in _secret_fields(data))
    for _, text in leaves(data):
        if isinstance(text, str) and _MAY_SET_A_SECRET.search(text):
            yield from ((key, text[start:end]) for key, start, end in _secret_spans(text))
            yield from (("password", url[0].split(":", 1)[-1]) for url in _URL_CREDENTIALS.finditer(text))


def _secret_fields(data: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str, str]]:
    if isinstance(data, dict) and {"name", "key"} <= data.keys() and is_secret_path(path):
        return  # a reference to a Secret's entry
    for step, child in children(data):
        if isinstance(child, dict | list):
            yield from _secret_fields(child, (*path, step))
        elif (text := as_text(child)) and _is_literal(text):
            if isinstance(step, int) and step and is_secret_flag(flag := as_text(data[step - 1])):
                if not text.startswith("-"):
                    yield (*path, step), flag, text
            elif step == "value" and is_secret_key(name := text_at(data, "name")):
                yield (*path, step), name, text
            elif is_secret_path((*path, step)):
                yield (*path, step), str(step), text


def _secret_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """The key, start and end of each secret that a text sets, as in `--password=…`."""
    end = 0
    for assignment in _ASSIGNMENT.finditer(text):
        key = assignment["key"] or assignment["flag"]
        is_secret = assignment.start() >= end and is_secret_key(key) and key != "data"
        if is_secret and (value := _VALUE.match(text, assignment.end())):
            start, end = value.span(value.lastindex or 0)
            if start < end and _is_literal(text[start:end]):
                yield key, start, end


def _entries(resource: Resource) -> Iterator[tuple[str, str]]:
    """Each key of a Secret with its value, both as written and decoded."""
    if resource.kind != "Secret":
        return
    for field in ("stringData", "data"):
        for key in map_at(resource.body, field):
            yield key, (text := as_text(dig(resource.body, field, key)).strip())
            if field == "data":
                yield key, _decoded(text).strip()


def _is_literal(text: str) -> bool:
    return not (_NO_LITERAL.match(text) or is_unknown(text))


def _passwords_like_variables(values: Mapping[str, Any]) -> set[str]:
    """Passwords that start like a shell variable. No shell expands a chart's value, so `$ecret_1` is literal."""
    texts = (text for path, text in leaves(values) if isinstance(text, str) and _is_password(str(path[-1])))
    return {text for text in texts if _LIKE_A_VARIABLE.match(text) and len(text) >= SHORTEST}


def _is_password(key: str) -> bool:
    """`tlsSecret` or `apiKey` may hold either a secret or the name of one, but `password` holds the secret."""
    return is_secret_key(key) and not _MAY_NAME_A_SECRET.search(key)


def _bodies(resources: Iterable[Resource]) -> list[dict[str, Any]]:
    """The bodies to search for secrets. CRDs are skipped, because they only describe fields such as `password`."""
    return [resource.body for resource in resources if resource.kind != "CustomResourceDefinition"]


def _names_in(data: Any) -> Iterator[str]:
    return (leaf for path, leaf in leaves(data) if isinstance(leaf, str) and _NAMING_KEY.search(str(path[-1])))


def _maskable(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(text for text in texts if len(text) >= SHORTEST and _is_literal(text))


@lru_cache(maxsize=1)
def _forms(secrets: frozenset[str]) -> list[str]:
    """Each way in which a secret can be written, the longest first."""
    forms = set()
    for secret in secrets:
        if len(secret) >= SHORTEST:
            data = secret.encode(errors="replace")
            forms |= {json.dumps(secret, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)}
            forms |= {secret, secret.encode("unicode_escape").decode(), base64.b64encode(data).decode()}
            forms |= {quote(data), quote_plus(data)}
    return sorted(forms, key=lambda form: (-len(form), form))


def _encodes_any(run: str, forms: Sequence[str]) -> bool:
    """Whether the decoded `run` contains a secret, as the base64 of `user:password` does."""
    decoded = _decoded(run) if len(run) % 4 == 0 else ""
    return bool(decoded) and any(form in decoded for form in forms)


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text).decode(errors="replace")
    except ValueError:
        return ""
