"""Turns the suggested fixes of a report into text replacements in files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from chartlint.documents.fragment import Fragment
from chartlint.documents.source import Source
from chartlint.documents.text import YamlError, decode
from chartlint.fix.editor import UnfixableError, scalar
from chartlint.fix.mentions import API_VERSION, DocumentEdit, Mentions, MigratedObject, mention_edits, object_edits
from chartlint.fix.replacements import WrittenValue, replacement, replacements_for, shared_length, written_at
from chartlint.flux import versions
from chartlint.flux.versions import FluxApi
from chartlint.kube.serving import is_unserved
from chartlint.model.data import KeyPath, as_text, dig, text_at
from chartlint.model.finding import Finding, Report
from chartlint.model.fix import Edit, Move, Remove, Rename, Replacement, ResolvedEdit, ResolvedFix, Set
from chartlint.model.location import Location
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.template.syntax import HOLE, parse
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.discovery import find_scan_roots
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.manifests import STDIN
from chartlint.workspace.workspace import RunOptions, open_workspace

_LITERAL_LINE = re.compile(r"""[ -]*(?P<key>[\w.-]+): +(?P<value>(?P<quote>["']?)[\w./:@+-]+(?P=quote))\s*(#.*)?""")
_COMPUTED = re.compile(r"\{\{|\$\{")
_ENCRYPTED = re.compile(r"""\bmac["']?\s*[:=]\s*["']?ENC\[""")


def with_replacements(report: Report, inputs: RunOptions) -> Report:
    mirrors = [mirror.resolve() for mirror in inputs.settings.supplied]
    base, scan_roots = find_scan_roots(inputs.paths, mirrors, changed=inputs.settings.changed)
    planners = [_FixPlanner(Files(scan_root, base), mirrors) for scan_root in scan_roots]
    served = _ServedApis(report, inputs)

    def planned(finding: Finding) -> Finding:
        if not finding.resolved_fix:
            return finding
        path = Path(os.path.normpath(base / finding.resolved_fix.steps[0].location.file))
        holders = [planner for planner in planners if path.is_relative_to(planner.files.root)]
        try:
            if not holders or path == base / STDIN:
                raise UnfixableError("it lies outside the paths that are checked")
            if api_version := _moves_to(finding.resolved_fix):
                served.require(finding, finding.resolved_fix, api_version)
            planner = max(holders, key=lambda planner: len(planner.files.root.parts))
            return replace(finding, replacements=planner.replacements(finding))
        except UnfixableError as error:
            return replace(finding, resolved_fix=replace(finding.resolved_fix, blocker=str(error)))

    return replace(report, findings=tuple(map(planned, report.findings)))


@dataclass
class _FixPlanner:
    files: Files
    mirrors: list[Path]
    mentions: Mentions = field(init=False)

    def __post_init__(self) -> None:
        self.mentions = Mentions(self.files)

    def replacements(self, finding: Finding) -> tuple[Replacement, ...]:
        assert finding.resolved_fix
        found: list[Replacement] = []
        documents: dict[tuple[str, int], tuple[Fragment, list[Edit]]] = {}
        for change in self._changes(finding.resolved_fix, finding.releases):
            if isinstance(change, Replacement):
                found.append(change)
                continue
            fragment, edit = change
            _, edits = documents.setdefault(WrittenValue(fragment).position, (fragment, []))
            if edit not in edits:
                edits.append(edit)
        for fragment, edits in documents.values():
            found += replacements_for(fragment, edits)
        return tuple(sorted({replace(text_edit, file=self._writable(text_edit.file)) for text_edit in found}))

    def _changes(self, fix: ResolvedFix, releases: tuple[str, ...]) -> Iterator[DocumentEdit | Replacement]:
        first = fix.steps[0]
        if not (new := _moves_to(fix)):
            yield from map(self._traced, fix.steps)
            return
        own, file = self._written(first.location), self._name(first.location.file)
        is_rendered = file not in self.files.manifests
        body = WrittenValue(own.fragment, own.path[:-1]) if own else None
        if is_rendered and _chooses(self._source(first.location).text, new):
            raise UnfixableError("the template chooses between versions, so it is its condition that has to change")
        if body and not is_rendered and text_at(body.value, *API_VERSION) != fix.api_version:
            raise UnfixableError
        if body and not is_rendered and versions.find(new, fix.kind):
            # A field may be set in several of the object's documents, so each of them is migrated.
            yield from object_edits(body, new)
        else:
            yield from map(self._traced, fix.steps)
        name = as_text(dig(body.value, "metadata", "name")) if body else ""
        rendered_by = releases if is_rendered else None
        migrated = MigratedObject(file, fix.api_version, fix.kind, name or fix.name, fix.name, rendered_by)
        for mention in self.mentions.of(migrated):
            if mention.is_binding or not _ENCRYPTED.search(mention.at.fragment.source.text):
                yield from mention_edits(mention, migrated, new)

    def _traced(self, step: ResolvedEdit) -> DocumentEdit | Replacement:
        if not (anchor := self._written(step.location)):
            return self._in_template(step)

        def beside(path: KeyPath) -> KeyPath:
            """Maps a path in the object to a path in the file, relative to the anchor. A patch may differ above it."""
            shared = shared_length(path, step.anchor)
            tail, kept = step.anchor[shared:], len(anchor.path) - len(step.anchor) + shared
            if kept < 0 or list(map(_shape, anchor.path[kept:])) != list(map(_shape, tail)):
                raise UnfixableError
            return (*anchor.path[:kept], *path[shared:])

        edit = replace(step.edit, path=beside(step.edit.path))
        is_computed = isinstance(edit, Set) and _COMPUTED.search(as_text(dig(anchor.fragment.value, *edit.path)))
        # A field that a transformer sets is traced to the transformer, not to the field.
        is_elsewhere = step.anchor and _shape(anchor.path[-1]) != _shape(step.anchor[-1]) and "value" not in anchor.path
        if is_computed or is_elsewhere or not edit.path:
            raise UnfixableError
        return anchor.fragment, replace(edit, to=beside(edit.to)) if isinstance(edit, Move) else edit

    def _in_template(self, step: ResolvedEdit) -> Replacement:
        """A template is not YAML, but a line with a key and a literal value can still be edited."""
        source, edit = self._source(step.location), step.edit
        start = source.offset(step.location.line)
        line = _LITERAL_LINE.fullmatch(source.text[start:].partition("\n")[0])
        if line and edit.path == step.anchor and edit.path[-1:] == (line["key"],):
            if isinstance(edit, Set):
                value = scalar(edit.value, line["quote"])
                return replacement(source, start + line.start("value"), start + line.end("value"), value)
            if isinstance(edit, Rename):
                return replacement(source, start + line.start("key"), start + line.end("key"), scalar(edit.name))
            if isinstance(edit, Remove) and "-" not in line.string[: line.start("key")]:
                return replacement(source, start, min(start + line.end() + 1, len(source.text)), "")
        raise UnfixableError("the template does not hold the field as literal text")

    def _written(self, location: Location) -> WrittenValue | None:
        source = self._source(location)
        return written_at(source, source.offset(location.line) + location.column - 1)

    def _source(self, location: Location) -> Source:
        return self.files.source(self._name(location.file))

    def _name(self, shown: str) -> str:
        path = Path(os.path.normpath(self.files.base / shown))
        if not path.is_relative_to(self.files.root):
            raise UnfixableError(f"{shown} lies outside the repository")
        return self.files.name_of(path)

    def _writable(self, shown: str) -> str:
        """Resolves links. Rejects a SOPS file, because any edit breaks its MAC, even outside the encrypted values."""
        real = Path(os.path.realpath(self.files.base / shown))
        name = self.files.name_of(real)
        if not real.is_relative_to(self.files.root) or ".git" in name.split("/"):
            raise UnfixableError(f"{shown} is a link that leaves the repository")
        if any(map(real.is_relative_to, self.mirrors)):
            raise UnfixableError(f"{shown} lies in a chart mirror")
        try:
            text = decode(self.files.read(name))
        except YamlError as error:
            raise UnfixableError(f"{shown}: {error}") from None
        if _ENCRYPTED.search(text):
            raise UnfixableError(f"it takes an edit to {shown}, which is encrypted with SOPS")
        return self.files.shown(name)


def _moves_to(fix: ResolvedFix) -> str:
    """The object's new apiVersion, if the fix sets one."""
    edit = fix.steps[0].edit
    return as_text(edit.value) if isinstance(edit, Set) and edit.path == API_VERSION else ""


def _chooses(template: str, api_version: str) -> bool:
    """Whether the template chooses between this apiVersion and another: only actions separate the two lines."""
    line, action = r"apiVersion: *[\"']?{}\b.*\s*", rf"{HOLE}[{HOLE}\s]*"
    own, other = line.format(re.escape(api_version)), line.format(r"\S+")
    return bool(re.search(f"{own}{action}{other}|{other}{action}{own}", parse(template).masked))


def _shape(step: str | int) -> str | None:
    """Ignores list indexes: lists are merged, so an index in the file may differ from that in the object."""
    return step if isinstance(step, str) else None


@dataclass
class _ServedApis:
    """An object is moved to another API version only if its clusters are known to serve that version."""

    report: Report
    inputs: RunOptions

    def require(self, finding: Finding, fix: ResolvedFix, api_version: str) -> None:
        """Raises `UnfixableError` with the reason."""
        targets = self._targets_of(finding)
        if api := versions.find(api_version, fix.kind):
            self._require_of_flux(finding, fix, api, [target.flux for target in targets if target.flux])
            return
        for target in targets:
            if target.assumed:
                raise UnfixableError("the version of Kubernetes is only assumed; set --kube-version")
            if is_unserved(api_version, fix.kind, target.minor):
                raise UnfixableError(f"{target} does not serve {api_version}")

    def _targets_of(self, finding: Finding) -> list[Target]:
        """The targets that have the finding, and any other that the config or a flag sets for its file."""
        holds_on = [target for target, _ in finding.targets] or [self.report.target]
        named = self.inputs.settings.config.targets([finding.location.file])
        others = (target for target in named if target in self.report.targets and (target.flux or not target.assumed))
        return [*holds_on, *others]

    def _require_of_flux(self, finding: Finding, fix: ResolvedFix, api: FluxApi, named: list[Version]) -> None:
        for flux in named:
            if not api.is_served(flux.minor):
                raise UnfixableError(f"Flux 2.{flux.minor} does not serve {api.api_version}")
        installed = {flux for _, flux in self.report.flux_of_clusters}
        if named or len(installed) > 1:
            installed = {cluster.target.flux for cluster in self._clusters if _deploys(cluster, finding, fix)}
        if not named and (not installed or None in installed):
            raise UnfixableError("the version of Flux is unknown; set --flux-version")
        for flux in sorted(filter(None, installed)):
            if flux.major != 2 or not api.is_served(flux.minor):
                own = f"Flux {flux.major}.{flux.minor}"
                raise UnfixableError(f"the repository installs {own}, which does not serve {api.api_version}")

    @cached_property
    def _clusters(self) -> list[FileCluster]:
        """The clusters, built again with the Flux version that their own files install, ignoring any flag."""
        settings = replace(self.inputs.settings, target=replace(self.report.target, flux=None))
        return open_workspace(self.inputs.paths, self.inputs.stdin, settings).clusters


def _deploys(cluster: FileCluster, finding: Finding, fix: ResolvedFix) -> bool:
    """A cluster whose Flux is too old to give the finding may still get the file."""
    if not finding.clusters or cluster.name in finding.clusters:
        return True
    namesakes = cluster.list(fix.kind, fix.name)
    return any(finding.location.file.endswith(resource.origin.file) for resource in namesakes)
