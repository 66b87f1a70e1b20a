"""Compares the findings and the built objects from before and after some fixes, and gives reasons to reject a fix.

A fix may change an object by accident, for example when a patch no longer matches.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.checks import built_in_rules
from chartlint.documents.source import Source
from chartlint.flux import migration, versions
from chartlint.model.data import KeyPath, children, dig, dotted, text_at
from chartlint.model.finding import Finding, FindingIdentity, Level, Report
from chartlint.model.fix import Move, Rename, edited
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Trait
from chartlint.model.semver import Version
from chartlint.workspace.workspace import Workspace

_PATCH_KEYS = ("patch", "patchesStrategicMerge")


@dataclass(frozen=True)
class TrialObject:
    resource: Resource
    flux: Version | None


Snapshot = dict[tuple[object, ...], TrialObject]


def snapshot(workspace: Workspace) -> Snapshot:
    """The plain objects of the workspace's clusters. Chart output can be random, so only the rules check it."""
    found: Snapshot = {}
    for cluster in workspace.clusters:
        for manifests in cluster.manifests:
            for resource in cluster.build(manifests).release.resources:
                key = (workspace.target, cluster.name, manifests.subject, title_of(resource))
                found[key] = TrialObject(resource, cluster.target.flux)
    return found


def _changed_fields(before: Snapshot, after: Snapshot) -> Iterator[tuple[Resource, KeyPath]]:
    """Each object and field that differs. Ignores API versions, and fields that a new version renames."""
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        if not (old and new):
            yield (old or after[key]).resource, ()
        elif old.resource.body != new.resource.body:
            meanings = (_normalized(applied.resource.body, (), old.flux) for applied in (old, new))
            yield from ((old.resource, path) for path in _differences(*meanings))


def _normalized(value: Any, path: KeyPath, flux: Version | None) -> Any:
    key = next((step for step in reversed(path) if isinstance(step, str)), "")
    if isinstance(value, str) and key in _PATCH_KEYS:
        return [_normalized(document.value, (*path, ""), flux) for document in Source("", value).documents] or value
    if isinstance(value, list):
        return [_normalized(item, (*path, index), flux) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    ignored = {"group", "version"} if key == "target" else set()
    if text_at(value, "apiVersion") and text_at(value, "kind"):
        api = versions.find(value["apiVersion"], value["kind"])
        # No rule sees a reference to a version that the cluster does not have yet.
        is_early = api and flux and path and "metadata" not in value and api.introduced > flux.minor
        ignored = set() if is_early else {"apiVersion"}
        value = value if is_early else edited(value, migration.migrate(value, versions.newest_minor()) or ())
    return {name: _normalized(child, (*path, name), flux) for name, child in value.items() if name not in ignored}


def _differences(old: Any, new: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    if old == new:
        return
    if type(old) is not type(new) or not isinstance(old, dict | list):
        yield path
        return
    for step in dict([*children(old), *children(new)]):
        yield from _differences(dig(old, step), dig(new, step), (*path, step))


@dataclass(frozen=True)
class TrialResult:
    report: Report
    objects: Snapshot


@dataclass(frozen=True)
class FixRejection:
    reason: str
    suspects: tuple[Finding, ...]


def reasons_to_reject(before: TrialResult, after: TrialResult, fixed: Sequence[Finding]) -> Iterator[FixRejection]:
    by_file: dict[str, list[Finding]] = {}
    by_identity: dict[FindingIdentity, list[Finding]] = {}
    for candidate in fixed:
        by_identity.setdefault(candidate.identity, []).append(candidate)
        for file in {replacement.file for replacement in candidate.replacements}:
            by_file.setdefault(file, []).append(candidate)

    then, now = (Counter(finding.identity for finding in result.report.findings) for result in (before, after))
    for key, group in by_identity.items():
        if now[key] > then[key] - len(group):
            yield FixRejection("checking again does not show the finding gone", tuple(group))
    remaining = Counter((candidate.identity, candidate.level) for candidate in before.report.findings)
    for finding in after.report.findings:
        remaining[finding.identity, finding.level] -= 1
        if finding.level is not Level.NOTE and remaining[finding.identity, finding.level] < 0:
            files = dict.fromkeys(location.file for location in (finding.location, *finding.related))
            suspects = tuple(dict.fromkeys(candidate for file in files for candidate in by_file.get(file, ())))
            if blamed := tuple(candidate for candidate in suspects or fixed if _outweighs(finding, candidate)):
                reason = f"it would give {finding.level}[{finding.rule}]: {finding.message}"
                yield FixRejection(reason, blamed)
    for failure in sorted(set(after.report.failures) - set(before.report.failures)):
        yield FixRejection(failure, ())
    if after.report.rendered < before.report.rendered:
        yield FixRejection("a release could no longer be checked", ())
    if any(candidate.resolved_fix and candidate.resolved_fix.reaches_further for candidate in fixed):
        return
    for resource, path in _changed_fields(before.objects, after.objects):
        own = tuple(candidate for candidate in fixed if _is_about(candidate, resource))
        if not any(path[: len(meant)] == meant for candidate in own for meant in _paths_of(candidate)):
            part = f"{dotted(path)} of " if path else "the presence of "
            yield FixRejection(f"it would also change {part}{title_of(resource)}", own)


def _outweighs(new: Finding, fixed: Finding) -> bool:
    """A fix may turn an error into a warning, unless the warning says that a patch no longer applies."""
    loses_patch = any(rule.id == new.rule and Trait.STALE_PATCH in rule.traits for rule in built_in_rules())
    return new.level is Level.ERROR or fixed.level is not Level.ERROR or loses_patch


def _is_about(finding: Finding, resource: Resource) -> bool:
    fix = finding.resolved_fix
    return bool(fix and (fix.kind, fix.name) == (resource.kind, resource.name))


def _paths_of(finding: Finding) -> Iterator[KeyPath]:
    """The fields that a fix means to change. A migration between Flux's versions means to change nothing."""
    fix = finding.resolved_fix
    assert fix
    is_flux = fix.api_version.partition("/")[0].endswith(".toolkit.fluxcd.io")
    if is_flux and any(step.edit.path == ("apiVersion",) for step in fix.steps):
        return
    for edit in (step.edit for step in fix.steps):
        # Adding or removing a list item shifts the items after it.
        yield edit.path[:-1] if edit.path and isinstance(edit.path[-1], int) else edit.path
        if isinstance(edit, Rename | Move):
            yield edit.to if isinstance(edit, Move) else (*edit.path[:-1], edit.name)
