"""Decides which values to try, and which of them can share a render."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from chartlint.analysis.guards import SWITCH_NAME, flipped
from chartlint.explore.coverage import Branches, line_of
from chartlint.explore.samples import Sample, Samples
from chartlint.explore.settings import Settings, assignments, can_be_set, keeps_its_type
from chartlint.model.data import KeyPath, dig, leaves, list_at, map_at
from chartlint.template.conditions import Needs, Solver, merged, refs_in
from chartlint.template.objects import kinds_written
from chartlint.template.syntax import Action
from chartlint.template.walk import Form, Rejection, Walk


@dataclass(frozen=True, eq=False)
class Goal:
    """Something to try: a branch, a switch, or a word of an enum."""

    needs: Needs
    settings: Settings  # the needs that differ from the chart's values
    clause: Action | None = None  # the branch that it is meant to reach


Batch = list[Goal]


def settings_of(batch: Iterable[Goal]) -> Settings:
    return {path: value for goal in batch for path, value in goal.settings.items()}


class Plan:
    def __init__(self, branches: Branches, values: dict[str, Any]) -> None:
        self._branches, self._values = branches, values
        self._walk = Walk(values, branches.helpers.get)
        for template in branches.rendered_templates:
            self._walk.add(template)
        schemas = dict(_schemas(_schema(branches), ()))
        self._sample = cache(Samples(self._walk, values, schemas).at)
        self._enums = {
            path: [word for word in list_at(schema, "enum") if word and keeps_its_type(word)]
            for path, schema in schemas.items()
        }
        self._solver = Solver(values, self._alternatives)
        dependencies = [entry for entry in branches.chart.dependencies if entry.key in branches.chart.keyed_subcharts]
        conditions = (entry.condition.partition(",")[0].strip() for entry in dependencies if entry.condition)
        self._subchart_switches = [tuple(condition.split(".")) for condition in conditions]
        self._subchart_switches += (("tags", tag) for entry in dependencies for tag in entry.tags)

    def batches(self) -> list[Batch]:
        """The most promising first, in case the budget runs out."""
        goals = self._distinct_goals
        plain = self._packed(goal for goal in goals if not self.samples_in(goal.settings))
        sampled = [goal for goal in goals if self.samples_in(goal.settings)]
        sound = self._packed(goal for goal in sampled if not self.guesses_in(goal.settings))
        guessed = self._packed(goal for goal in sampled if self.guesses_in(goal.settings))
        # One part that is off can hide what the absence of another breaks, so each gets a render of its own.
        parts = [path for path in self._switches() if dig(self._values, *path) and self._guards_objects(path)]
        alone = [[goal] for path in parts for goal in self._goal({path: False})]
        off = [path for path in self._switches() if SWITCH_NAME.fullmatch(str(path[-1]))]
        all_on = [goal for path in off for goal in self._goal({path: True})]
        first = [*self._packed(all_on)[:1], *sound[:1], *plain[:1], *guessed[:1]]
        return [*first, *plain[1:], *sound[1:], *alone, *guessed[1:]]

    def _packed(self, goals: Iterable[Goal]) -> list[Batch]:
        """Each goal joins the first batch that it does not contradict, and that the chart would not reject with it."""
        batches: list[tuple[Needs, Settings, Batch]] = []
        for goal in goals:
            for needs, settings, batch in batches:
                agrees = all(needs.get(path, value) == value for path, value in goal.needs.items())
                if agrees and self._can_add(goal, settings):
                    needs.update(goal.needs)
                    settings.update(goal.settings)
                    batch.append(goal)
                    break
            else:
                batches.append((dict(goal.needs), dict(goal.settings), [goal]))
        return [batch for _, _, batch in batches]

    def samples_in(self, settings: Settings) -> list[KeyPath]:
        """The values that chartlint made up. The others are switches, or words that the chart itself names."""
        return [path for path, value in settings.items() if not self._is_offered(path, value)]

    def guesses_in(self, settings: Settings) -> list[KeyPath]:
        """The samples that may be wrong. They serve to reach branches, and no fault that needs one is reported."""
        return [
            path for path in self.samples_in(settings) if self._sample(path) != Sample(settings[path], is_sound=True)
        ]

    def lines_reading(self, path: KeyPath, file: str) -> set[int]:
        """The lines of a template that read the value or a part of it, themselves or through a helper."""
        uses = (use for used, uses in self._walk.uses.items() if used[: len(path)] == path for use in uses)
        actions = {action for use in uses for action in (*use.callers, use.action)}
        return {line_of(action) for action in actions if action.template.name == file}

    def with_companions(self, settings: Settings) -> Iterator[Settings]:
        """The settings with each empty value that, together with one of them, switches an object on."""
        for goal in self._distinct_goals:
            is_related = any(settings.get(path) == value for path, value in goal.settings.items())
            if is_related and goal.clause and _writes_objects(goal.clause) and self.samples_in(goal.settings):
                yield goal.settings | settings

    @cached_property
    def _distinct_goals(self) -> list[Goal]:
        return list({(repr(goal.needs), goal.clause): goal for goal in self._goals()}.values())

    def _goals(self) -> Iterator[Goal]:
        seen: set[Action] = set()
        countable = set(self._branches.all)
        for branch in self._walk.branches:
            if branch.clause in countable and branch.clause not in seen:
                for goal in self._goal(self._solver.needs(branch.when), branch.clause):
                    seen.add(branch.clause)
                    yield goal
        for path, uses in self._walk.uses.items():
            is_empty_collection = dig(self._values, *path) in ([], {}) and any(use.form is Form.YAML for use in uses)
            others = [*flipped(path, self._values), *self._enums.get(path, ())] if can_be_set(path) else []
            others += [self._sample(path).value] if is_empty_collection and can_be_set(path) else []
            for value in others:
                ways = (merged(self._solver.needs(use.when), {path: value}) for use in uses)
                yield from self._goal(next(filter(None, ways), None))
        for path in filter(can_be_set, self._subchart_switches):
            yield from self._goal({path: True})

    def _goal(self, needs: Needs | None, clause: Action | None = None) -> Iterator[Goal]:
        """Nothing if no value changes, or the chart rejects the change. What it asks for by `required` is added."""
        if not needs or not (settings := self._solver.changes(needs)):
            return
        for wanted in self._rejections(settings, list(settings)):
            if not can_be_set(wanted):
                return
            settings[wanted] = self._sample(wanted).value
        # A key of an empty map makes the map non-empty, so the map needs no sample.
        settings = {path: value for path, value in settings.items() if not any(_is_above(path, p) for p in settings)}
        if all(map(str.isprintable, assignments(settings))):
            yield Goal(needs | settings, settings, clause)

    def _can_add(self, goal: Goal, settings: Settings) -> bool:
        if not (new := [path for path in goal.settings if path not in settings]):
            return True
        overlaps = any(_is_above(path, other) or _is_above(other, path) for path in new for other in settings)
        return not overlaps and not self._rejections(settings | goal.settings, new)

    def _rejections(self, settings: Settings, new: Iterable[KeyPath]) -> list[KeyPath]:
        """What the chart asks for once the `new` ones among the settings are set. The empty path is a `fail`."""
        solver = Solver(self._values, given=settings)
        affected = dict.fromkeys(rejection for path in new for rejection in self._rejections_by_path.get(path, ()))
        return [rejection.wanted for rejection in affected if solver.holds(rejection.when)]

    @cached_property
    def _rejections_by_path(self) -> dict[KeyPath, list[Rejection]]:
        found = defaultdict(list)
        for rejection in self._walk.rejections:
            # The chart's own values do render, so a rejection that seems to hold for them is misread.
            if not self._solver.holds(rejection.when):
                for ref in refs_in(rejection.when, conditions=True):
                    found[ref.path].append(rejection)
        return found

    def _alternatives(self, path: KeyPath, compared: Any) -> Iterator[Any]:
        if not can_be_set(path):
            return
        current = dig(self._values, *path)
        if other_state := flipped(path, self._values):
            yield from other_state
        elif type(compared) is int and type(current) is int:
            yield from (number for number in (compared + 1, compared, compared - 1) if number >= 0)
        elif compared is not None and not isinstance(current, dict):
            words = self._words(path)
            yield from filter(None, [words]) if isinstance(current, list) else words
        if not current:
            yield from (*self._enums.get(path, ()), self._sample(path).value)

    def _is_offered(self, path: KeyPath, value: Any) -> bool:
        if isinstance(value, bool):
            return bool(flipped(path, self._values)) or path in self._subchart_switches
        return value == self._words(path) or (isinstance(value, str) and value in self._words(path))

    def _words(self, path: KeyPath) -> list[Any]:
        words = dict.fromkeys([*self._enums.get(path, ()), *self._walk.words.get(path, ())])
        return [word for word in words if word and keeps_its_type(word)]

    def _switches(self) -> list[KeyPath]:
        booleans = (path for path, value in leaves(self._values) if isinstance(value, bool) and path in self._walk.uses)
        return list(filter(can_be_set, dict.fromkeys([*self._subchart_switches, *booleans])))

    def _guards_objects(self, path: KeyPath) -> bool:
        clauses = (use.action for use in self._walk.uses.get(path, ()) if use.form is Form.TEST)
        return path in self._subchart_switches or any(map(_writes_objects, clauses))


def _writes_objects(clause: Action) -> bool:
    return bool(kinds_written(clause.template.text[clause.end : clause.body_end]))


def _is_above(path: KeyPath, other: KeyPath) -> bool:
    return len(path) < len(other) and other[: len(path)] == path


def _schema(branches: Branches) -> Any:
    try:
        return json.loads(branches.chart.files.get("values.schema.json", b"{}"))
    except ValueError:
        return {}  # chart/values-schema reports it


def _schemas(schema: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    yield path, schema
    for key, below in map_at(schema, "properties").items():
        yield from _schemas(below, (*path, key))
