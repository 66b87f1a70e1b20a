"""Removed APIs in templates that the chart's values switch off."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.analysis.flux.installation import is_removed
from chartlint.deployers import deployer_of
from chartlint.kube import apis
from chartlint.kube.apis import BuiltinApi
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, dotted, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartLine, Value
from chartlint.model.release import Release, RenderOverrides, Requirement
from chartlint.model.rule import Problem, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.template.actions import values_named
from chartlint.template.objects import kinds_written
from chartlint.template.syntax import HOLE, Action, Template, parse

_API_VERSION = re.compile(rf"(?:^|(?<={HOLE}) *)apiVersion: *([^#\n]*)", re.M)
_GROUP_VERSION = re.compile(r"(?<![\w.])[\w.]+/v\d\w*")


@dataclass(frozen=True)
class _Candidate:
    line: ChartLine
    api: BuiltinApi
    switches: dict[KeyPath, bool]

    @property
    def settings(self) -> str:
        return " and ".join(f"{dotted(path)}={str(state).lower()}" for path, state in self.switches.items())


@rule("skew/dormant-api", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    if deployer_of(release).declaration or not release.rendered:
        return
    candidates = list(_candidates(release, cluster))
    if not candidates:
        return
    # Most candidates also check the cluster's version. One render with all switches set rules those out.
    together = {path: state for candidate in candidates for path, state in candidate.switches.items()}
    everything = release.variant(RenderOverrides(values=together))
    for candidate in candidates:
        actions = parse(release.template(candidate.line.file), candidate.line.file).actions
        read = {*candidate.switches, *(path for action in actions for path in values_named(action, release.values))}
        has_conflict = any(together[path] != candidate.switches.get(path) for path in read.intersection(together))
        if everything and not has_conflict and not _renders(everything, candidate):
            continue
        variant = release.variant(RenderOverrides(values=candidate.switches))
        if variant and _renders(variant, candidate):
            yield _problem(candidate, cluster)
        elif not variant and not _reads_capabilities(actions):
            reason = f"it does not render with {candidate.settings}, which may switch a removed API on"
            yield Unchecked(release.label, reason, "add a ci/ values file for that", kind=UncheckedKind.NEEDS_VALUES)


def _candidates(release: Release, cluster: Cluster) -> Iterator[_Candidate]:
    rendered = {(resource.origin.file, resource.kind) for resource in release.resources}
    for file in release.files:
        if not file.startswith("templates/") or "/_" in file:
            continue
        text = release.template(file)
        kinds = [kind for kind in kinds_written(text) if (file, kind) not in rendered]
        if not (removed := [api for kind in kinds for api in apis.of_kind(kind) if is_removed(api, cluster)]):
            continue
        from chartlint.analysis.guards import switches_to_reach  # most runs start sooner without it

        template = parse(text, file)
        for found in _API_VERSION.finditer(template.masked):
            written = _versions_in(template, found, release)
            for api in (api for api in removed if api.api_version in written):
                if switches := switches_to_reach(text, found.start(), release.values, release.helpers()):
                    yield _Candidate(ChartLine(file, text.count("\n", 0, found.start()) + 1), api, switches)


def _versions_in(template: Template, line: re.Match[str], release: Release) -> set[str]:
    """The API versions in the line, its values and its helpers. Skips helpers that check the cluster's APIs."""
    texts = [template.text[slice(*line.span(1))]]
    for action in template.actions_between(*line.span(1)):
        texts += (text_at(release.values, *path) for path in values_named(action, release.values))
        helpers = (parse(release.helpers().get(name, ""), name) for name in action.helpers_called)
        texts += (helper.text for helper in helpers if not _reads_capabilities(helper.actions))
    return set(_GROUP_VERSION.findall(" ".join(texts)))


def _reads_capabilities(actions: list[Action]) -> bool:
    helpers = (name.lower() for action in actions for name in action.helpers_called)
    return any(action.reads("Capabilities") for action in actions) or any("capabilities" in name for name in helpers)


def _renders(variant: Release, candidate: _Candidate) -> bool:
    wanted = (candidate.line.file, candidate.api.api_version, candidate.api.kind)
    return any((resource.origin.file, resource.api_version, resource.kind) == wanted for resource in variant.resources)


def _problem(candidate: _Candidate, cluster: Cluster) -> Problem:
    api = candidate.api
    new = apis.replacement(api.api_version, api.kind, cluster.target.minor)
    return Problem(
        Level.WARNING,
        f"with {candidate.settings}, the chart cannot be installed on {cluster.target}: "
        f"its {api.kind} uses {api.api_version}, which was removed",
        candidate.line,
        label=f"not served since 1.{api.removed}",
        related=tuple((Value(path), "switches the template off") for path in candidate.switches),
        outcome=f'no matches for kind "{api.kind}" in version "{api.api_version}"',
        help=f"use {new.api_version}" if new else "remove the template and its values",
        key=f"{api.api_version} {api.kind}",
    )
