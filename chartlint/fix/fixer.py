"""Finds the fixes that work by trying them in a copy. The work tree is only read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from chartlint.fix.changes import Changed, replaced
from chartlint.fix.plan import with_replacements
from chartlint.fix.stage import Stage, staged
from chartlint.fix.trial import FixRejection, Snapshot, TrialResult, reasons_to_reject, snapshot
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Finding, Report
from chartlint.model.fix import Replacement
from chartlint.workspace.options import RunOptions
from chartlint.workspace.workspace import Workspace

_MAX_ROUNDS = 10

Check = Callable[[Iterable[Workspace]], Report]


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
    with staged(inputs) as stage:
        trial_copy = _TrialCopy(stage, check)
        for _ in range(_MAX_ROUNDS):
            report = with_replacements(trial_copy.outcome().report, stage.inputs())
            fixable = [finding for finding in report.findings if finding.replacements]
            kept, rejected = _round(trial_copy, fixable)
            fixed.rejected = sorted([*_unfixable(report), *rejected], key=lambda rejection: rejection[0].location)
            if not kept:
                break
            fixed.fixed += kept
        fixed.changes = {file: change for file, change in trial_copy.changes.items() if change.before != change.after}
    return fixed


def _unfixable(report: Report) -> list[tuple[Finding, str]]:
    return [
        (finding, finding.resolved_fix.obstacle)
        for finding in report.findings
        if finding.resolved_fix and finding.resolved_fix.obstacle
    ]


def _round(trial_copy: "_TrialCopy", fixable: list[Finding]) -> tuple[list[Finding], list[tuple[Finding, str]]]:
    """Fixes that change other objects on purpose are tried separately. They would hide other fixes' side effects."""
    rejected: list[tuple[Finding, str]] = []
    while fixable:
        local = [finding for finding in fixable if finding.resolved_fix and not finding.resolved_fix.reaches_further]
        candidates = _compatible(local or fixable)
        files = {replacement.file for finding in candidates for replacement in finding.replacements}
        fix_filter = _FixFilter(trial_copy, sorted(files))
        kept = fix_filter.apply([], candidates)
        rejected += fix_filter.rejected
        if kept:
            trial_copy.keep(kept)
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
class _TrialCopy:
    """The copy in which fixes are tried. Between trials it contains the fixes accepted so far."""

    stage: Stage
    check: Check
    changes: dict[str, Changed] = field(default_factory=dict)
    _outcomes: dict[object, TrialResult] = field(default_factory=dict)

    def outcome(self, fixes: Sequence[Finding] = (), also: Sequence[str] = ()) -> TrialResult:
        contents, inputs = self._contents(fixes), self.stage.inputs(also)
        key = (inputs.paths, frozenset((file, content.after) for file, content in (self.changes | contents).items()))
        if key not in self._outcomes:
            for file, changed in contents.items():
                self.stage.file(file).write_bytes(changed.after)
            try:
                outcome = self._checked(inputs)
            finally:
                for file, content in contents.items():
                    self.stage.file(file).write_bytes(content.before)
            # Cache only the last trial: the next round starts from it.
            self._outcomes = {key: outcome}
        return self._outcomes[key]

    def keep(self, fixes: Sequence[Finding]) -> None:
        for file, changed in self._contents(fixes).items():
            self.stage.file(file).write_bytes(changed.after)
            self.changes[file] = Changed(self.changes.get(file, changed).before, changed.after)

    def _contents(self, fixes: Sequence[Finding]) -> dict[str, Changed]:
        by_file: dict[str, list[Replacement]] = {}
        for replacement in (edit for finding in fixes for edit in finding.replacements):
            by_file.setdefault(replacement.file, []).append(replacement)
        contents = {file: self.stage.file(file).read_bytes() for file in by_file}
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

    def __init__(self, trial_copy: _TrialCopy, files: Sequence[str]) -> None:
        self._trial_copy, self._files = trial_copy, files
        self._before = trial_copy.outcome((), files)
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
            after = self._trial_copy.outcome(fixes, self._files)
        except ChartlintError as error:
            return [FixRejection(str(error), ())]
        return list(reasons_to_reject(self._before, after, fixes))
