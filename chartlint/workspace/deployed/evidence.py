"""Weighs the evidence about a path.

Each sign that a path is not deployed has a scope: the file or directory that it is about. It is overruled where the
user names, or the repository deploys, a path within that scope. So `kubectl apply -f deploy/` shows that the files in
deploy/ are deployed, but not a test's inputs in deploy/e2e/.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from chartlint.kustomize.tree import KUSTOMIZATION_NAMES, join, lies_in
from chartlint.model.data import text_at
from chartlint.workspace.deployed.listing import Listing, parents_of, vendor_directory_of
from chartlint.workspace.deployed.names import Hint, hint_in, hint_of_directory, is_superseded, other_words, words_of
from chartlint.workspace.deployed.patches import Patches
from chartlint.workspace.deployed.references import References, references_in
from chartlint.workspace.deployed.status import DEPLOYED, DeploymentStatus, input_of_a_test, scaffolding
from chartlint.workspace.deployed.tests import TestInputs
from chartlint.workspace.loaders.manifests import may_hold_objects

_GENERATOR_FILES = {"cookiecutter.json", "copier.yml", "copier.yaml"}
_FLUX_KUSTOMIZATION = re.compile(r"^apiVersion: kustomize\.toolkit\.fluxcd\.io/", re.M)
_TEMPLATED_PATH = re.compile(r"\{\{|\{%")
# A whole value that is left to fill in. Not `$(NAME)`, which Kubernetes expands.
_PLACEHOLDER = re.compile(
    r"""^[ -]*\w[\w./-]*: +(\$?\{\{.*\}\}|["']?(\$[A-Z_]+|\$\{\w+\}|<[\w -]+>|__[A-Z_]+__)["']?) *$""", re.M
)
_STARTER_MARK = "<CHARTNAME>"  # what `helm create --starter` replaces
_FILES_OF_A_STARTER = ("Chart.yaml", "values.yaml", "templates/_helpers.tpl")
_DESCRIBES_A_TEST = re.compile(
    r"(?i)\b(fixture|test chart|(for|by|in) (the )?(unit[- ]?test(s|ing)|tests)"
    r"|(to test|for testing)( it|.{0,40} (library|chart|templates|helpers))|for testing$)\b"
)


@dataclass(eq=False)
class DeploymentEvidence:
    listing: Listing
    named: Sequence[Path]
    _statuses: dict[Path, DeploymentStatus] = field(default_factory=dict)

    def about_chart(self, chart: Path) -> DeploymentStatus:
        """For a chart's directory or archive."""
        path = self.listing.name_of(chart)
        if any(lies_in(named, path) and self._owner_of(named) in (path, None) for named in self._named):
            return DEPLOYED
        return self._status_from(path, self._against_chart(path))

    def about_file(self, file: Path) -> DeploymentStatus:
        """For a manifest or a kustomization that no kustomization lists."""
        if file not in self._statuses:
            path = self.listing.name_of(file)
            self._statuses[file] = DEPLOYED if path in self._named else self._about_file(path)
        return self._statuses[file]

    def is_deployed(self, file: Path) -> bool:
        return self.about_file(file).is_deployed

    def is_sample(self, path: Path) -> bool:
        """Whether the path is among tests, examples or similar. Its content and kustomizations do not matter."""
        return not self.about_location(path).is_deployed

    def about_location(self, path: Path) -> DeploymentStatus:
        name = self.listing.name_of(path)
        return self._status_from(name, self._against_location(name))

    def _about_file(self, file: str) -> DeploymentStatus:
        is_kustomization = posixpath.basename(file) in KUSTOMIZATION_NAMES
        if not (is_kustomization or may_hold_objects(self.listing.text(file))):
            return DEPLOYED  # there is nothing to check, and so nothing to list as skipped
        status = self._status_from(file, self._against_file(file, is_kustomization))
        if status.is_checked and not status.is_deployed and _PLACEHOLDER.search(self.listing.text(file)):
            return scaffolding(file)
        return status

    def _status_from(self, path: str, signs: Iterator[DeploymentStatus]) -> DeploymentStatus:
        """The first sign that says to skip the path, or else the first that says it may not be deployed."""
        status = DEPLOYED
        for sign in signs:
            if (sign.is_checked and not status.is_deployed) or self._is_overruled(sign, path):
                continue
            if not sign.is_checked:
                return sign
            status = sign
        return status

    def _is_overruled(self, sign: DeploymentStatus, path: str) -> bool:
        holders = [holder for holder in (path, *parents_of(path)) if holder != "." and lies_in(holder, sign.scope)]
        if not holders or self._named.intersection(holders):
            return bool(holders)
        # Documents are weak evidence: they also show how to run a test, or an object that a policy rejects.
        do_documents_count = sign.is_checked or path in self.listing.charts
        references = self._references
        return any(
            holder in references.by_tools or (do_documents_count and holder in references.by_documents)
            for holder in holders
        )

    def _against_chart(self, chart: str) -> Iterator[DeploymentStatus]:
        yield from _signs_in_chart(chart, self.listing)
        yield from self._against_location(chart)
        # Real applications are called `docs`, `archive` or `load-test`.
        hint = None if other_words(posixpath.basename(chart)) else hint_of_directory(chart, self.listing)
        if hint and hint not in (Hint.SAMPLE, Hint.RETIRED) and len(self.listing.charts) > 1:
            yield DeploymentStatus("it is named like a test's chart or a starter, and nothing installs it", chart)

    def _against_file(self, file: str, is_kustomization: bool) -> Iterator[DeploymentStatus]:
        yield from self._tests.of_runners(file)
        yield from self._against_location(file)
        if not is_kustomization:
            yield from self._patches.evidence(file)
        if hint_in(posixpath.basename(file)) is Hint.FIXTURE and not self._is_only_manifests_beside(file):
            yield input_of_a_test(file)
        if self.listing.is_program and not (is_kustomization and self._has_flux_kustomizations):
            yield DeploymentStatus("nothing in this repository applies it")

    def _against_location(self, path: str) -> Iterator[DeploymentStatus]:
        """Signs from the parent directories that the path is not deployed."""
        if (vendored := vendor_directory_of(path)) and self.listing.is_program:
            yield DeploymentStatus("it is a part of vendored code", vendored, is_checked=False)
        yield from self._tests.of_code(path)
        for directory in reversed([path, *parents_of(path)][:-1]):
            is_generated = _GENERATOR_FILES & self.listing.names_in(directory)
            if is_generated or _TEMPLATED_PATH.search(posixpath.basename(directory)):
                yield scaffolding(directory)
            if is_superseded(directory, self.listing):
                yield DeploymentStatus("a later version lies beside it", directory)
        for directory in reversed(list(parents_of(path))):
            if (hint := hint_of_directory(directory, self.listing)) and (sign := self._sign_for_hint(hint, directory)):
                yield sign

    def _sign_for_hint(self, hint: Hint, directory: str) -> DeploymentStatus | None:
        is_for_tests = hint in (Hint.TEST, Hint.FIXTURE)
        if is_for_tests and (self.listing.is_program or directory in self._tests.directories):
            return input_of_a_test(directory)
        if hint in (Hint.FIXTURE, Hint.RETIRED) or not self._is_only_manifests_beside(directory):
            return DeploymentStatus(f"it lies in {posixpath.basename(directory)}/, and nothing applies it", directory)
        return None

    def _is_only_manifests_beside(self, path: str) -> bool:
        """Whether the rest of the repository holds nothing that `path` could be a test or an example of."""
        has_other_charts = any(not lies_in(chart, path) for chart in self.listing.charts)
        return not (has_other_charts or self.listing.is_program or self.listing.test_code)

    def _owner_of(self, path: str) -> str | None:
        return next((directory for directory in (path, *parents_of(path)) if directory in self.listing.charts), None)

    @cached_property
    def _named(self) -> set[str]:
        return {self.listing.name_of(path) for path in self.named}

    @cached_property
    def _references(self) -> References:
        return references_in(self.listing)

    @cached_property
    def _has_flux_kustomizations(self) -> bool:
        """Whether there are real Flux Kustomizations. The overlay that completes them may be applied from elsewhere."""
        files = (file for file in self.listing.yaml_files if _FLUX_KUSTOMIZATION.search(self.listing.text(file)))
        return not all(self.is_sample(self.listing.root / file) for file in files)

    @cached_property
    def _tests(self) -> TestInputs:
        return TestInputs(self.listing)

    @cached_property
    def _patches(self) -> Patches:
        return Patches(self.listing)


def _signs_in_chart(chart: str, listing: Listing) -> Iterator[DeploymentStatus]:
    """Signs that a chart is not meant to be installed. Without such a sign, a chart counts as deployed."""
    templates = (f"templates/{template}" for template in listing.names_in(join(chart, "templates")) - {"NOTES.txt"})
    if any(listing.search(join(chart, file), _STARTER_MARK) for file in {*_FILES_OF_A_STARTER, *templates}):
        yield scaffolding(chart)
    for library in listing.local_dependencies(chart) & listing.charts:
        if text_at(listing.chart_metadata(library), "type") != "library":
            continue
        if _is_fixture_of(library, chart, listing):
            yield input_of_a_test(chart)
        elif _is_unversioned(chart, listing) and not _is_unversioned(library, listing):
            yield DeploymentStatus("it has no version, and may exist only to test a library", chart)
    outer = next((directory for directory in parents_of(chart) if directory in listing.charts), None)
    if outer and chart not in listing.local_dependencies(outer):
        yield DeploymentStatus("it lies inside another chart", chart)


def _is_fixture_of(library: str, chart: str, listing: Listing) -> bool:
    """A library cannot be rendered, so its tests need a chart that uses it."""
    name, metadata = posixpath.basename(chart), listing.chart_metadata(chart)
    is_named_after_it = other_words(name) <= words_of(f"{posixpath.basename(library)} library lib")
    return (
        (library in parents_of(chart) and library != ".")
        or (hint_in(name) in (Hint.TEST, Hint.FIXTURE) and is_named_after_it)
        or "fixture" in words_of(f"{name} {text_at(metadata, 'name')}")
        or bool(_DESCRIBES_A_TEST.search(text_at(metadata, "description")))
    )


def _is_unversioned(chart: str, listing: Listing) -> bool:
    return text_at(listing.chart_metadata(chart), "version").startswith("0.0.0")
