"""What an action's result may depend on: the variables, clauses and helpers that feed it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chartlint.helm.chart import Chart, helm_path
from chartlint.model.data import KeyPath
from chartlint.model.pointer import ChartLine
from chartlint.template.actions import Action, Template
from chartlint.template.references import only_names_a_value, values_named

Body = tuple[str, Action | None]  # a helper by its file and its `define`, or the rest of that file


@dataclass(frozen=True)
class Step:
    file: str  # as Helm names it
    action: Action

    @property
    def body(self) -> Body:
        return self.file, self.action.definition


@dataclass(frozen=True)
class Helper:
    name: str
    file: str
    opening: Action
    end: int


class Flow:
    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._templates: dict[str, Template] = {}

    def template(self, file: str) -> Template:
        if file not in self._templates:
            _, owner, name = self._chart.owner_of(file)
            self._templates[file] = Template(owner.source(name))
        return self._templates[file]

    def step_at(self, site: ChartLine) -> Step | None:
        template = self.template(site.file)
        action = template.action_at(template.offset(site.line, site.column))
        return Step(site.file, action) if action else None

    def steps_with(self, *words: bytes) -> Iterator[Step]:
        """The actions of each template that has one of the words."""
        return (Step(file, action) for file in self._files_with(*words) for action in self.template(file).actions)

    def feeding(self, *starts: Step, conditions: bool = False, without: Collection[Body] = ()) -> list[Step]:
        """`starts` and all that feeds them, nearest first. With `conditions`, also what decides whether they run.

        Calls of the bodies in `without` are not followed.
        """
        steps, seen = list(dict.fromkeys(starts)), set(starts)
        for step in steps:
            fresh = [fed for fed in dict.fromkeys(self._inputs(step, conditions, without)) if fed not in seen]
            seen.update(fresh)
            steps += fresh
        return steps

    def values_read(self, start: Step, values: Mapping[str, Any]) -> Iterator[KeyPath]:
        """The values that `start` and all that feeds it read, nearest first."""
        for step in self.feeding(start):
            # An action that only renames a value is skipped. The action that uses the name gives a longer path.
            if step == start or not only_names_a_value(step.action):
                yield from values_named(self.template(step.file), step.action, values)

    def helpers_called(self, step: Step) -> list[Helper]:
        return [self._helpers[name] for name in step.action.helpers_called if name in self._helpers]

    def bodies_called(self, step: Step) -> list[Body]:
        keys = self._chart.owner_of(step.file)[0]
        files = [(helm_path(keys, name), None) for name in step.action.files_called]
        return [*((helper.file, helper.opening) for helper in self.helpers_called(step)), *files]

    def depends_on_lookup(self, start: Step) -> bool:
        return any(step.action.calls("lookup") for step in self.feeding(start, conditions=True))

    def _inputs(self, step: Step, conditions: bool, without: Collection[Body]) -> Iterator[Step]:
        action = step.action
        for clause in action.within:
            if conditions or (clause.sets_dot and action.reads_dot):
                yield Step(step.file, clause)
        if conditions and action.follows:
            yield Step(step.file, action.follows)
        if action.variables:
            for earlier in self.template(step.file).actions:
                if earlier is action:
                    break
                if action.variables & earlier.variables_changed and earlier.definition is action.definition:
                    yield Step(step.file, earlier)
        for file, definition in self.bodies_called(step):
            if (file, definition) not in without:
                actions = self.template(file).actions
                yield from (Step(file, inner) for inner in actions if not definition or definition in inner.within)

    def _files_with(self, *words: bytes) -> list[str]:
        return [
            helm_path(keys, name)
            for keys, chart in self._chart.tree()
            for name, data in chart.files.items()
            if name.startswith("templates/") and any(word in data for word in words)
        ]

    @cached_property
    def _helpers(self) -> dict[str, Helper]:
        files = self._files_with(b"define", b"block")
        helpers: dict[str, Helper] = {}
        # Of two definitions Helm keeps the one with the shortest path, then the first by name.
        for file in sorted(files, key=lambda file: (file.count("/"), file)):
            for found in self.template(file).definitions:
                helpers.setdefault(found.name, Helper(found.name, file, found.opening, found.end))
        return helpers
