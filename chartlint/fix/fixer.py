"""Finds the fixes that hold up, by trying them in a copy. The work tree is only read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from chartlint.fix.changes import Changed, replaced
from chartlint.fix.drift import Applied, snapshot
from chartlint.fix.plan import with_replacements
from chartlint.fix.stage import Stage, staged
from chartlint.fix.trial import Objection, TrialResult, objections
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Finding, Report
from chartlint.model.fix import Replacement
from chartlint.workspace.options import RunOptions
from chartlint.workspace.workspace import Workspace

_MOST_ROUNDS = 10

Check = Callable[[Iterable[Workspace]], Report]


@dataclass
class FixResult:
    changes: dict[str, Changed] = field(default_factory=dict)
    fixed: list[Finding] = field(default_factory=list)
    rejected: list[tuple[Finding, str]] = field(default_factory=list)  # each with the reason


def find_fixes(inputs: RunOptions, report: Report, check: Check) -> FixResult:
    """In rounds: one fix may make way for another, or want the same lines."""
    fixed = FixResult(rejected=_hindered(report))
    if not any(finding.replacements for finding in report.findings):
        return fixed
    with staged(inputs) as stage:
        bench = _Bench(stage, check)
        for _ in range(_MOST_ROUNDS):
            report = with_replacements(bench.outcome().report, stage.inputs())
            fixable = [finding for finding in report.findings if finding.replacements]
            kept, rejected = _round(bench, fixable)
            fixed.rejected = sorted([*_hindered(report), *rejected], key=lambda each: each[0].location)
            if not kept:
                break
            fixed.fixed += kept
        fixed.changes = {file: changed for file, changed in bench.changes.items() if changed.before != changed.after}
    return fixed


def _hindered(report: Report) -> list[tuple[Finding, str]]:
    return [
        (finding, finding.resolved_fix.obstacle)
        for finding in report.findings
        if finding.resolved_fix and finding.resolved_fix.obstacle
    ]


def _round(bench: "_Bench", fixable: list[Finding]) -> tuple[list[Finding], list[tuple[Finding, str]]]:
    """Fixes that are meant to change other objects go apart from the rest, whose side effects they would hide."""
    rejected: list[tuple[Finding, str]] = []
    while fixable:
        is_far = all(finding.resolved_fix and finding.resolved_fix.reaches_further for finding in fixable)
        candidates = _compatible(
            [finding for finding in fixable if finding.resolved_fix and finding.resolved_fix.reaches_further == is_far]
        )
        finding_filter = _FixFilter(
            bench, sorted({replacement.file for finding in candidates for replacement in finding.replacements})
        )
        kept = finding_filter.apply([], candidates)
        rejected += finding_filter.rejected
        if kept:
            bench.keep(kept)
            return kept, rejected
        tried = set(map(id, candidates))
        fixable = [finding for finding in fixable if id(finding) not in tried]
    return [], rejected


def _compatible(findings: Sequence[Finding]) -> list[Finding]:
    """Those that leave each other's text alone, or make the very same change to it."""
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
class _Bench:
    """The copy. Between trials it holds the fixes that are kept so far."""

    stage: Stage
    check: Check
    changes: dict[str, Changed] = field(default_factory=dict)
    _outcomes: dict[object, TrialResult] = field(default_factory=dict)

    def outcome(self, fixes: Sequence[Finding] = (), also: Sequence[str] = ()) -> TrialResult:
        contents, inputs = self._contents(fixes), self.stage.inputs(also)
        key = (inputs.paths, frozenset((file, each.after) for file, each in (self.changes | contents).items()))
        if key not in self._outcomes:
            for file, changed in contents.items():
                self.stage.file(file).write_bytes(changed.after)
            try:
                outcome = self._checked(inputs)
            finally:
                for file, each in contents.items():
                    self.stage.file(file).write_bytes(each.before)
            # Only the last trial can be asked for again, as the start of the next round.
            self._outcomes = {key: outcome}
        return self._outcomes[key]

    def keep(self, fixes: Sequence[Finding]) -> None:
        for file, changed in self._contents(fixes).items():
            self.stage.file(file).write_bytes(changed.after)
            self.changes[file] = Changed(self.changes.get(file, changed).before, changed.after)

    def _contents(self, fixes: Sequence[Finding]) -> dict[str, Changed]:
        by_file: dict[str, list[Replacement]] = {}
        for replacement in (each for finding in fixes for each in finding.replacements):
            by_file.setdefault(replacement.file, []).append(replacement)
        contents = {file: self.stage.file(file).read_bytes() for file in by_file}
        return {file: Changed(data, replaced(data, by_file[file])) for file, data in contents.items()}

    def _checked(self, inputs: RunOptions) -> TrialResult:
        objects: dict[tuple[object, ...], Applied] = {}

        def workspaces() -> Iterator[Workspace]:
            for workspace in inputs.workspaces():
                objects.update(snapshot(workspace))
                yield workspace

        return TrialResult(self.check(workspaces()), objects)


class _FixFilter:
    """Sorts the fixes that do harm out from the rest, with as few trials as the evidence allows."""

    def __init__(self, bench: _Bench, files: Sequence[str]) -> None:
        self._bench, self._files = bench, files
        self._before = bench.outcome((), files)
        self.rejected: list[tuple[Finding, str]] = []

    def apply(self, kept: list[Finding], candidates: list[Finding]) -> list[Finding]:
        if not candidates or not (found := self._objections([*kept, *candidates])):
            return [*kept, *candidates]
        open_ones = set(map(id, candidates))
        suspects = [[id(one) for one in objection.suspects if id(one) in open_ones] for objection in found]
        reasons = {
            some[0]: objection.reason
            for objection, some in zip(found[::-1], suspects[::-1], strict=True)
            if len(some) == 1
        }
        if len(candidates) == 1:
            reasons = {id(candidates[0]): found[0].reason}
        if reasons:
            self.rejected += [
                (candidate, reasons[id(candidate)]) for candidate in candidates if id(candidate) in reasons
            ]
            return self.apply(kept, [candidate for candidate in candidates if id(candidate) not in reasons])
        suspected = {each for some in suspects for each in some}
        if not 0 < len(suspected) < len(candidates):
            suspected = set(map(id, candidates[len(candidates) // 2 :]))
        kept = self.apply(kept, [candidate for candidate in candidates if id(candidate) not in suspected])
        return self.apply(kept, [candidate for candidate in candidates if id(candidate) in suspected])

    def _objections(self, fixes: list[Finding]) -> list[Objection]:
        try:
            after = self._bench.outcome(fixes, self._files)
        except ChartlintError as error:
            return [Objection(str(error), ())]
        return list(objections(self._before, after, fixes))
