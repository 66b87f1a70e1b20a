"""Runs the rules on one unit, and traces what they find to lines."""

import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, repeat
from pathlib import Path

from chartlint.engine import annotations
from chartlint.engine.causes import cause_of
from chartlint.engine.fixes import anchors_of, offer_of
from chartlint.engine.levels import tempered
from chartlint.engine.redaction import Redactor
from chartlint.engine.remote_help import help_for
from chartlint.model.cluster import Cluster
from chartlint.model.data import dotted
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Excuse, Finding
from chartlint.model.location import Trace
from chartlint.model.pointer import ChartField, Field, Pointer, Value
from chartlint.model.release import Evidence, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import ObjectRule, Problem, Rule, Verdicts
from chartlint.model.secrets import redact
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.model.unknown import legible
from chartlint.workspace.input import Built, Host, Sort, Unit


@dataclass
class Judgement:
    subject: str
    variant: str
    cluster: str
    sort: Sort = Sort.RELEASE
    rendered: bool = False
    findings: list[tuple[Finding, str]] = field(default_factory=list)  # each with its gist
    unchecked: list[Unchecked] = field(default_factory=list)
    wants_values: list[Unchecked] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    suppressed: list[tuple[Finding, str]] = field(default_factory=list)  # not among `findings`
    annotations: list[Excuse] = field(default_factory=list)  # in use or not
    ran: frozenset[str] = frozenset()  # the rules that had all that they need


def judge(rules: Sequence[Rule], task: tuple[Host, Unit, str]) -> Judgement:
    """A crash costs one rule, or at worst this unit, and is reported as chartlint's own failure."""
    cluster, unit, doubt = task
    judgement = Judgement(unit.subject, unit.variant, cluster.name)
    try:
        built = cluster.build(unit)
        if built.crash:
            raise built.crash
        _run_rules(rules, cluster, built, doubt, judgement)
    except CheckFailedError as error:
        judgement.unchecked.append(error.unchecked(unit.subject))
        judgement.ran = frozenset()
    except ChartlintError:
        raise
    except Exception as error:
        judgement.failures.append(f"chartlint crashed on {unit.subject}: {_describe(error)}")
        judgement.unchecked.append(Unchecked(unit.subject, "chartlint crashed on it", kind=UncheckedKind.PROGRAM))
        judgement.ran = frozenset()
    judgement.unchecked = [
        replace(each, subject=legible(each.subject), reason=legible(redact(each.reason)), remedy=legible(each.remedy))
        for each in judgement.unchecked
    ]
    return judgement


def _run_rules(rules: Sequence[Rule], cluster: Host, built: Built, doubt: str, into: Judgement) -> None:
    into.sort, into.rendered = built.sort, built.release.rendered
    without_secrets = Redactor(built).unchecked
    into.unchecked += map(without_secrets, built.unchecked)
    into.wants_values += map(without_secrets, built.wants_values)
    found = list(_problems(rules, cluster, built, into))
    try:
        found, unchecked = built.confirm(built.release, found, partial(_verdicts, cluster=cluster))
    except CheckFailedError as error:
        unchecked = [error.unchecked(into.subject)]
    into.unchecked += map(without_secrets, unchecked)

    found = [(rule, sure) for rule, problem in found if (sure := tempered(problem, built, doubt))]
    redactor = Redactor.of_problems(built, (problem for _, problem in found))
    problems = [(rule, redactor.problem(problem)) for rule, problem in found]
    excuses = _excuses([problem for _, problem in problems], built, cluster)
    into.annotations += (excuse for each in excuses.values() for excuse in each)
    for (rule, problem), (finding, gist) in zip(problems, _traced(problems, redactor, cluster), strict=True):
        near = (each for holder in annotations.holders(problem, built.release) for each in excuses.get(holder, ()))
        excuse = annotations.first_for(rule.id, near)
        (into.suppressed if excuse else into.findings).append((replace(finding, excuse=excuse), gist))


