"""Which values may decide a template's failure, or a field of its output."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from chartlint.helm.chart import Keys
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render
from chartlint.helm.tracing.flow import Body, Flow, Step
from chartlint.helm.tracing.tracer import Tracer
from chartlint.model.data import KeyPath, dig, leaves, list_at, text_at
from chartlint.model.pointer import BrokenOutput, ChartLine, Field
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.template.references import fields_named, is_only_a_test, values_named

_MENTION = re.compile(r"\.Values((?:\.\w+)*)")
_CHANGES_VALUES = re.compile(r'\b(?:set|unset|merge\w*|mustMerge\w*)\s+[$\w.]*?\.Values((?:\.\w+)*)(?:\s+"([^"]+)")?')
_CLAUSES = ("if", "else", "with", "range")


@dataclass(frozen=True)
class Read:
    path: KeyPath  # within the release's values
    is_test: bool = False  # only whether the value is empty counts


@dataclass(frozen=True)
class Culprit:
    """The actions at which something comes about."""

    keys: Keys  # of the chart whose values they see
    steps: tuple[Step, ...]
    callers: tuple[Step, ...] = ()  # the `include` actions through which they are reached


@dataclass(frozen=True)
class Influence:
    """What some actions read. It errs towards too much."""

    reads: list[Read] = field(default_factory=list)  # nearest first
    steps: list[Step] = field(default_factory=list)
    is_complete: bool = True  # False where they run a template that only the render shows

    @property
    def literals(self) -> list[str]:
        """The texts that its conditions compare with."""
        actions = (
            step.action for step in self.steps if step.action.keyword in _CLAUSES or " list " in f" {step.action.code}"
        )
        return list(dict.fromkeys(text for action in actions for text in action.strings if text))

    def names(self, word: str) -> bool:
        """Whether an action has it as a field or a key."""
        return any(re.search(rf'[."]{re.escape(word)}\b', step.action.code) for step in self.steps)


class Causes:
    def __init__(self, renderer: Renderer, request: RenderRequest, render: Render) -> None:
        self._renderer, self._request, self._render = renderer, request, render
        self._flow = Flow(request.chart)

    def of_failure(self, failure: BuildError) -> Culprit:
        sites = [site for site in failure.sites if isinstance(site, ChartLine)]
        keys = self._request.chart.owner_of(sites[0].file)[0]
        if failure.cause is BuildErrorKind.TEMPLATE_OUTPUT:
            return Culprit(keys, self._writers_of(BrokenOutput(sites[0].file)))
        steps = [step for site in sites if (step := self._flow.step_at(site))]
        if failure.cause is BuildErrorKind.REJECTION:
            # Helm names only the outermost call, and not the `required` or `fail` within it.
            steps = self._flow.feeding(*steps)
            failing = _rejecting(steps, failure.message) or steps[:1]
        else:
            bodies = {step.body for step in steps}
            failing = [step for step in steps if bodies.isdisjoint(self._flow.bodies_called(step))] or steps
        return Culprit(keys, tuple(failing), self._callers(failing, steps))

    def of_field(self, at: Field) -> Culprit:
        return Culprit(self._request.chart.owner_of(at.resource.origin.file)[0], self._writers_of(at))

    def of_structure(self, file: str) -> Culprit:
        """All that decides which keys a template writes: its clauses, and the actions that start a line."""
        template = self._flow.template(file)
        actions = (x for x in template.actions if x.keyword in _CLAUSES or template.starts_line(x))
        return Culprit(self._request.chart.owner_of(file)[0], tuple(Step(file, action) for action in actions))

    def conditions_of(self, at: Field) -> Culprit:
        """The clauses without which the field would not be written."""
        file = at.resource.origin.file
        clauses = self._tracer(at).clauses_around(at)
        return Culprit(self._request.chart.owner_of(file)[0], tuple(Step(file, clause) for clause in clauses))

    def text_within(self, clause: Step) -> str:
        """The template's text up to the `else` or `end` of a clause."""
        template = self._flow.template(clause.file)
        closing = next((action for action in template.actions if action.follows is clause.action), clause.action)
        return template.source.text[clause.action.end : closing.start]

    def operands(self, culprit: Culprit) -> list[Read]:
        """The values that it works on, nearest first."""
        reads = self._reads(self._flow.feeding(*culprit.steps), culprit.keys)
        # A helper reads fields of whatever its callers pass.
        passed = self._reads(self._flow.feeding(*culprit.callers, without=_bodies(culprit)), culprit.keys)
        for fields in (fields for step in culprit.steps for fields in fields_named(step.action)):
            tails = (fields[cut:] for cut in range(len(fields) + 1))
            reads += (Read((*read.path, *tail)) for tail in tails for read in passed)
        return list(dict.fromkeys(reads))

    def influence(self, culprit: Culprit) -> Influence:
        """Its operands, and all that decides whether it runs."""
        starts, without = [*culprit.steps, *culprit.callers], _bodies(culprit) if culprit.callers else frozenset()
        steps = self._flow.feeding(*starts, conditions=True, without=without)
        if changes := self._changes_to(self._reads(steps, culprit.keys), culprit.keys):
            steps = self._flow.feeding(*starts, *changes, conditions=True, without=without)
        reads = [*self._reads(steps, culprit.keys), *self.switches(culprit.keys)]
        return Influence(reads, steps, not any(map(self._is_opaque, steps)))

    def switches(self, keys: Keys) -> Iterator[Read]:
        """The conditions and tags that turn a subchart on."""
        chart = self._request.chart
        for depth, key in enumerate(keys):
            dependency, subchart = chart.keyed_subcharts[key]
            entry = dig(chart.metadata, "dependencies", dependency.index) if dependency else None
            conditions = filter(None, map(str.strip, text_at(entry, "condition").split(",")))
            yield from (Read((*keys[:depth], *condition.split("."))) for condition in conditions)
            yield from (Read(("tags", str(tag))) for tag in list_at(entry, "tags"))
            chart = subchart

    def copied_values(self, at: Field) -> list[KeyPath]:
        """The values that the field repeats as they are."""
        written = dig(at.resource.body, *at.path)
        return [path for path in self._tracer(at).values_in(at) if dig(self._render.values, *path) == written]

    def _tracer(self, pointer: Field | BrokenOutput) -> Tracer:
        return Tracer(self._renderer, self._request, self._render, [pointer], self._flow)

    def _writers_of(self, pointer: Field | BrokenOutput) -> tuple[Step, ...]:
        file = pointer.resource.origin.file if isinstance(pointer, Field) else pointer.file
        return tuple(Step(file, action) for action in self._tracer(pointer).actions_at(pointer))

    def _callers(self, failing: list[Step], candidates: list[Step]) -> tuple[Step, ...]:
        bodies = {step.body for step in failing}
        callers: list[Step] = []
        while more := [x for x in candidates if x not in callers and bodies.intersection(self._flow.bodies_called(x))]:
            callers += more
            bodies.update(step.body for step in more)
        return tuple(callers)

    def _reads(self, steps: Iterable[Step], keys: Keys) -> list[Read]:
        values = dig(self._render.values, *keys)
        reads: list[Read] = []
        has_tpl = False
        for step in steps:
            has_tpl |= step.action.calls("tpl")
            for path in values_named(self._flow.template(step.file), step.action, values):
                reads.append(Read((*keys, *path), is_only_a_test(step.action, dig(values, *path))))
            reads += (Read((*keys, key)) for key in re.findall(r"\.Subcharts\.(\w+)", step.action.code))
        # `tpl` runs the templates that the values hold.
        for read in reads if has_tpl else ():
            texts = (text for _, text in leaves(dig(self._render.values, *read.path)) if isinstance(text, str))
            mentions = (Read((*keys, *path.split(".")[1:])) for text in texts for path in _MENTION.findall(text))
            reads += [mention for mention in dict.fromkeys(mentions) if mention not in reads]
        return list(dict.fromkeys(reads))

    def _changes_to(self, reads: list[Read], keys: Keys) -> list[Step]:
        """The actions, in any template, that may overwrite one of these values."""
        changes = []
        for step in self._flow.steps_with(b"set ", b"erge"):
            for path, key in _CHANGES_VALUES.findall(step.action.code):
                target = (*keys, *path.split(".")[1:], *filter(None, [key]))
                if any(read.path[: len(target)] == target[: len(read.path)] for read in reads):
                    changes.append(step)
        return changes

    def _is_opaque(self, step: Step) -> bool:
        runs_a_file = step.action.calls("tpl") and "Files" in step.action.without_strings
        return runs_a_file or (step.action.calls("include", "template") and not self._flow.bodies_called(step))


def _bodies(culprit: Culprit) -> frozenset[Body]:
    return frozenset(step.body for step in (*culprit.steps, *culprit.callers))


def _rejecting(steps: list[Step], message: str) -> list[Step]:
    """The `required` and `fail` actions that may give this message: those that spell most of it out, else all."""

    def overlap(step: Step) -> int:
        pieces = (piece for text in step.action.strings for piece in re.split(r"%\w|\\.", text))
        return sum(len(piece) for piece in pieces if " " in piece.strip() and piece.strip() in message)

    rejecting = [step for step in steps if step.action.calls("required", "fail")]
    best = max(map(overlap, rejecting), default=0)
    return [step for step in rejecting if overlap(step) == best]
