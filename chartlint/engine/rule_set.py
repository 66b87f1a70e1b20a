"""The rules that a config turns on, and their levels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from chartlint.checks import all_rules, built_in_rules
from chartlint.checks.skew import api_consumer
from chartlint.config.config import OFF, ON, Config
from chartlint.config.selectors import selects
from chartlint.engine.levels import at_level
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.release import Requirement
from chartlint.model.rule import Mode, ObjectRule, Problem, Rule, RuleResults, Trait
from chartlint.model.unchecked import Unchecked

BUILT_IN = tuple(rule.id for rule in all_rules())
ON_CHANGES = frozenset(rule.id for rule in built_in_rules() if Requirement.PREVIOUS in rule.needs)
ON_BRANCHES = frozenset(rule.id for rule in built_in_rules() if Trait.FIXED_BEFORE_MERGE in rule.traits)
_AVAILABLE = {
    Mode.CHARTS: set(Requirement) - {Requirement.LIVE},
    Mode.MANIFESTS: set(),
    Mode.WEBHOOK: {Requirement.CHART, Requirement.PREVIOUS},
    Mode.CLUSTER: {Requirement.CHART, Requirement.LIVE},
}


@dataclass(frozen=True)
class RuleSet:
    config: Config

    def __reduce__(self) -> tuple[type["RuleSet"], tuple[Config]]:
        """A spawned worker imports the rules itself, since not all of them can be pickled."""
        return RuleSet, (self.config,)

    @cached_property
    def ids(self) -> tuple[str, ...]:
        """The ids of all rules, on or off."""
        return tuple(sorted([*BUILT_IN, *(rule.id for rule in self.config.custom_rules)]))

    def enabled_rules(self) -> list[Rule]:
        """For a mode that has no paths: the rules that the top level of the config turns on, at its levels."""
        return [
            rule if setting == ON else replace(rule, check=partial(_at_level, Level(setting), rule.check))
            for rule in self._rules
            if (setting := self.config.setting(rule.id)) != OFF
        ]

    def rules_for(self, paths: Sequence[str]) -> list[Rule]:
        """The rules to run on `paths`. An override for a finding's own file may turn on a rule that is off there."""
        if len(self.config.sections) < 2:
            return self._rules  # with no override, every rule is on everywhere
        return [
            rule
            for rule in self._rules
            if rule.id in self._on_by_override or self.config.setting(rule.id, paths) != OFF
        ]

    def level(self, rule: str, own: Level, paths: Sequence[str]) -> Level | None:
        """None if the rule is off there."""
        setting = self.config.setting(rule, paths)
        return None if setting == OFF else own if setting == ON else Level(setting)

    @cached_property
    def _rules(self) -> list[Rule]:
        more = partial(api_consumer.unserved_needs, more=self.config.consumers)
        built_in = (
            replace(api_consumer.check, check=more) if rule is api_consumer.check else rule for rule in built_in_rules()
        )
        custom = (ObjectRule(rule.id, rule.check) for rule in self.config.custom_rules)
        return [rule for rule in (*built_in, *custom) if self.config.is_ever_on(rule.id)]

    @cached_property
    def _on_by_override(self) -> set[str]:
        named = {
            key for section in self.config.sections[1:] for key, setting in section.settings.items() if setting != OFF
        }
        return {rule for rule in self.ids if any(selects(key, rule) for key in named)}


def _at_level(
    level: Level, check: Callable[[Any, Cluster], RuleResults], subject: Any, cluster: Cluster
) -> Iterator[Problem | Unchecked]:
    for result in check(subject, cluster):
        yield at_level(result, level) if isinstance(result, Problem) else result


def modes_of(rule_id: str) -> list[Mode]:
    """The modes in which a rule runs: those that provide all that it needs."""
    rule = next((rule for rule in all_rules() if rule.id == rule_id), None)
    if not rule:  # a custom rule
        return list(Mode)
    return [mode for mode in Mode if mode in rule.modes and rule.needs <= _AVAILABLE[mode]]
