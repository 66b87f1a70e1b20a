"""The Applications that an ApplicationSet generates."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from chartlint.argocd.application import FINALIZER
from chartlint.documents.reader import read_one
from chartlint.documents.text import YamlError
from chartlint.helm.errors import CannotRenderError
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.resource import title_of
from chartlint.model.unchecked import CheckFailedError, Unchecked
from chartlint.model.unknown import is_unknown
from chartlint.model.values import merged, merged_without_nulls
from chartlint.workspace.loaders.argocd.generators import Generators, name_of
from chartlint.workspace.loaders.objects import DerivedObject, SourceObject, span_below


def expand(application_set: SourceObject, generators: Generators) -> tuple[list[DerivedObject], list[Unchecked]]:
    """Its Applications, and why there may be others."""
    title, applications, unchecked = title_of(application_set.resource), list[DerivedObject](), []
    for generator in list_at(application_set.resource.body, "spec", "generators"):
        try:
            applications += list(_applications(application_set, generator, generators))
        except (CannotRenderError, CheckFailedError) as error:
            unchecked.append(error.unchecked(title))
    for name, count in Counter(application.resource.name for application in applications).items():
        if count > 1 and not is_unknown(name):
            reason = f"it generates {count} Applications called {name}, which Argo CD rejects"
            unchecked.append(Unchecked(title, reason, "give each its own name"))
    return applications, [*unchecked, *(Unchecked(title, gap) for gap in generators.gaps)]


def _applications(application_set: SourceObject, generator: Any, generators: Generators) -> Iterator[DerivedObject]:
    owner, results = application_set.resource, generators.run(generator)
    spec, own = map_at(owner.body, "spec"), map_at(generator, name_of(generator), "template")
    template = [merged(map_at(spec, "template"), _without_blanks(own)), text_at(spec, "templatePatch")]
    is_preserved = dig(spec, "syncPolicy", "preserveResourcesOnDeletion") is True
    span = partial(span_below, application_set, ("spec", "template"))
    filled = generators.templates.filled(template, [result.parameters for result in results])
    for result, (body, patch) in zip(results, filled, strict=True):
        body = _patched(body, patch)
        metadata = map_at(body, "metadata") | {"namespace": owner.namespace}
        if not (is_preserved or metadata.get("finalizers")):
            metadata["finalizers"] = [FINALIZER]
        body |= {"apiVersion": owner.api_version, "kind": "Application", "metadata": metadata}
        files = application_set.files | result.files
        yield DerivedObject(replace(owner, body=body), span, files, application_set.secrets)


def _patched(body: dict[str, Any], patch: str) -> dict[str, Any]:
    """A patch cannot change the project."""
    try:
        changes = merged(map_at(read_one(patch).value), {"spec": {"project": dig(body, "spec", "project")}})
    except YamlError:
        raise CannotRenderError("its templatePatch does not give valid YAML") from None
    return merged_without_nulls(body, changes)


def _without_blanks(template: dict[str, Any]) -> dict[str, Any]:
    """A generator's template has to spell out the required fields, and leaves them empty."""
    kept = {key: _without_blanks(value) if isinstance(value, dict) else value for key, value in template.items()}
    return {key: value for key, value in kept.items() if value}
