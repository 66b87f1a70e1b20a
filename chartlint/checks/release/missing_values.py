"""ConfigMaps and Secrets that do not give a HelmRelease its values, or a Kustomization its variables."""

from collections.abc import Iterator

from chartlint.analysis.flux.references import check_exists, existing_named_by, named_by
from chartlint.analysis.references.providers import Provider, cluster_providers
from chartlint.documents.reader import read_all
from chartlint.documents.text import LimitError, YamlError
from chartlint.flux.helm_release import HelmRelease, ValuesReference
from chartlint.flux.references import Reference, is_helm_release, is_kustomization
from chartlint.flux.variables import DataEntry, entries_of, may_gain_entries, variable_holders
from chartlint.kube.references import ObjectReference
from chartlint.model.cluster import Cluster, Scope, is_certainly_absent
from chartlint.model.data import dig, has
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, Trait, object_rule
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import is_unknown
from chartlint.model.values import breaks_at_comma


@object_rule(
    "release/missing-values",
    plain_only=True,
    traits=Trait.FIXED_BY_OTHER_OBJECTS | Trait.MISSING_OBJECT | Trait.MISSING_VALUES,
)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    if is_kustomization(resource):
        yield from _variables(resource, cluster)
    elif is_helm_release(resource):
        yield from _values(resource, cluster)


def _variables(resource: Resource, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    for reference in variable_holders(resource):
        if dig(resource.body, *reference.path, "optional") is not True and not _creators(resource, reference, cluster):
            outcome = "substitute from"
            yield from check_exists(resource, reference, cluster, "is never applied", outcome, needs_evidence=True)


def _values(resource: Resource, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    for reference in HelmRelease(resource).values_from:
        wanted = reference.holder
        if is_unknown(reference.key):
            continue
        if creators := _creators(resource, wanted, cluster):
            is_absent = all(creator.keys is not None and reference.key not in creator.keys for creator in creators)
            if is_absent and not reference.is_optional and not named_by(wanted, cluster):
                yield _missing_key(resource, reference, creators[0].resource, sorted(creators[0].keys or ()))
        elif holders := named_by(wanted, cluster) or existing_named_by(wanted, cluster):
            yield from _unusable(resource, reference, holders[-1])
        elif not reference.is_optional:
            outcome = f"could not resolve {wanted.kind} chart values reference"
            is_secret = wanted.kind == "Secret"
            yield from check_exists(resource, wanted, cluster, "gets no values", outcome, needs_evidence=is_secret)


def _creators(user: Resource, reference: Reference, cluster: Cluster) -> list[Provider]:
    """The objects from which a controller creates it, such as an ExternalSecret."""
    wanted = ObjectReference(Field(user, reference.path), reference.kind, reference.namespace, reference.name)
    is_absent = is_certainly_absent(cluster, reference.kind, reference.namespace, reference.name)
    scopes = (Scope.PLAIN, Scope.RENDERED) if is_absent else (Scope.PLAIN,)  # an error is worth rendering all charts
    providers = (
        provider
        for scope in scopes
        if reference.kind
        for provider in cluster_providers(reference.kind, cluster, scope).of(wanted)
    )
    return [provider for provider in providers if provider.resource.kind != reference.kind]


def _unusable(resource: Resource, reference: ValuesReference, holder: Resource) -> Iterator[Problem]:
    entries, path = entries_of(holder), reference.holder.path
    start = f"{title_of(resource)} gets no values"
    outcome = f"could not resolve {holder.kind} chart values reference"
    if entry := entries.get(reference.key):
        if error := _content_error(entry, reference):
            message = f"{start}: the key {reference.key} of {title_of(holder)} {error[0]}"
            related = ((Field(holder, ("metadata", "name")), "it is read from here"),)
            yield Problem(Level.ERROR, message, Field(resource, (*path, "name")), "", related, outcome, error[1])
    elif not reference.is_optional and not may_gain_entries(holder):
        yield _missing_key(resource, reference, holder, sorted(entries))


def _missing_key(resource: Resource, reference: ValuesReference, holder: Resource, keys: list[str]) -> Problem:
    """`holder` is the ConfigMap or Secret, or the object that it is created from."""
    wanted, path = reference.holder, reference.holder.path
    title = title_of(holder) if holder.kind == wanted.kind else f"{wanted}, which {holder} creates,"
    return Problem(
        Level.ERROR,
        f"{title_of(resource)} gets no values: {title} has no key {reference.key}",
        Field(resource, (*path, "valuesKey" if has(resource.body, (*path, "valuesKey")) else "name")),
        related=((Field(holder, ("metadata", "name")), f"it has {', '.join(keys[:5])}"),),
        outcome=f"could not resolve {wanted.kind} chart values reference …: key not found",
        help=f"set `valuesKey: {keys[0]}`" if len(keys) == 1 else "set valuesKey to one of its keys",
    )


def _content_error(entry: DataEntry, reference: ValuesReference) -> tuple[str, str] | None:
    """What is wrong with the content, and how to fix it."""
    if is_unknown(entry.text):
        return None
    if reference.target_path:
        is_split = not reference.is_literal and breaks_at_comma(entry.text)
        return ("has a comma, where targetPath splits it like --set", "write it as `\\,`") if is_split else None
    try:
        documents = read_all(entry.text)
    except LimitError:
        return None
    except YamlError as error:
        return f"is not valid YAML at its line {error.line}", ""
    is_map = not documents or isinstance(documents[0].value, dict)
    return None if is_map else ("is not a map of values", "add targetPath to set a single value with it")
