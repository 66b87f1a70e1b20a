"""Turns the rules' problems into findings: masks secrets, traces pointers to lines, and applies annotations."""

import re
from collections.abc import Sequence
from dataclasses import replace

from chartlint.deployers import deployer_of
from chartlint.engine import levels, suppressions
from chartlint.engine.redaction import Redactor, pointers_of
from chartlint.model.data import dotted, has, text_at
from chartlint.model.finding import Finding, Suppression, without_changing_numbers
from chartlint.model.fix import Fix, Insert, ResolvedEdit, ResolvedFix
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import BrokenOutput, ChartField, ChartLine, Field, Pointer, Value
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, ResourceClass, title_of
from chartlint.model.rule import Problem, Rule, Trait
from chartlint.model.unknown import legible
from chartlint.workspace.input import BuildableCluster, BuildResult

_INDEX = re.compile(r"\[\d+\]")
# How the path of a field ends that names something else.
_REFERENCES = (".name", "Name", ".namespace", "Namespace", "spec.path", "spec.chart", "valuesKey", "spec.url")


def findings_of(
    found: Sequence[tuple[Rule, Problem]], built: BuildResult, cluster: BuildableCluster, condition: str
) -> tuple[list[Finding], list[Suppression]]:
    """Also returns the suppressions in the release's annotations, whether they are used or not."""
    release, problems = built.release, [problem for _, problem in found]
    quoted = {at.resource for problem in problems for at in pointers_of(problem) if isinstance(at, Field)}
    redactor = Redactor(built, quoted)
    annotations = _annotations(problems, redactor, cluster)
    # Tracing renders the chart again, so all pointers are traced in one call.
    pointers = [pointer for problem in problems for pointer in (*pointers_of(problem), *_anchors_of(problem.fix))]
    traces = iter(_locate(pointers, built, cluster))
    declaration = release.declaration if deployer_of(release).installs_charts else None
    findings = []
    for rule, unmasked in found:
        masked = redactor.problem(unmasked)
        problem = levels.settled(masked, condition)
        trace = next(traces)
        written = replace(trace.location, label=trace.location.label or problem.label)
        location = trace.chosen_at or written
        others = [replace(next(traces).location, label=label) for _, label in problem.related]
        if cluster.history and Requirement.PREVIOUS in rule.needs:
            location = next(filter(cluster.history.touches, (location, *trace.sources, *others)), location)
        related = (other for other in dict.fromkeys([written, *others, *trace.sources]) if other != location)
        # Not every reader of a report can open the file that has the problem.
        inner = f" (in {written.member or written.file}:{written.line})" if trace.is_remote else ""
        subjects = _subjects_of(problem, release)
        near = (entry for holder in suppressions.holders(problem, release) for entry in annotations.get(holder, ()))
        finding = Finding(
            rule=rule.id,
            level=problem.level,
            message=problem.message + inner,
            location=redactor.location(location),
            related=tuple(map(redactor.location, related)),
            outcome=deployer_of(release).error_for(problem.outcome),
            help=_help_for(rule, problem, trace, release),
            releases=(legible(release.label),),
            about=without_changing_numbers(redactor.text(_about(problem.at))),
            key=problem.key or redactor.text(_reference_key(problem.at)),
            declarations=(legible(title_of(declaration)),) if declaration else (),
            statement=masked.key or masked.message,
            subjects=subjects,
            cause=_cause_of(problem, subjects, trace, release),
            suppression=suppressions.first_for(rule.id, near),
            resolved_fix=_resolved(problem.fix, [next(traces) for _ in _anchors_of(problem.fix)]),
        )
        findings.append(finding)
    return findings, [suppression for group in annotations.values() for suppression in group]


def _annotations(
    problems: list[Problem], redactor: Redactor, cluster: BuildableCluster
) -> dict[Resource, list[Suppression]]:
    """The suppressions in annotations. Those in a downloaded chart have no location, so they get no notes."""
    fields = suppressions.annotations_in(redactor.built.release, problems)
    return {
        pointer.resource: suppressions.suppressions_of(
            redactor.text(pointer.resource.annotations[suppressions.ANNOTATION]),
            None if trace.is_remote or trace.location.revision else trace.location,
        )
        for pointer, trace in zip(fields, _locate(fields, redactor.built, cluster), strict=True)
    }


def _locate(pointers: Sequence[Pointer], built: BuildResult, cluster: BuildableCluster) -> list[Trace]:
    """A rule may point at an object of the cluster or of the previous revision. Each owner traces its own."""
    own = {built.release.declaration, built.release.project, *built.release.resources}
    by_owner: dict[int, tuple[BuildResult, list[int]]] = {}
    for index, pointer in enumerate(pointers):
        owner = built
        if isinstance(pointer, Field) and pointer.resource not in own:
            owner = cluster.owner_of(pointer.resource) or built.previous() or built
        by_owner.setdefault(id(owner), (owner, []))[1].append(index)
    traces: dict[int, Trace] = {}
    for owner, indexes in by_owner.values():
        traces.update(zip(indexes, owner.locate([pointers[index] for index in indexes]), strict=True))
    return [traces[index] for index in range(len(pointers))]


def _about(pointer: Pointer) -> str:
    """Baselines store this text, so its form must not change."""
    if isinstance(pointer, Field):
        return f"{pointer.resource} {dotted(pointer.path)}"
    return dotted(pointer.path) if isinstance(pointer, Value | ChartField) else ""