def _problems(rules: Sequence[Rule], cluster: Cluster, built: Built, into: Judgement) -> Iterator[tuple[Rule, Problem]]:
    release = built.release
    at_hand = release.evidence | {Evidence.LIVE}
    # Plain files have no chart to miss.
    if built.sort is Sort.RENDERED and (lacking := [rule for rule in rules if not rule.needs <= at_hand]):
        reason = f"these rules need the chart: {', '.join(rule.id for rule in lacking)}"
        into.unchecked.append(Unchecked(release.label, reason, "check the chart itself"))
    is_whole = release.rendered or not (built.sort is Sort.RELEASE or release.faults or built.unchecked)
    ran = set()
    for rule in rules:
        if not rule.needs <= release.evidence:
            continue
        gaps = len(into.unchecked)
        try:
            for verdict in _verdicts(rule, release, cluster):
                if isinstance(verdict, Unchecked):
                    into.unchecked.append(verdict)
                else:
                    yield rule, verdict
        except CheckFailedError as error:
            into.unchecked.append(error.unchecked(release.label))
        except Exception as error:
            into.failures.append(f"the rule {rule.id} crashed on {release.label}: {_describe(error)}")
            into.unchecked.append(
                Unchecked(release.label, f"the rule {rule.id} crashed on it", kind=UncheckedKind.PROGRAM)
            )
        if is_whole and len(into.unchecked) == gaps and (Evidence.PREVIOUS not in rule.needs or release.previous()):
            ran.add(rule.id)
    into.ran = frozenset(ran)


def _excuses(problems: list[Problem], built: Built, cluster: Host) -> dict[Resource, list[Excuse]]:
    """What the annotations say. Of a chart that nobody edits here they have no place, and so get no notes."""
    fields = annotations.annotations_in(built.release, problems)
    return {
        each.resource: annotations.excuses_of(
            redact(each.resource.annotations[annotations.ANNOTATION], built.secrets),
            None if trace.is_remote or trace.place.revision else trace.place,
        )
        for each, trace in zip(fields, _locate([*fields], built, cluster), strict=True)
    }


def _verdicts(rule: Rule, release: Release, cluster: Cluster) -> Verdicts:
    if not isinstance(rule, ObjectRule):
        return rule.check(release, cluster)
    resources = () if rule.plain_only and release.rendered else release.resources
    return chain.from_iterable(map(rule.check, resources, repeat(cluster)))


def _traced(problems: list[tuple[Rule, Problem]], redactor: Redactor, cluster: Host) -> Iterator[tuple[Finding, str]]:
    built = redactor.built
    pointers = [
        pointer
        for _, each in problems
        for pointer in (each.at, *(pointer for pointer, _ in each.related), *anchors_of(each.fix))
    ]
    traces = iter(_locate(pointers, built, cluster))
    for rule, problem in problems:
        trace = next(traces)
        written = replace(trace.place, label=trace.place.label or problem.label)
        place = trace.chosen_at or written
        others = [replace(next(traces).place, label=label) for _, label in problem.related]
        if cluster.history and Evidence.PREVIOUS in rule.needs:
            place = next(filter(cluster.history.touches, (place, *trace.sources, *others)), place)
        related = tuple(each for each in dict.fromkeys([written, *others, *trace.sources]) if each != place)
        # Not every reader of a report can open the file that holds the fault.
        inner = f" (in {written.member or written.file}:{written.line})" if trace.is_remote else ""
        subject, cause = cause_of(problem, trace, built.release)
        finding = Finding(
            rule=rule.id,
            level=problem.level,
            message=problem.message + inner,
            place=redactor.place(place),
            related=tuple(map(redactor.place, related)),
            outcome=problem.outcome,
            help=help_for(rule, problem, trace, built.release),
            releases=(legible(built.release.label),),
            about=redact(_about(problem.at), built.secrets),
            subject=subject,
            cause=cause,
            offer=offer_of(problem.fix, [next(traces) for _ in anchors_of(problem.fix)]),
        )
        yield finding, problem.gist or problem.message


def _about(pointer: Pointer) -> str:
    if isinstance(pointer, Field):
        return f"{pointer.resource} {dotted(pointer.path)}"
    return dotted(pointer.path) if isinstance(pointer, Value | ChartField) else ""


def _locate(pointers: list[Pointer], built: Built, cluster: Host) -> list[Trace]:
    """A rule may point at an object of the cluster or of the previous revision. Each owner traces its own."""
    own = {built.release.helm_release, *built.release.resources}

    def owner_of(pointer: Pointer) -> Built:
        if not isinstance(pointer, Field) or pointer.resource in own:
            return built
        return cluster.owner_of(pointer.resource) or built.previous() or built

    owners = list(map(owner_of, pointers))
    traces = {
        id(owner): iter(owner.locate([pointer for pointer, its in zip(pointers, owners, strict=True) if its is owner]))
        for owner in {id(each): each for each in owners}.values()
    }
    return [next(traces[id(owner)]) for owner in owners]


def _describe(error: Exception) -> str:
    """The exception's text is left out: it may quote a secret value."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
