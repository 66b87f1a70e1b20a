"""Removed APIs in templates that the chart's values switch off."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.checks.skew.guards import Switches, switches_to_reach
from chartlint.kube import apis
from chartlint.kube.apis import Availability, BuiltinApi
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dotted
from chartlint.model.finding import Level, Unchecked
from chartlint.model.pointer import ChartLine, Value
from chartlint.model.release import Release, Variation
from chartlint.model.rule import Problem

_API_VERSION = re.compile(r"""^apiVersion: *["']?([\w./]+)["']? *(?:#.*)?\r?$""", re.M)
_KIND = re.compile(r"""^kind: *["']?(\w+)""", re.M)


@dataclass(frozen=True)
class _Suspect:
    line: ChartLine
    api: BuiltinApi
    switches: Switches

    @property
    def settings(self) -> str:
        return " and ".join(f"{dotted(path)}={str(state).lower()}" for path, state in self.switches.items())


def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    if release.helm_release or not release.rendered:
        return
    suspects = list(_suspects(release, cluster))
    if not suspects:
        return
    # Most of them sit behind a test of the cluster's version as well, and one render clears those.
    together = {path: state for suspect in suspects for path, state in suspect.switches.items()}
    everything = release.variant(Variation(values=together))
    for suspect in suspects:
        template = release.template(suspect.line.file)
        is_disturbed = any(f".Values.{dotted(path)}" in template for path in together if path not in suspect.switches)
        if everything and not is_disturbed and not _shows(everything, suspect):
            continue
        variant = release.variant(Variation(values=suspect.switches))
        if variant and _shows(variant, suspect):
            yield _problem(suspect, cluster)
        elif not variant and "capabilities" not in template.lower():
            reason = f"it does not render with {suspect.settings}, which may switch a removed API on"
            yield Unchecked(release.label, reason, "add a ci/ values file for that")


def _suspects(release: Release, cluster: Cluster) -> Iterator[_Suspect]:
    rendered = {resource.origin.file for resource in release.resources}
    for file, data in release.files.items():
        if not file.startswith("templates/") or "/_" in file or file in rendered or b"beta" not in data:
            continue
        template = release.template(file)
        kinds = dict.fromkeys(_KIND.findall(template))
        for found in _API_VERSION.finditer(template):
            for api in filter(None, (apis.find(found[1], kind) for kind in kinds)):
                is_removed = api.availability(cluster.target.minor) is Availability.REMOVED
                if not is_removed or cluster.serves(api.api_version, api.kind) is not Answer.NO:
                    continue
                if switches := switches_to_reach(template, found.start(), release.values):
                    line = ChartLine(file, template.count("\n", 0, found.start()) + 1)
                    yield _Suspect(line, api, switches)


def _shows(variant: Release, suspect: _Suspect) -> bool:
    wanted = (suspect.line.file, suspect.api.api_version, suspect.api.kind)
    return any((each.origin.file, each.api_version, each.kind) == wanted for each in variant.resources)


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
        gist=f"{api.api_version} {api.kind}",
    )
