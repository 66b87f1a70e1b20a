"""The entries of Secrets that a chart makes up."""

import re

from chartlint.analysis.templates import own_code, with_helpers
from chartlint.kube.stored import decoded, secret_data
from chartlint.model.data import KeyPath, has, leaves, map_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource

RANDOM = re.compile(r"\b(rand(AlphaNum|Alpha|Numeric|Ascii|Bytes|Int)|uuidv4|shuffle|genPrivateKey)\b")
_SALTED_HASH = re.compile(r"\$2[aby]\$\d\d\$")


def random_code(release: Release, secret: Resource) -> list[str]:
    """The pieces of template code behind a Secret that call a random function."""
    if (secret.group, secret.kind) != ("", "Secret") or not secret_data(secret):
        return []
    pieces = list(with_helpers(release, own_code(release, secret), secret.origin.file))
    if any("tpl" in code for code in pieces):
        pieces += (value for _, value in leaves(release.values) if isinstance(value, str) and "{{" in value)
    return list(filter(RANDOM.search, pieces))


def is_looked_up(release: Release, resource: Resource) -> bool:
    wanted = (f"{resource.kind.lower()}s", release.namespace_of(resource), resource.name)
    return any((lookup.plural, lookup.namespace, lookup.name) == wanted for lookup in release.lookups)


def changed_keys(secret: Resource, variant: Release) -> list[str]:
    """Certificates are meant to be made anew, and a salted hash differs for the same password."""
    data = secret_data(secret)
    other = next(map(secret_data, _counterparts(secret, variant)), {})
    texts = {key: decoded(value) for key, value in data.items() if other.get(key, value) != value}
    has_certificate = any("BEGIN CERTIFICATE" in text for text in texts.values())
    return [
        key
        for key, text in texts.items()
        if not (has_certificate and "-----BEGIN " in text) and not _SALTED_HASH.search(text)
    ]


def removed_keys(secret: Resource, variant: Release) -> list[str]:
    """The server merges `stringData` into `data`, where no later patch removes it."""
    others = map(secret_data, _counterparts(secret, variant))
    return [key for other in others for key in map_at(secret.body, "data") if key not in other]


def entry(secret: Resource, key: str) -> KeyPath:
    return ("stringData" if has(secret.body, ("stringData", key)) else "data", key)


def names(user: Resource, used: Resource) -> bool:
    """Whether the spec of one object refers to the other, as a volume, a variable or an account."""
    word = {"PersistentVolumeClaim": "claim", "ServiceAccount": "account"}.get(used.kind, used.kind.lower())
    return any(
        value == used.name and any(word in str(step).lower() for step in path[-3:])
        for path, value in leaves(user.body.get("spec"))
    )


def _counterparts(secret: Resource, variant: Release) -> list[Resource]:
    return [
        resource
        for resource in variant.resources
        if str(resource) == str(secret) and resource.namespace == secret.namespace
    ]
