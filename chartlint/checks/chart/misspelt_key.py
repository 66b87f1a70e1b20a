"""A key of Chart.yaml that is nearly one of Helm's. Helm ignores it."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from chartlint.analysis.chart_files import file_of
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, children, dotted, list_at
from chartlint.model.finding import Level
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule

# The fields of Metadata, Dependency and Maintainer in Helm's package `chart`.
_KEYS = (
    *("apiVersion", "name", "version", "kubeVersion", "description", "type", "keywords", "home", "sources"),
    *("dependencies", "maintainers", "icon", "appVersion", "deprecated", "annotations", "condition", "tags"),
)
_KEYS_OF_ITEMS = {
    "dependencies": ("name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias"),
    "maintainers": ("name", "email", "url"),
}
_DESCRIPTIVE = ("description", "keywords", "home", "sources", "maintainers", "icon", "email", "url")
_OTHER_WORDS = {"repo": "repository", "requirements": "dependencies", "kubernetesversion": "kubeVersion"}
_LEAST_SIMILARITY = 0.75
_HELM_2_KEYS = ("engine", "tillerversion")


@rule("chart/misspelt-key", needs={Requirement.CHART}, modes=FILES_ONLY, traits=Trait.AS_WRITTEN)
def check(release: Release, _cluster: Cluster) -> Iterator[Problem]:
    if not (chart := release.source()):
        return
    for name in ("Chart.yaml", "requirements.yaml"):
        source = file_of(chart, name)
        for document in source.documents[:1]:
            for path, meant in _misspelt(document.value):
                position = document.nearest(path)
                span = position.key or position.value
                yield Problem(
                    Level.NOTE if meant in _DESCRIPTIVE else Level.WARNING,
                    f"Helm ignores {dotted(path)} in {name}; did you mean {meant}?",
                    source.location_between(span.start, span.end),
                    "not a key that Helm knows",
                    help=f"rename it to {meant}",
                    key=dotted(path),
                )


def _misspelt(metadata: Any) -> Iterator[tuple[KeyPath, str]]:
    maps: list[tuple[KeyPath, Any, tuple[str, ...]]] = [((), metadata, _KEYS)]
    for name, keys in _KEYS_OF_ITEMS.items():
        maps += (((name, index), item, keys) for index, item in enumerate(list_at(metadata, name)))
    for at, holder, keys in maps:
        known = {key.lower(): key for key in keys}  # Helm matches keys in any case
        written = {str(key).lower(): key for key, _ in children(holder)}
        # A key beside the one that it resembles, such as `gitVersion`, is there for some other program.
        unused = {lower: key for lower, key in known.items() if lower not in written}
        for lower, key in written.items():
            if lower in known or lower in _HELM_2_KEYS:
                continue
            near = get_close_matches(_OTHER_WORDS.get(lower, lower).lower(), known, 1, _LEAST_SIMILARITY)
            if near and near[0] in unused:
                yield (*at, key), unused[near[0]]
