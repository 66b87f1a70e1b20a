"""Which values may decide a template's failure, or a field of its output."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from chartlint.helm.chart import Keys
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.helm.resolution import switches_of
from chartlint.helm.result import Render
from chartlint.helm.tracing.flow import Flow
from chartlint.helm.tracing.tracer import Tracer
from chartlint.model.data import KeyPath, dig, leaves
from chartlint.model.pointer import BrokenOutput, ChartLine, Field
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.values import target_path
from chartlint.template.actions import (
    fields_named,
    is_only_a_test,
    selections,
    values_changed,
    values_mentioned,
    values_named,
)
from chartlint.template.syntax import HOLE, Action


@dataclass(frozen=True)
class Read:
    path: KeyPath  # within the release's values
    is_test: bool = False  # only whether the value is empty counts


@dataclass(frozen=True)
class TemplateSite:
    """The actions that cause a failure, or write a field."""

    keys: Keys  # of the chart whose values they see
    actions: tuple[Action, ...]
    callers: tuple[Action, ...] = ()  # the `include` actions through which they are reached


@dataclass(frozen=True)
class Influence:
    """What some actions read. It may list too much."""

    reads: list[Read] = field(default_factory=list)  # nearest first
    actions: list[Action] = field(default_factory=list)
    is_complete: bool = True  # False where they run a template that only the render shows

    @property
    def literals(self) -> list[str]:
        """The texts that its conditions compare with."""
        tests = (action for action in self.actions if action.clause or action.calls("list"))
        return list(dict.fromkeys(text for action in tests for text in action.strings if text and HOLE not in text))

    def names(self, word: str) -> bool:
        """Whether an action has it as a field or a key. It may have dots, as `Release.Name` does."""
        paths = [".".join(use.fields) for action in self.actions for use in selections(action)]
        strings = [text for action in self.actions for text in action.strings]
        return any(f".{word}." in f".{text}." for text in (*paths, *strings))


class Causes:
    def __init__(self, renderer: Renderer, request: RenderRequest, render: Render) -> None:
        self._renderer, self._request, self._render = renderer, request, render
        self._flow = Flow(request.chart)

    def of_failure(self, failure: BuildError) -> TemplateSite:
        sites = [site for site in failure.sites if isinstance(site, ChartLine)]
        file = sites[0].file
        if failure.kind is BuildErrorKind.TEMPLATE_OUTPUT:
            return self._site(file, self._tracer(BrokenOutput(file)).actions_at(BrokenOutput(file)))
        actions = list(filter(None, map(self._flow.action_at, sites)))
        if failure.kind is BuildErrorKind.REJECTION:
            # Helm names only the outermost call, and not the `required` or `fail` within it.
            actions = self._flow.feeding(*actions)
            failing = _rejecting(actions, failure.message) or actions[:1]
        else:
            trees = {action.tree for action in actions}
            failing = [action for action in actions if trees.isdisjoint(self._flow.trees_called(action))] or actions
        return self._site(file, failing, self._callers(failing, actions))

    def of_field(self, at: Field) -> TemplateSite:
        return self._site(at.resource.origin.file, self._tracer(at).actions_at(at))

    def of_structure(self, file: str) -> TemplateSite:
        """All that decides which keys a template writes: its clauses, and the actions that start a line."""
        template = self._flow.template(file)

        def shapes_keys(action: Action) -> bool:
            before = template.text[template.text.rfind("\n", 0, action.start) + 1 : action.start]
            return bool(action.clause) or action.keyword == "else" or not before.strip()

        return self._site(file, filter(shapes_keys, template.actions))

    def conditions_of(self, at: Field) -> TemplateSite:
        """The clauses without which the field would not be written."""
        return self._site(at.resource.origin.file, self._tracer(at).clauses_around(at))

    def operands(self, site: TemplateSite) -> list[Read]:
        """The values that it works on, nearest first."""
        reads = self._reads(self._flow.feeding(*site.actions), site.keys)
        # A helper reads fields of whatever its callers pass.
        trees = {action.tree for action in (*site.actions, *site.callers)}
        passed = self._reads(self._flow.feeding(*site.callers, without=trees), site.keys)
        for fields in (fields for action in site.actions for fields in fields_named(action)):
            tails = (fields[cut:] for cut in range(len(fields) + 1))
            reads += (Read((*read.path, *tail)) for tail in tails for read in passed)
        return list(dict.fromkeys(reads))

    def influence(self, site: TemplateSite) -> Influence:
        """Its operands, and all that decides whether it runs."""
        starts = [*site.actions, *site.callers]
        without = {action.tree for action in starts} if site.callers else set()
        actions = self._flow.feeding(*starts, conditions=True, without=without)
        if changes := list(self._changes_to(self._reads(actions, site.keys), site.keys)):
            actions = self._flow.feeding(*starts, *changes, conditions=True, without=without)
        reads = [*self._reads(actions, site.keys), *self.switches(site.keys)]
        return Influence(reads, actions, not any(map(self._is_opaque, actions)))

    def switches(self, keys: Keys) -> Iterator[Read]:
        """The conditions and tags that turn a subchart on."""
        chart = self._request.chart
        for depth, key in enumerate(keys):
            dependency, chart = chart.keyed_subcharts[key]
            if dependency:
                for switch in switches_of(dependency, keys[:depth]):
                    yield from map(Read, (*switch.conditions, *switch.tags))

    def copied_values(self, at: Field) -> list[KeyPath]:
        """The values that the field repeats as they are."""
        written = dig(at.resource.body, *at.path)
        paths = (target_path(source.value_key) for source in self._tracer(at).locate(at).sources if source.value_key)
        return [path for path in paths if dig(self._render.values, *path) == written]

    def _tracer(self, pointer: Field | BrokenOutput) -> Tracer:
        return Tracer(self._renderer, self._request, self._render, [pointer], self._flow)

    def _site(self, file: str, actions: Iterable[Action], callers: Iterable[Action] = ()) -> TemplateSite:
        return TemplateSite(self._request.chart.owner_of(file)[0], tuple(actions), tuple(callers))

    def _callers(self, failing: list[Action], candidates: list[Action]) -> list[Action]:
        reached = list(failing)
        for action in reached:
            calling = [other for other in candidates if action.tree in self._flow.trees_called(other)]
            reached += [other for other in calling if other not in reached[len(failing) :]]
        return reached[len(failing) :]

    def _reads(self, actions: list[Action], keys: Keys) -> list[Read]:
        values = dig(self._render.values, *keys)
        reads: list[Read] = []
        for action in actions:
            for path in values_named(action, values):
                reads.append(Read((*keys, *path), is_only_a_test(action, dig(values, *path))))
            steps = (pair for use in selections(action) for pair in pairwise(use.fields))
            reads += (Read((*keys, key)) for holder, key in steps if holder == "Subcharts")
        if any(action.calls("tpl") for action in actions):
            # `tpl` runs the templates that the values hold.
            for read in reads:
                texts = (text for _, text in leaves(dig(self._render.values, *read.path)) if isinstance(text, str))
                mentions = (Read((*keys, *path)) for text in texts for path in values_mentioned(text))
                reads += [mention for mention in dict.fromkeys(mentions) if mention not in reads]
        return list(dict.fromkeys(reads))

    def _changes_to(self, reads: list[Read], keys: Keys) -> Iterator[Action]:
        """The actions, in any template, that may overwrite one of these values."""
        for template in self._flow.templates_with(b"set ", b"erge"):
            for action in template.actions:
                targets = ((*keys, *path) for path in values_changed(action, dig(self._render.values, *keys)))
                if any(read.path[: len(target)] == target[: len(read.path)] for target in targets for read in reads):
                    yield action

    def _is_opaque(self, action: Action) -> bool:
        runs_a_file = action.calls("tpl") and action.reads("Files")
        return runs_a_file or (action.calls("include", "template") and not self._flow.trees_called(action))


def _rejecting(actions: list[Action], message: str) -> list[Action]:
    """The `required` and `fail` actions whose text matches the most of this message."""

    def overlap(action: Action) -> int:
        parts = (part for text in action.strings for part in re.split(rf"%\w|[\n\t{HOLE}]", text))
        return sum(len(part) for part in parts if " " in part.strip() and part.strip() in message)

    rejecting = [action for action in actions if action.calls("required", "fail")]
    best = max(map(overlap, rejecting), default=0)
    return [action for action in rejecting if overlap(action) == best]
