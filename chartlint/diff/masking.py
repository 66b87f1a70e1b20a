"""Copies of objects that are safe to show."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from chartlint.diff.noise import is_checksum
from chartlint.diff.state import is_secret
from chartlint.model.data import KeyPath, map_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.secrets import MASK, redact, redact_object, release_secrets, secret_values
from chartlint.model.unknown import legible

_CIPHERTEXT = re.compile(r"ENC\[[^\]]*\]")
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*).*?(?=\s*-----END|\Z)", re.S)
_LINE_OF_A_KEY = re.compile(r"[\w+/=]{16,}")
_LIKE_A_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{12,}")


def secrets_of(release: Release, given: Iterable[str], objects: Iterable[Resource]) -> frozenset[str]:
    """A diff shows whole objects, so it masks more than a finding does."""
    secrets = release_secrets(release, frozenset(given), objects)
    # A token stays secret even if a template also writes it into a field such as `name`.
    names = "\n".join(resource.name for resource in release.resources)
    tokens = filter(_LIKE_A_TOKEN.fullmatch, secret_values(release.values, release.resources))
    secrets |= {token for token in tokens if token not in names}
    # A secret of several lines may be indented where it is copied.
    lines = (line.strip() for secret in secrets if "\n" in secret for line in secret.split("\n"))
    return secrets.union(filter(_LINE_OF_A_KEY.fullmatch, lines))


def masked_text(text: str, secrets: frozenset[str]) -> str:
    return legible(redact(text, secrets))


def masked(resource: Resource, body: dict[str, Any], secrets: frozenset[str]) -> dict[str, Any]:
    """`body` with the same keys and the same lengths of lists, so that paths into it still hold."""
    if resource.kind == "CustomResourceDefinition":  # it only describes fields such as `password`
        return body
    shown = redact_object(replace(resource, body=body), secrets)
    if is_secret(body):
        shown["data"] = dict.fromkeys(map_at(body, "data"), MASK)
        if annotations := map_at(shown, "metadata", "annotations"):
            # kubectl keeps a copy of the whole Secret there.
            annotations.update({key: MASK for key in annotations if key.endswith("/last-applied-configuration")})
    return dict(_without_digests_and_keys(shown, ()))


def with_masked_keys(value: Any, secrets: frozenset[str]) -> Any:
    if isinstance(value, dict):
        return {masked_text(key, secrets): with_masked_keys(child, secrets) for key, child in value.items()}
    return [with_masked_keys(child, secrets) for child in value] if isinstance(value, list) else value


def _without_digests_and_keys(value: Any, path: KeyPath) -> Any:
    """A short secret can be guessed from its checksum."""
    if isinstance(value, dict):
        return {key: _without_digests_and_keys(child, (*path, key)) for key, child in value.items()}
    if isinstance(value, list):
        return [_without_digests_and_keys(child, (*path, index)) for index, child in enumerate(value)]
    if not isinstance(value, str):
        return value
    if is_checksum(path, value):
        return "(checksum)"
    return legible(_CIPHERTEXT.sub(MASK, _PRIVATE_KEY.sub(rf"\1{MASK}", value)))