def _reference_key(pointer: Pointer) -> str:
    """A field that names another object has a new problem when it names a different one."""
    if isinstance(pointer, Field) and pointer.resource.kind != "Secret" and dotted(pointer.path).endswith(_REFERENCES):
        return f"{_about(pointer)} {text_at(pointer.resource.body, *pointer.path)}"
    return ""


def _subjects_of(problem: Problem, release: Release) -> tuple[str, ...]:
    """The release and the object that has the problem, each only if the message names it."""
    at, message, label = problem.at, problem.message, legible(release.label)
    resources = release.resources if isinstance(at, Location) else ()
    if isinstance(at, Field):
        resources = (at.resource,)
    titles = {legible(title) for resource in resources for title in (str(resource), title_of(resource))} - {label}
    named = sorted((message.index(title), -len(title), title) for title in titles if title in message)
    subjects = [label] if " " in label and label in message else []  # without a space, the label is a path
    return (*subjects, named[0][-1]) if named else tuple(subjects)


def _cause_of(problem: Problem, subjects: Sequence[str], trace: Trace, release: Release) -> str:
    """A group shows one message, so findings share a cause only if they say the same about different subjects."""
    cause = problem.message
    for subject in subjects:
        cause = cause.replace(subject, "", 1)
    match problem.at:
        case Field(path=path) if dotted(path) in cause:
            # One helper or value can break a different field of each object.
            origin = " ".join(map(str, trace.sources)) or _INDEX.sub("", dotted(path))
            cause = cause.replace(dotted(path), origin)
        case ChartLine() | BrokenOutput() if not release.rendered:
            cause += str(trace.location)  # two templates that fail with the same words need different fixes
        case Location() if not problem.help:
            cause += str(trace.location)  # nothing says that the fix is the same
    if trace.is_remote:  # each chart needs its own upgrade
        cause += trace.location.file.partition("/templates/")[0]
    return cause


def _anchors_of(fix: Fix | None) -> list[Field | Location]:
    """For each edit, its own field; for a field that is not there yet, the anchor before it."""
    if not fix:
        return []
    anchors: list[Field | Location] = []
    for edit in fix.edits:
        path = edit.path[:-1] if isinstance(edit, Insert) else edit.path
        if isinstance(fix.at, Field) and has(fix.at.resource.body, path):
            anchors.append(Field(fix.at.resource, path))
        else:
            anchors.append(anchors[-1] if anchors else fix.at)
    return anchors


def _resolved(fix: Fix | None, traces: Sequence[Trace]) -> ResolvedFix | None:
    """The fix with the location of each edit. None unless every edit is in a file of the work tree."""
    if not fix or not traces or any(trace.is_remote or trace.location.revision for trace in traces):
        return None
    paths = [anchor.path if isinstance(anchor, Field) else () for anchor in _anchors_of(fix)]
    steps = tuple(map(ResolvedEdit, fix.edits, paths, (trace.location for trace in traces)))
    if not isinstance(fix.at, Field):
        return ResolvedFix(fix.title, steps, reaches_further=fix.reaches_further)
    resource = fix.at.resource
    return ResolvedFix(fix.title, steps, resource.api_version, resource.kind, resource.name, fix.reaches_further)


def _help_for(rule: Rule, problem: Problem, trace: Trace, release: Release) -> str:
    """The rule's own help, unless it is about a downloaded or packaged chart, whose user cannot edit its templates."""
    if not trace.is_remote or Trait.FIXED_OUTSIDE_CHART in rule.traits:
        return problem.help
    if Trait.FIXED_BY_VALUES in rule.traits:
        return "set these keys in your values, or point the chart at a Secret of your own"
    values = _values_to_set(problem, trace)
    others = ["choose another version of the chart", *_post_renderer(problem, trace, release)]
    # The user cannot fix a template that does not render, but can use advice about a field's value.
    if not (problem.help and isinstance(problem.at, Field)):
        return _one_of([*values, *others])
    if trace.chosen_at and trace.chosen_at.value_key:  # the user's own value is wrong
        return _one_of([f"{values[0]} ({problem.help})", *others])
    return f"{_one_of([*values, *others])} (the fix to ask its maintainers for: {problem.help})"


def _values_to_set(problem: Problem, trace: Trace) -> list[str]:
    match problem.at:
        case Field():
            keys = [source.value_key for source in trace.sources if source.value_key]
        case Value(path):
            keys = [dotted(path)] if path else []
        case _:
            return ["set the values that this line reads"] if ".Values" in trace.location.snippet else []
    return [f"change {' or '.join(f'`{key}`' for key in keys)} in your values"] if keys else []


def _post_renderer(problem: Problem, trace: Trace, release: Release) -> list[str]:
    """A post-renderer never gets `crds/`, and not always hooks. A parent chart cannot set one."""
    if not isinstance(problem.at, Field) or problem.at.resource.role is not ResourceClass.ORDINARY:
        return []
    advice = deployer_of(release).post_render_advice
    return [advice] if advice and (release.declaration or not trace.chosen_at) else []


def _one_of(options: list[str]) -> str:
    *others, last = options
    return f"{', '.join(others)}, or {last}" if others else last
