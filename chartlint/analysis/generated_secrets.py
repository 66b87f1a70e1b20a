"""The entries of Secrets that a chart generates."""

import re

from chartlint.analysis.matching import in_variant
from chartlint.analysis.templates import template_of, templates_run
from chartlint.kube.equality import decode_base64, secret_data
from chartlint.model.data import has, leaves
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.template.syntax import Action, Template, parse

_RANDOM = ("randAlphaNum", "randAlpha", "randNumeric", "randAscii", "randBytes", "randInt", "uuidv4", "shuffle")
_SALTED_HASH = re.compile(r"\$2[aby]\$\d\d\$")


def is_random(action: Action) -> bool:
    return action.calls(*_RANDOM, "genPrivateKey")


def templates_behind(release: Release, resource: Resource) -> list[Template]:
    """Every template that may run when the object renders. With `tpl`, that includes the templates in the values."""
    templates = templates_run(release, template_of(release, resource))
    if any(action.calls("tpl") for template in templates for action in template.actions):
        texts = {value for _, value in leaves(release.values) if isinstance(value, str) and "{{" in value}
        templates += (template for text in texts for template in templates_run(release, parse(text)))
    return templates


def random_templates(release: Release, secret: Resource) -> list[Template]:
    """The templates behind a Secret that call a random function. Only a second render shows what is random."""
    if (secret.group, secret.kind) != ("", "Secret") or not secret_data(secret):
        return []
    return [template for template in templates_behind(release, secret) if any(map(is_random, template.actions))]


def is_looked_up(release: Release, resource: Resource) -> bool:
    wanted = (f"{resource.kind.lower()}s", release.namespace_of(resource), resource.name)
    return any((lookup.plural, lookup.namespace, lookup.name) == wanted for lookup in release.lookups)


def changed_keys(secret: Resource, variant: Release) -> list[str]:
    """Ignores certificates, which are meant to change, and salted hashes, which differ for the same password."""
    data, other = secret_data(secret), secret_data(in_variant(secret, variant) or secret)
    texts = {key: decode_base64(value) for key, value in data.items() if other.get(key, value) != value}
    has_certificate = any("BEGIN CERTIFICATE" in text for text in texts.values())
    return [
        key
        for key, text in texts.items()
        if not (has_certificate and "-----BEGIN " in text) and not _SALTED_HASH.search(text)
    ]


def entry(secret: Resource, key: str) -> Field:
    return Field(secret, ("stringData" if has(secret.body, ("stringData", key)) else "data", key))


def refers_to(user: Resource, used: Resource) -> bool:
    """Whether the spec of one object refers to the other, as a volume, a variable or an account."""
    word = {"PersistentVolumeClaim": "claim", "ServiceAccount": "account"}.get(used.kind, used.kind.lower())
    return any(
        value == used.name and any(word in str(step).lower() for step in path[-3:])
        for path, value in leaves(user.body.get("spec"))
    )
