"""Finds the fixes that work by trying them in a private copy of the work tree. The work tree is only read."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from chartlint.fix.changes import Changed, replaced
from chartlint.fix.plan import with_replacements
from chartlint.fix.trial import FixRejection, Snapshot, TrialResult, reasons_to_reject, snapshot
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Finding, Report
from chartlint.model.fix import Replacement
from chartlint.system.paths import inside
from chartlint.system.process import private_directory
from chartlint.workspace.discovery import ScanRoot, find_scan_roots
from chartlint.workspace.repository import files_below, walk
from chartlint.workspace.workspace import RunOptions, Workspace

_MAX_ROUNDS = 10
_LOCAL_DEPENDENCY = re.compile(rb"""file://([^\s"',}]+)""")

Check = Callable[[Iterable[Workspace]], Report]


@dataclass(frozen=True)
class _WorkTreeCopy:
    """Each file has its absolute path below `top`, so that reports name it as they do in the work tree."""

    top: Path
    base: Path
    scan_roots: Sequence[ScanRoot]
    original: RunOptions

    def counterpart(self, path: Path) -> Path:
        return self.top.joinpath(*Path(os.path.normpath(path)).parts[1:])

    def file(self, name: str) -> Path:
        return self.counterpart(self.base / name)

    def inputs(self, also: Sequence[str] = ()) -> RunOptions:
        """The run's options for the copy. Everything that the files in `also` affect is checked too."""
        settings = self.original.settings
        settings = replace(
            settings,
            values=tuple(map(self._in_copy, settings.values)),
            mirrors=tuple(map(self._in_copy, settings.mirrors)),
        )
        paths = [self._in_copy(path) for path in self.original.paths]
        if not all(scan_root.boundary in scan_root.selected for scan_root in self.scan_roots):
            paths += map(self.file, also)
        return replace(self.original, paths=tuple(paths), settings=settings)

    def _in_copy(self, path: Path) -> Path:
        real = Path(os.path.realpath(path))
        return self.counterpart(real) if self.counterpart(real).exists() else real

    def fill(self) -> None:
        for scan_root in self.scan_roots:
            self.counterpart(scan_root.boundary).mkdir(parents=True, exist_ok=True)
            for path in dict.fromkeys(_files_of(scan_root, self.original)):
                self._copy(path, scan_root)
            if git := _git_directory(scan_root.boundary):
                # Git only reads there: which files are tracked, the remotes, and the `--base`.
                (self.counterpart(scan_root.boundary) / ".git").write_bytes(b"gitdir: %b\n" % os.fsencode(git))

    def _copy(self, path: Path, scan_root: ScanRoot) -> None:
        # A path through a link to a directory would lead out of the copy.
        path = Path(os.path.realpath(path.parent)) / path.name
        counterpart = self.counterpart(path)
        if not path.is_relative_to(scan_root.boundary) or os.path.lexists(counterpart):
            return
        counterpart.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(PermissionError, FileNotFoundError):
            if path.is_symlink():
                real = inside(path, scan_root.boundary)
                counterpart.symlink_to(self.counterpart(real) if real else os.path.realpath(path))
                if real and real.is_file():
                    self._copy(real, scan_root)
            elif path.is_file():
                shutil.copyfile(path, counterpart)


@dataclass
class FixResult:
    changes: dict[str, Changed] = field(default_factory=dict)
    fixed: list[Finding] = field(default_factory=list)
    rejected: list[tuple[Finding, str]] = field(default_factory=list)  # each with the reason


def find_fixes(inputs: RunOptions, report: Report, check: Check) -> FixResult:
    """Works in rounds, because one fix may enable another, or edit the same lines."""
    fixed = FixResult(rejected=_unfixable(report))
    if not any(finding.replacements for finding in report.findings):
        return fixed
    with _copied(inputs) as copy:
        trials = _Trials(copy, check)
        for _ in range(_MAX_ROUNDS):
            report = with_replacements(trials.outcome().report, copy.inputs())
            fixable = [finding for finding in report.findings if finding.replacements]
            kept, rejected = _round(trials, fixable)
            fixed.rejected = sorted([*_unfixable(report), *rejected], key=lambda rejection: rejection[0].location)
            if not kept:
                break
            fixed.fixed += kept
        fixed.changes = {file: change for file, change in trials.changes.items() if change.before != change.after}
    return fixed


