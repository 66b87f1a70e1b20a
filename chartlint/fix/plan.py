"""Turns the suggested fixes of a report into text replacements in files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from chartlint.documents.fragment import Fragment
from chartlint.documents.source import Source
from chartlint.documents.text import YamlError, decode
from chartlint.fix.editor import UnfixableError
from chartlint.fix.layout import scalar
from chartlint.fix.mentions import Mentions, Moving
from chartlint.fix.moves import API_VERSION, Change, following, moved
from chartlint.fix.replacements import WrittenValue, replacement, replacements_for, shared_length, written_at
from chartlint.fix.targets import Targets
from chartlint.flux import versions
from chartlint.model.data import KeyPath, as_text, dig, text_at
from chartlint.model.finding import Finding, Report
from chartlint.model.fix import Edit, Move, Remove, Rename, Replacement, ResolvedEdit, ResolvedFix, Set
from chartlint.model.location import Location
from chartlint.workspace.discovery import survey
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.manifests import STDIN
from chartlint.workspace.options import RunOptions

_LITERAL_LINE = re.compile(r"""[ -]*(?P<key>[\w.-]+): +(?P<value>(?P<quote>["']?)[\w./:@+-]+(?P=quote))\s*(#.*)?""")
_COMPUTED = re.compile(r"\{\{|\$\{")
_ENCRYPTED = re.compile(r"""\bmac["']?\s*[:=]\s*["']?ENC\[""")


def with_replacements(report: Report, inputs: RunOptions) -> Report:
    if not any(finding.resolved_fix for finding in report.findings):
        return report
    mirrors = [mirror.resolve() for mirror in inputs.settings.mirrors]
    base, scan_roots = survey(inputs.paths, mirrors, changed=inputs.settings.changed)
    planners = [_FixPlanner(Files(scan_root, base), mirrors) for scan_root in scan_roots]

    targets = Targets(report, inputs)

    def planned(finding: Finding) -> Finding:
        if not finding.resolved_fix:
            return finding
        path = Path(os.path.normpath(base / finding.resolved_fix.steps[0].location.file))
        holders = [fix_planner for fix_planner in planners if path.is_relative_to(fix_planner.files.root)]
        try:
            if not holders or path == base / STDIN:
                raise UnfixableError("it lies outside the paths that are checked")
            if api_version := _moves_to(finding.resolved_fix):
                targets.require_served(finding, finding.resolved_fix, api_version)
            planner = max(holders, key=lambda fix_planner: len(fix_planner.files.root.parts))
            return replace(finding, replacements=planner.replacements(finding))
        except UnfixableError as error:
            return replace(finding, resolved_fix=replace(finding.resolved_fix, obstacle=str(error)))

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
            elif change[1] not in (edits := documents.setdefault(WrittenValue(change[0]).position, (change[0], []))[1]):
                edits.append(change[1])
        found += (
            text_edit for fragment, edits in documents.values() for text_edit in replacements_for(fragment, edits)
        )
        return tuple(sorted({replace(text_edit, file=self._writable(text_edit.file)) for text_edit in found}))

    def _changes(self, resolved_fix: ResolvedFix, releases: tuple[str, ...]) -> Iterator[Change | Replacement]:
        first = resolved_fix.steps[0]
        if not (new := _moves_to(resolved_fix)):
            yield from map(self._traced, resolved_fix.steps)
            return
        own, file = self._written(first.location), self._name(first.location.file)
        is_rendered = file not in self.files.manifests
        body = WrittenValue(own.fragment, own.path[:-1]) if own else None
        if is_rendered and _chooses(self._source(first.location).text, new):
            raise UnfixableError("the template chooses between versions, so it is its condition that has to change")
        if body and not is_rendered and text_at(body.value, *API_VERSION) != resolved_fix.api_version:
            raise UnfixableError
        if body and not is_rendered and versions.find(new, resolved_fix.kind):
            # A field may be set in several of the object's documents, so each of them is migrated.
            yield from moved(body, new)
        else:
            yield from map(self._traced, resolved_fix.steps)
        name = as_text(dig(body.value, "metadata", "name")) if body else ""
        moving = Moving(
            file,
            resolved_fix.api_version,
            resolved_fix.kind,
            name or resolved_fix.name,
            resolved_fix.name,
            releases if is_rendered else None,
        )
        for mention in self.mentions.of(moving):
            if mention.is_binding or not _ENCRYPTED.search(mention.at.fragment.source.text):
                yield from following(mention, moving, new)

    def _traced(self, step: ResolvedEdit) -> Change | Replacement:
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


def _moves_to(resolved_fix: ResolvedFix) -> str:
    """The object's new apiVersion, if the fix sets one."""
    edit = resolved_fix.steps[0].edit
    return as_text(edit.value) if isinstance(edit, Set) and edit.path == API_VERSION else ""


def _chooses(template: str, api_version: str) -> bool:
    """Whether the template chooses between this apiVersion and another: only actions separate the two lines."""
    line, action = r"apiVersion: *[\"']?{}\b.*\s*", r"(?:\{\{.*\}\}\s*)+"
    own, other = line.format(re.escape(api_version)), line.format(r"\S+")
    return bool(re.search(f"{own}{action}{other}|{other}{action}{own}", template))


def _shape(step: str | int) -> str | None:
    """Ignores list indexes: lists are merged, so an index in the file may differ from that in the object."""
    return step if isinstance(step, str) else None
