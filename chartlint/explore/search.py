"""Renders batches of generated values, and narrows each failure down to the fewest values that show it."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from chartlint.explore import faults
from chartlint.explore.coverage import Branches
from chartlint.explore.plan import Batch, Plan, settings_of
from chartlint.explore.settings import Settings, assignments
from chartlint.helm.request import RenderRequest
from chartlint.model.data import KeyPath
from chartlint.model.pointer import ChartLine, Field, Pointer
from chartlint.model.release import BuildError, BuildErrorKind, Requirement
from chartlint.model.rule import Rule, Trait
from chartlint.system import run_limit
from chartlint.template.syntax import Action
from chartlint.workspace.input import BuildResult, Found, Recheck
from chartlint.workspace.loaders.rendering import OtherRender, RenderAttempt

_MAX_NEAREST = 2  # goals that are tried alone, before halving


@dataclass(frozen=True)
class Fault:
    found: Found
    settings: Settings
    built: BuildResult  # the chart with those settings

    def repeats(self, other: "Fault") -> bool:
        """Whether fewer of its settings break the same field elsewhere, as one helper does in two workloads."""
        (rule, problem), (other_rule, other_problem) = self.found, other.found
        if not (rule is other_rule and isinstance(problem.at, Field) and isinstance(other_problem.at, Field)):
            return False
        needs_more = self.settings != other.settings and _includes(self.settings, other.settings)
        return needs_more and problem.at.path == other_problem.at.path


class _OutOfBudgetError(Exception):
    pass


class Search:
    def __init__(
        self,
        start: RenderAttempt,
        build: Callable[[RenderAttempt], BuildResult],
        rules: Sequence[Rule],
        recheck: Recheck,
        budget: int,
    ) -> None:
        self._start, self._build, self._rules, self._recheck, self._budget = start, build, rules, recheck, budget
        self.branches = Branches(start.request.chart)
        self.reached: set[Action] = set()
        self.is_complete = False  # the budget was enough
        self._plan = Plan(self.branches, start.render.values)
        self._attempts: dict[frozenset[str], RenderAttempt | None] = {}
        self._checked: dict[RenderAttempt, OtherRender] = {}
        self._seen: set[Hashable] = set()
        self._failing: list[Settings] = []  # each stops the render
        self._causes: list[Settings] = []

    @property
    def renders(self) -> int:
        return len(self._attempts)

    def faults(self) -> Iterator[Fault]:
        self._seen.update(faults.signature(*found) for found in self._problems(self._start, self._rules))
        pending = deque(self._plan.batches())
        try:
            self._render({})
            while pending:
                batch = [goal for goal in pending.popleft() if goal.clause not in self.reached]
                if batch := [goal for goal in batch if not self._is_known_to_fail(goal.settings)]:
                    yield from self._try(batch, pending)
        except _OutOfBudgetError:
            return
        self.is_complete = True

    def _try(self, batch: Batch, pending: deque[Batch]) -> Iterator[Fault]:
        settings = settings_of(batch)
        if known := next((failing for failing in self._failing if _includes(settings, failing)), None):
            self._without(known, batch, pending)
            return
        reached_before = len(self.reached)
        attempt = self._render(settings)
        failure = faults.failure_of(attempt) if attempt else None
        on_structure = [rule for rule in self._rules if rule.id in faults.ON_STRUCTURE]
        if not attempt or failure or not attempt.render.rendered:
            fewest = self._cause_of_failure(batch, attempt, failure)
            self._failing.append(fewest)
            self._without(fewest, batch, pending)
            if failure and not faults.is_rejection(failure):
                yield from self._confirmed(fewest, on_structure)
            return
        rules = self._rules
        if self._plan.samples_in(settings):
            rules = [] if self._plan.guesses_in(settings) else on_structure
        elif len(self.reached) == reached_before:  # these rules render again, which only new output can be worth
            rules = [rule for rule in rules if Requirement.VARIANTS not in rule.needs]
        for rule, problem in self._problems(attempt, rules):
            if faults.predicts_failure(rule, problem) and (wanted := faults.signature(rule, problem)) not in self._seen:
                self._seen.add(wanted)
                fewest = self._fewest(batch, partial(self._shows, rule, wanted), attempt, problem.at)
                yield from self._confirmed(fewest, [rule], wanted)

    def _shows(self, rule: Rule, wanted: Hashable, settings: Settings) -> bool:
        attempt = self._render(settings)
        return bool(attempt and wanted in (faults.signature(*found) for found in self._problems(attempt, [rule])))

    def _cause_of_failure(self, batch: Batch, attempt: RenderAttempt | None, failure: BuildError | None) -> Settings:
        def fails(settings: Settings) -> bool:
            other = self._render(settings)
            if not (other and failure):
                return not (other and other.render.rendered)
            again = faults.failure_of(other)
            return bool(again and _place(again) == _place(failure))

        settings = settings_of(batch)
        at = failure.pointer if failure and failure.sites else None
        # Neither a value that the schema rejects nor a guess can be reported, so no render is spent on proof.
        suspects = [path for path in settings if failure and failure.value[: len(path)] == path]
        if not suspects and attempt and at:
            suspects = self._read_near(self._plan.guesses_in(settings), attempt, at)
        return {suspects[0]: settings[suspects[0]]} if suspects else self._fewest(batch, fails, attempt, at)

    def _fewest(
        self, batch: Batch, shows: Callable[[Settings], bool], attempt: RenderAttempt | None, at: Pointer | None
    ) -> Settings:
        settings = settings_of(batch)
        if len(settings) > 1 and attempt and at:
            settings = next(
                (likely for likely in self._likely(batch, attempt, at) if likely and shows(likely)), settings
            )

        def subset(paths: list[KeyPath]) -> Settings:
            return {path: value for path, value in settings.items() if path in paths}

        self._causes.append(subset(_needed([], list(settings), lambda paths: shows(subset(paths)))))
        return self._causes[-1]

    def _likely(self, batch: Batch, attempt: RenderAttempt, at: Pointer) -> Iterator[Settings]:
        """The causes of earlier faults, the goals nearest to the line that fails, then all that its template reads."""
        settings = settings_of(batch)
        yield from (cause for cause in self._causes if _includes(settings, cause))
        near = self._read_near(list(settings), attempt, at)
        for path in near[:_MAX_NEAREST]:
            yield min((goal.settings for goal in batch if path in goal.settings), key=len)
        yield {path: value for path, value in settings.items() if path in near}

    def _read_near(self, paths: list[KeyPath], attempt: RenderAttempt, at: Pointer) -> list[KeyPath]:
        """Those of `paths` that the failing template reads, with the nearest above the failing line first."""
        file = at.resource.origin.file if isinstance(at, Field) else getattr(at, "file", "")
        lines = {path: found for path in paths if (found := self._plan.lines_reading(path, file))}
        if len(lines) <= 1:
            return list(lines)
        line = at.line if isinstance(at, ChartLine) else self._build(attempt).locate([at])[0].location.line
        return sorted(lines, key=lambda path: min((other > line, abs(line - other)) for other in lines[path]))

    def _without(self, failing: Settings, batch: Batch, pending: deque[Batch]) -> None:
        """Queues the rest of the batch. Goals that fail only together with others get another batch."""
        culprit = (self._plan.guesses_in(failing) or self._plan.samples_in(failing) or list(failing))[-1]
        others = [goal for goal in batch if culprit in goal.settings]
        pending.insert(min(1, len(pending)), [goal for goal in batch if culprit not in goal.settings])
        pending.extend([others] if len(others) < len(batch) else ([goal] for goal in others))

    def _is_known_to_fail(self, settings: Settings) -> bool:
        return any(_includes(settings, failing) for failing in self._failing)

    def _confirmed(self, settings: Settings, rules: Sequence[Rule], wanted: Hashable = None) -> Iterator[Fault]:
        """Renders the chart without marks, exactly as the user will with the printed `--set`."""
        if self._plan.guesses_in(settings):
            return
        if not (attempt := self._start.retry(self._request(settings))):
            return
        for rule, problem in self._problems(attempt, rules):
            found = faults.signature(rule, problem)
            if not faults.predicts_failure(rule, problem) or (found != wanted and found in self._seen):
                continue
            if attempt.render.rendered:
                self._seen.add(found)
            if faults.is_due_to_settings(rule, problem, settings, self._plan):
                continue
            # The template of a missing object may wait for a companion value.
            completed = self._plan.with_companions(settings) if Trait.MISSING_OBJECT in rule.traits else ()
            if not all(self._shows(rule, found, more) for more in completed):
                continue
            # A failure that takes a sample to appear comes from how the sample is written out.
            is_from_sample = self._plan.samples_in(settings) and Trait.WRONG_TYPE not in rule.traits
            if is_from_sample or not faults.needs_companion(rule, problem, settings, attempt, self._check):
                yield Fault((rule, problem), settings, self._build(attempt))

    def _render(self, settings: Settings) -> RenderAttempt | None:
        key = frozenset(assignments(settings))
        if key not in self._attempts:
            run_limit.raise_if_reached()
            if self.renders >= self._budget:
                raise _OutOfBudgetError
            request = self._request(settings)
            attempt = self._start.retry(self.branches.marked(request))
            if attempt:
                render, taken = self.branches.taken(attempt.render)
                attempt = replace(attempt, request=request, render=render)
                self.reached |= taken
            self._attempts[key] = attempt
        return self._attempts[key]

    def _request(self, settings: Settings) -> RenderRequest:
        return replace(self._start.request, sets=(*self._start.request.sets, *assignments(settings)))

    def _check(self, attempt: RenderAttempt) -> OtherRender:
        if attempt not in self._checked:
            self._checked[attempt] = OtherRender(self._build(attempt).release, self._recheck)
        return self._checked[attempt]

    def _problems(self, attempt: RenderAttempt, rules: Sequence[Rule]) -> list[Found]:
        return [(rule, problem) for rule in rules for problem in self._check(attempt).problems(rule)]


def _needed(kept: list[KeyPath], paths: list[KeyPath], shows: Callable[[list[KeyPath]], bool]) -> list[KeyPath]:
    """Those of `paths` without which `kept` does not show the fault, found by halving. With all of them it does."""
    if len(paths) <= 1:
        return paths
    first, second = paths[: len(paths) // 2], paths[len(paths) // 2 :]
    for half in (first, second):
        if shows(kept + half):
            return _needed(kept, half, shows)
    second = _needed(kept + first, second, shows)
    return _needed(kept + second, first, shows) + second


def _includes(settings: Settings, part: Settings) -> bool:
    return all(path in settings and settings[path] == value for path, value in part.items())


def _place(failure: BuildError) -> Hashable:
    if failure.kind is BuildErrorKind.TEMPLATE_OUTPUT:
        return failure.message  # one helper can break several templates, and Helm names only the first
    return failure.kind, failure.value, tuple((site.file, site.line) for site in failure.sites)
