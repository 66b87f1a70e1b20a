"""The modes in which a rule runs: those that provide all that it needs."""

from chartlint.checks import all_rules
from chartlint.model.release import Requirement
from chartlint.model.rule import Mode

_AVAILABLE = {
    Mode.CHARTS: set(Requirement) - {Requirement.LIVE},
    Mode.MANIFESTS: set(),
    Mode.WEBHOOK: {Requirement.CHART, Requirement.PREVIOUS},
    Mode.CLUSTER: {Requirement.CHART, Requirement.LIVE},
}


def modes_of(rule_id: str) -> list[Mode]:
    rule = next((rule for rule in all_rules() if rule.id == rule_id), None)
    if not rule:  # a custom rule
        return list(Mode)
    return [mode for mode in Mode if mode in rule.modes and rule.needs <= _AVAILABLE[mode]]
