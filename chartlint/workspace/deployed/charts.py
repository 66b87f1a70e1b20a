"""Signs that a chart is not meant to be installed. Without such a sign, a chart counts as deployed."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from chartlint.documents.source import Source
from chartlint.kustomize.tree import join
from chartlint.model.data import list_at, text_at
from chartlint.workspace.deployed.listing import Listing, parents_of
from chartlint.workspace.deployed.names import Hint, hint_in, other_words, words_of
from chartlint.workspace.deployed.verdict import DeploymentVerdict, input_of_a_test, scaffolding

_STARTER_MARK = "<CHARTNAME>"  # what `helm create --starter` replaces
_FILES_OF_A_STARTER = ("Chart.yaml", "values.yaml", "templates/_helpers.tpl")
_DESCRIBES_A_TEST = re.compile(
    r"(?i)\b(fixture|test chart|(for|by|in) (the )?(unit[- ]?test(s|ing)|tests)"
    r"|(to test|for testing)( it|.{0,40} (library|chart|templates|helpers))|for testing$)\b"
)


def chart_evidence(chart: str, listing: Listing) -> Iterator[DeploymentVerdict]:
    templates = (f"templates/{template}" for template in listing.names_in(join(chart, "templates")) - {"NOTES.txt"})
    if any(_STARTER_MARK in listing.text(join(chart, file)) for file in {*_FILES_OF_A_STARTER, *templates}):
        yield scaffolding(chart)
    for library in _local_dependencies(chart, listing):
        if text_at(_metadata(library, listing), "type") != "library":
            continue
        if _is_fixture_of(library, chart, listing):
            yield input_of_a_test(chart)
        elif _is_unversioned(chart, listing) and not _is_unversioned(library, listing):
            yield DeploymentVerdict("it has no version, and may exist only to test a library", chart)
    outer = next((directory for directory in parents_of(chart) if directory in listing.charts), None)
    if outer and chart not in _local_dependencies(outer, listing):
        yield DeploymentVerdict("it lies inside another chart", chart)


def _is_fixture_of(library: str, chart: str, listing: Listing) -> bool:
    """A library cannot be rendered, so its tests need a chart that uses it."""
    name, metadata = posixpath.basename(chart), _metadata(chart, listing)
    is_named_after_it = other_words(name) <= words_of(f"{posixpath.basename(library)} library lib")
    return (
        (library in parents_of(chart) and library != ".")
        or (hint_in(name) in (Hint.TEST, Hint.FIXTURE) and is_named_after_it)
        or "fixture" in words_of(f"{name} {text_at(metadata, 'name')}")
        or bool(_DESCRIBES_A_TEST.search(text_at(metadata, "description")))
    )


def _is_unversioned(chart: str, listing: Listing) -> bool:
    return text_at(_metadata(chart, listing), "version").startswith("0.0.0")


def _local_dependencies(chart: str, listing: Listing) -> set[str]:
    urls = (text_at(dependency, "repository") for dependency in list_at(_metadata(chart, listing), "dependencies"))
    return {join(chart, url.removeprefix("file://")) for url in urls if url.startswith("file://")} & listing.charts


def _metadata(chart: str, listing: Listing) -> Any:
    documents = Source(chart, listing.text(join(chart, "Chart.yaml"))).documents
    return documents[0].value if documents else None
