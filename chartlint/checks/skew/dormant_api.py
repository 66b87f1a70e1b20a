"""Removed APIs in templates that the chart's values switch off."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.analysis.guards import Switches, switches_to_reach
from chartlint.deployers import deployer_of
from chartlint.kube import apis
from chartlint.kube.apis import Availability, BuiltinApi
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dotted, text_at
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
class _Suspect:
    line: ChartLine
    api: BuiltinApi
    switches: Switches

    @property
    def settings(self) -> str:
        return " and ".join(f"{dotted(path)}={str(state).lower()}" for path, state in self.switches.items())


@rule("skew/dormant-api", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    if deployer_of(release).declaration or not release.rendered:
        return
    suspects = list(_suspects(release, cluster))
    if not suspects:
        return
    # Most of them sit behind a test of the cluster's version as well, and one render clears those.
    together = {path: state for suspect in suspects for path, state in suspect.switches.items()}
    everything = release.variant(RenderOverrides(values=together))
    for suspect in suspects:
        actions = parse(release.template(suspect.line.file), suspect.line.file).actions
        read = {*suspect.switches, *(path for action in actions for path in values_named(action, release.values))}
        is_disturbed = any(together[path] != suspect.switches.get(path) for path in read.intersection(together))
        if everything and not is_disturbed and not _shows(everything, suspect):
            continue
        variant = release.variant(RenderOverrides(values=suspect.switches))
        if variant and _shows(variant, suspect):
            yield _problem(suspect, cluster)
        elif not variant and not _asks_the_cluster(actions):
            reason = f"it does not render with {suspect.settings}, which may switch a removed API on"
            yield Unchecked(release.label, reason, "add a ci/ values file for that", kind=UncheckedKind.NEEDS_VALUES)


def _suspects(release: Release, cluster: Cluster) -> Iterator[_Suspect]:
    rendered = {(resource.origin.file, resource.kind) for resource in release.resources}
    for file in release.files:
        if not file.startswith("templates/") or "/_" in file:
            continue
        text = release.template(file)
        kinds = [kind for kind in kinds_written(text) if (file, kind) not in rendered]
        if not (removed := [api for kind in kinds for api in apis.of_kind(kind) if _is_gone(api, cluster)]):
            continue
        template = parse(text, file)
        for found in _API_VERSION.finditer(template.masked):
            written = _versions_in(template, found, release)
            for api in (api for api in removed if api.api_version in written):
                if switches := switches_to_reach(text, found.start(), release.values, release.helpers()):
                    yield _Suspect(ChartLine(file, text.count("\n", 0, found.start()) + 1), api, switches)


def _is_gone(api: BuiltinApi, cluster: Cluster) -> bool:
    is_removed = api.availability(cluster.target.minor) is Availability.REMOVED
    return is_removed and cluster.serves(api.api_version, api.kind) is Answer.NO


def _versions_in(template: Template, line: re.Match[str], release: Release) -> set[str]:
    """Also those of the values and helpers that it names. A helper that asks the cluster is not worth a render."""
    texts = [template.text[slice(*line.span(1))]]
    for action in template.actions_between(*line.span(1)):
        texts += (text_at(release.values, *path) for path in values_named(action, release.values))
        helpers = (parse(release.helpers().get(name, ""), name) for name in action.helpers_called)
        texts += (helper.text for helper in helpers if not _asks_the_cluster(helper.actions))
    return set(_GROUP_VERSION.findall(" ".join(texts)))


def _asks_the_cluster(actions: list[Action]) -> bool:
    helpers = (name.lower() for action in actions for name in action.helpers_called)
    return any(action.reads("Capabilities") for action in actions) or any("capabilities" in name for name in helpers)


def _shows(variant: Release, suspect: _Suspect) -> bool:
    wanted = (suspect.line.file, suspect.api.api_version, suspect.api.kind)
    return any((resource.origin.file, resource.api_version, resource.kind) == wanted for resource in variant.resources)


def _problem(suspect: _Suspect, cluster: Cluster) -> Problem:
    api = suspect.api
    new = apis.replacement(api.api_version, api.kind, cluster.target.minor)
    return Problem(
        Level.WARNING,
        f"with {suspect.settings}, the chart cannot be installed on {cluster.target}: "
        f"its {api.kind} uses {api.api_version}, which was removed",
        suspect.line,
        label=f"not served since 1.{api.removed}",
        related=tuple((Value(path), "holds it back") for path in suspect.switches),
        outcome=f'no matches for kind "{api.kind}" in version "{api.api_version}"',
        help=f"use {new.api_version}" if new else "remove the template and its values",
        key=f"{api.api_version} {api.kind}",
    )