def _unfixable(report: Report) -> list[tuple[Finding, str]]:
    return [
        (finding, finding.resolved_fix.blocker)
        for finding in report.findings
        if finding.resolved_fix and finding.resolved_fix.blocker
    ]


def _round(trials: "_Trials", fixable: list[Finding]) -> tuple[list[Finding], list[tuple[Finding, str]]]:
    """Fixes that change other objects on purpose are tried separately. They would hide other fixes' side effects."""
    rejected: list[tuple[Finding, str]] = []
    while fixable:
        local = [finding for finding in fixable if finding.resolved_fix and not finding.resolved_fix.reaches_further]
        candidates = _compatible(local or fixable)
        files = {replacement.file for finding in candidates for replacement in finding.replacements}
        fix_filter = _FixFilter(trials, sorted(files))
        kept = fix_filter.apply([], candidates)
        rejected += fix_filter.rejected
        if kept:
            trials.keep(kept)
            return kept, rejected
        tried = set(map(id, candidates))
        fixable = [finding for finding in fixable if id(finding) not in tried]
    return [], rejected


def _compatible(findings: Sequence[Finding]) -> list[Finding]:
    """The findings whose replacements do not overlap, or are identical."""
    taken: dict[str, set[Replacement]] = {}
    chosen = []
    for finding in findings:
        if not any(
            one != other and one.start <= other.end and other.start <= one.end
            for one in finding.replacements
            for other in taken.get(one.file, ())
        ):
            chosen.append(finding)
            for replacement in finding.replacements:
                taken.setdefault(replacement.file, set()).add(replacement)
    return chosen


@dataclass
class _Trials:
    """Tries fixes in the copy. Between trials the copy contains the fixes accepted so far."""

    copy: _WorkTreeCopy
    check: Check
    changes: dict[str, Changed] = field(default_factory=dict)
    _outcomes: dict[object, TrialResult] = field(default_factory=dict)

    def outcome(self, fixes: Sequence[Finding] = (), also: Sequence[str] = ()) -> TrialResult:
        contents, inputs = self._contents(fixes), self.copy.inputs(also)
        key = (inputs.paths, frozenset((file, content.after) for file, content in (self.changes | contents).items()))
        if key not in self._outcomes:
            for file, changed in contents.items():
                self.copy.file(file).write_bytes(changed.after)
            try:
                outcome = self._checked(inputs)
            finally:
                for file, content in contents.items():
                    self.copy.file(file).write_bytes(content.before)
            # Cache only the last trial: the next round starts from it.
            self._outcomes = {key: outcome}
        return self._outcomes[key]

    def keep(self, fixes: Sequence[Finding]) -> None:
        for file, changed in self._contents(fixes).items():
            self.copy.file(file).write_bytes(changed.after)
            self.changes[file] = Changed(self.changes.get(file, changed).before, changed.after)

    def _contents(self, fixes: Sequence[Finding]) -> dict[str, Changed]:
        by_file: dict[str, list[Replacement]] = {}
        for replacement in (edit for finding in fixes for edit in finding.replacements):
            by_file.setdefault(replacement.file, []).append(replacement)
        contents = {file: self.copy.file(file).read_bytes() for file in by_file}
        return {file: Changed(data, replaced(data, by_file[file])) for file, data in contents.items()}

    def _checked(self, inputs: RunOptions) -> TrialResult:
        objects: Snapshot = {}

        def workspaces() -> Iterator[Workspace]:
            for workspace in inputs.workspaces():
                objects.update(snapshot(workspace))
                yield workspace

        return TrialResult(self.check(workspaces()), objects)


