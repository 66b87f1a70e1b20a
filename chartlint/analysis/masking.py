"""Copies of whole objects that are safe to show, for `render` and `diff`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from hashlib import sha256
from typing import Any

from chartlint.documents.reader import read_all
from chartlint.documents.text import YamlError
from chartlint.model.data import KeyPath, as_text, dig, leaves, map_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.secrets import MASK, SHORTEST, is_secret_key, redact, redact_object, release_secrets, secret_values
from chartlint.model.unknown import legible

# Secrets that their syntax shows. The first group is what comes before the secret.
_SECRET_SYNTAX = (
    re.compile(r"()ENC\[[^\]]*\]"),  # SOPS
    re.compile(r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*).*?(?=\s*-----END|\Z)", re.S),
    re.compile(r"""(://[\w.%-]*:)(?!\d+/|\$)[^\s"',]{1,200}(?=@)"""),  # a URL's password, even with `/` or `@` in it
    re.compile(r"""(\w:)(?!\$)[^\s"']{1,200}(?=@(?:tcp|unix)\()"""),  # Go's connection string for MySQL
    re.compile(r"^([ \t]*(?:requirepass|masterauth)[ \t]+)\S.*", re.M),  # Redis
)
_XML_ELEMENT = re.compile(r"(?P<tag><(?P<name>[\w.-]+)>)[^<]+(?=</(?P=name)>)")
_YAML_KEY = re.compile(r"""(?<![\w.-])([\w.-]++)["']?:\s""")
_VARIABLE = re.compile(r"\bname: +([\w.-]+)")
_LINE_OF_A_KEY = re.compile(r"[\w+/=]{16,}")
_LIKE_A_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{12,}")


def secrets_of(release: Release, given: Iterable[str], objects: Iterable[Resource]) -> frozenset[str]:
    """Whole objects show more than a finding does, so more is masked."""
    given = frozenset(given)
    secrets = release_secrets(release, given, objects)
    # Templates and substitutions often change a value's case, or hash it.
    for secret in secrets & given:
        secrets |= {secret.upper(), secret.lower(), sha256(secret.encode(errors="replace")).hexdigest()}
    # A token stays secret even if a template also writes it into a field such as `name`.
    names = "\n".join(resource.name for resource in release.resources)
    tokens = filter(_LIKE_A_TOKEN.fullmatch, secret_values(release.values, release.resources))
    secrets |= {token for token in tokens if token not in names}
    # A secret of several lines may be indented where it is copied.
    lines = (line.strip() for secret in secrets if "\n" in secret for line in secret.split("\n"))
    return secrets.union(filter(_LINE_OF_A_KEY.fullmatch, lines))


def masked_text(text: str, secrets: frozenset[str]) -> str:
    return legible(redact(text, secrets))


def masked(resource: Resource, secrets: frozenset[str]) -> dict[str, Any]:
    """Its body with the same keys and the same lengths of lists, so that paths into it still hold."""
    if resource.kind == "CustomResourceDefinition":  # it only describes fields such as `password`
        return resource.body
    body = with_leaves(resource.body, lambda _, leaf: _masked_leaf(leaf, secrets))
    shown = redact_object(replace(resource, body=body), secrets)
    if resource.kind == "Secret":
        shown |= {key: dict.fromkeys(map_at(body, key), MASK) for key in ("data", "stringData") if body.get(key)}
        if annotations := map_at(shown, "metadata", "annotations"):
            # kubectl keeps a copy of the whole Secret there.
            annotations.update({key: MASK for key in annotations if key.endswith("/last-applied-configuration")})
    return shown


def with_masked_keys(value: Any, secrets: frozenset[str]) -> Any:
    if isinstance(value, dict):
        return {masked_text(key, secrets): with_masked_keys(child, secrets) for key, child in value.items()}
    return [with_masked_keys(child, secrets) for child in value] if isinstance(value, list) else value


def with_leaves(value: Any, change: Callable[[KeyPath, Any], Any], path: KeyPath = ()) -> Any:
    if isinstance(value, dict):
        return {key: with_leaves(child, change, (*path, key)) for key, child in value.items()}
    if isinstance(value, list):
        return [with_leaves(child, change, (*path, index)) for index, child in enumerate(value)]
    return change(path, value)


def _masked_leaf(value: Any, secrets: frozenset[str]) -> Any:
    """Masks what `redact_object` does not know to be secret."""
    if not isinstance(value, str):  # YAML reads a substituted PIN as a number
        is_secret_number = not isinstance(value, bool) and len(text := as_text(value)) >= SHORTEST and text in secrets
        return MASK if is_secret_number else value
    if embedded := _secrets_in_yaml(value):
        value = redact(value, secrets | embedded, quoted=[value])
    for pattern in _SECRET_SYNTAX:
        value = pattern.sub(rf"\1{MASK}", value)
    return _XML_ELEMENT.sub(lambda found: found["tag"] + MASK if is_secret_key(found["name"]) else found[0], value)


def _secrets_in_yaml(text: str) -> frozenset[str]:
    """Each line of each secret in a text that is YAML itself, such as a config file or a patch."""
    if not any(map(is_secret_key, {*_YAML_KEY.findall(text), *_VARIABLE.findall(text)})):
        return frozenset()
    try:
        documents = [document.value for document in read_all(text)]
    except YamlError:
        return frozenset()
    manifests = (document for document in documents if dig(document, "kind") == "Secret")
    stored = (as_text(value) for manifest in manifests for value in map_at(manifest, "data").values())
    # In `key: cluster` the word is most often a label's name, which the rest of the text uses too.
    words = {leaf for path, leaf in leaves(documents) if path[-1] == "key" and as_text(leaf).isalpha()}
    secrets = {*secret_values({"": documents}), *stored} - words
    return frozenset(line.strip() for secret in secrets for line in secret.split("\n"))
