"""ConfigMaps and Secrets that do not give a HelmRelease its values, or a Kustomization its variables."""

from collections.abc import Iterator

from chartlint.analysis.flux.references import absent, named_by
from chartlint.documents.reader import read_all
from chartlint.documents.text import LimitError, YamlError
from chartlint.flux.helm_release import HelmRelease, ValuesReference
from chartlint.flux.references import Reference, is_helm_release, is_kustomization, title_of
from chartlint.flux.values import breaks_at_comma
from chartlint.flux.variables import DataEntry, entries_of, may_gain_entries, variable_holders
from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.data import dig, has, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, object_rule
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import is_unknown

_SECRET_MAKERS = ("ExternalSecret", "SealedSecret")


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
        if dig(resource.body, *reference.path, "optional") is not True and not _is_made(reference, cluster):
            yield from absent(resource, reference, cluster, "is never applied", "substitute from", on_a_hint=True)


def _values(resource: Resource, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    for reference in HelmRelease(resource).values_from:
        wanted = reference.holder
        if _is_made(wanted, cluster) or is_unknown(reference.key):
            continue
        if holders := named_by(wanted, cluster):
            yield from _unusable(resource, reference, holders[-1])
        elif not reference.is_optional:
            outcome = f"could not resolve {wanted.kind} chart values reference"
            yield from absent(resource, wanted, cluster, "gets no values", outcome, on_a_hint=wanted.kind == "Secret")


def _is_made(reference: Reference, cluster: Cluster) -> bool:
    return reference.kind == "Secret" and reference.name in _made_by_operators(cluster)


@once_a_cluster
def _made_by_operators(cluster: Cluster) -> set[str]:
    makers = (resource for kind in _SECRET_MAKERS for resource in cluster.list(kind))
    return {text_at(maker.body, "spec", "target", "name") or maker.name for maker in makers}


def _unusable(resource: Resource, reference: ValuesReference, holder: Resource) -> Iterator[Problem]:
    entries, path = entries_of(holder), reference.holder.path
    start = f"{title_of(resource)} gets no values"
    outcome = f"could not resolve {holder.kind} chart values reference"
    if entry := entries.get(reference.key):
        if flaw := _flaw_in(entry, reference):
            message = f"{start}: the key {reference.key} of {title_of(holder)} {flaw[0]}"
            related = ((Field(holder, ("metadata", "name")), "it is read from here"),)
            yield Problem(Level.ERROR, message, Field(resource, (*path, "name")), "", related, outcome, flaw[1])
    elif not reference.is_optional and not may_gain_entries(holder):
        keys = sorted(entries)
        yield Problem(
            Level.ERROR,
            f"{start}: {title_of(holder)} has no key {reference.key}",
            Field(resource, (*path, "valuesKey" if has(resource.body, (*path, "valuesKey")) else "name")),
            related=((Field(holder, ("metadata", "name")), f"it has {', '.join(keys[:5])}"),),
            outcome=f"{outcome} …: key not found",
            help=f"set `valuesKey: {keys[0]}`" if len(keys) == 1 else "set valuesKey to one of its keys",
        )


def _flaw_in(entry: DataEntry, reference: ValuesReference) -> tuple[str, str] | None:
    """What is wrong with the content, and the cure."""
    if is_unknown(entry.text):
        return None
    if reference.target_path:
        is_split = not reference.is_literal and breaks_at_comma(entry.text)
        return ("holds a comma, at which targetPath splits it as --set does", "write it as `\\,`") if is_split else None
    try:
        documents = read_all(entry.text)
    except LimitError:
        return None
    except YamlError as error:
        return f"is no YAML at its line {error.line}", ""
    is_map = not documents or isinstance(documents[0].value, dict)
    return None if is_map else ("holds no map of values", "add targetPath to set a single value with it")