class _FixFilter:
    """Separates the harmful fixes from the safe ones, with as few trials as possible."""

    def __init__(self, trials: _Trials, files: Sequence[str]) -> None:
        self._trials, self._files = trials, files
        self._before = trials.outcome((), files)
        self.rejected: list[tuple[Finding, str]] = []

    def apply(self, kept: list[Finding], candidates: list[Finding]) -> list[Finding]:
        if not candidates or not (found := self._try([*kept, *candidates])):
            return [*kept, *candidates]
        undecided = set(map(id, candidates))
        suspects = [[id(one) for one in rejection.suspects if id(one) in undecided] for rejection in found]
        reasons: dict[int, str] = {}
        for rejection, ids in zip(found, suspects, strict=True):
            if len(ids) == 1:
                reasons.setdefault(ids[0], rejection.reason)
        if len(candidates) == 1:
            reasons = {id(candidates[0]): found[0].reason}
        if reasons:
            self.rejected += [(fix, reasons[id(fix)]) for fix in candidates if id(fix) in reasons]
            return self.apply(kept, [candidate for candidate in candidates if id(candidate) not in reasons])
        suspected = {fix_id for ids in suspects for fix_id in ids}
        if not 0 < len(suspected) < len(candidates):
            suspected = set(map(id, candidates[len(candidates) // 2 :]))
        kept = self.apply(kept, [candidate for candidate in candidates if id(candidate) not in suspected])
        return self.apply(kept, [candidate for candidate in candidates if id(candidate) in suspected])

    def _try(self, fixes: list[Finding]) -> list[FixRejection]:
        try:
            after = self._trials.outcome(fixes, self._files)
        except ChartlintError as error:
            return [FixRejection(str(error), ())]
        return list(reasons_to_reject(self._before, after, fixes))


@contextlib.contextmanager
def _copied(inputs: RunOptions) -> Iterator[_WorkTreeCopy]:
    """Creates the copy, and changes the working directory to it while the context is open."""
    base, scan_roots = find_scan_roots(inputs.paths, inputs.settings.supplied, changed=inputs.settings.changed)
    settings = replace(
        inputs.settings,
        values=tuple(path.absolute() for path in inputs.settings.values),
        mirrors=tuple(path.absolute() for path in inputs.settings.mirrors),
    )
    inputs = replace(inputs, paths=tuple(path.absolute() for path in inputs.paths), settings=settings)
    with private_directory() as top:
        copy = _WorkTreeCopy(top.resolve(), base, scan_roots, inputs)
        copy.fill()
        here = copy.counterpart(Path.cwd().resolve())
        here.mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(here):
            yield copy


def _files_of(scan_root: ScanRoot, inputs: RunOptions) -> Iterator[Path]:
    """The files to copy. A chart is copied completely, including files that Git ignores."""
    if (scan_root.boundary / ".git").exists():
        yield from files_below(scan_root.boundary)
    yield from scan_root.files
    for path in scan_root.selected:
        yield from walk(path) if path.is_dir() else [path]
    named = [Path(os.path.realpath(path)) for path in (*inputs.settings.values, *inputs.settings.mirrors)]
    pending, seen = [*scan_root.charts, *named], set()
    while pending:
        if (path := pending.pop()) in seen or not path.is_relative_to(scan_root.boundary):
            continue
        seen.add(path)
        files = walk(path, None) if path.is_dir() else [path]
        for file in files:
            yield file
            if file.is_symlink():
                pending.append(Path(os.path.realpath(file)))
            elif file.name in ("Chart.yaml", "requirements.yaml") and file.is_file() and os.access(file, os.R_OK):
                directories = (file.parent / os.fsdecode(name) for name in _LOCAL_DEPENDENCY.findall(file.read_bytes()))
                pending += (Path(os.path.realpath(directory)) for directory in directories if directory.is_dir())


def _git_directory(root: Path) -> Path | None:
    git = root / ".git"
    if git.is_file():
        return root / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
    return git if git.exists() else None
