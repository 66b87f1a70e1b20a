"""The APIs that CustomResourceDefinitions add to a cluster."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from chartlint.model.data import dig, list_at, text_at
from chartlint.model.resource import Resource


@dataclass(frozen=True, order=True)
class CustomApi:
    api_version: str
    kind: str
    plural: str
    namespaced: bool = True


def custom_apis(resources: Iterable[Resource]) -> frozenset[CustomApi]:
    apis = set()
    for crd in resources:
        if (crd.group, crd.kind) != ("apiextensions.k8s.io", "CustomResourceDefinition"):
            continue
        spec = crd.body.get("spec")
        group, kind = text_at(spec, "group"), text_at(spec, "names", "kind")
        plural, namespaced = text_at(spec, "names", "plural"), text_at(spec, "scope") != "Cluster"
        # A v1beta1 definition may have the single `version` instead.
        for version in list_at(spec, "versions") or [{"name": text_at(spec, "version")}]:
            if group and kind and text_at(version, "name") and dig(version, "served") is not False:
                apis.add(CustomApi(f"{group}/{version['name']}", kind, plural, namespaced))
    return frozenset(apis)


def plural_of(kind: str) -> str:
    """By the convention that CRD generators follow."""
    word = kind.lower()
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else f"{word}s"
