"""Where each rule runs, by what each mode can give it."""

from chartlint.checks import built_in_rules
from chartlint.model.release import Requirement
from chartlint.model.rule import ALL_MODES, FILES_ONLY, Mode

_AVAILABLE = {
    Mode.CHARTS: set(Requirement) - {Requirement.LIVE},
    Mode.MANIFESTS: set(),
    Mode.WEBHOOK: {Requirement.CHART, Requirement.PREVIOUS},
    Mode.CLUSTER: {Requirement.CHART, Requirement.LIVE},
}


def modes_of(rule_id: str) -> list[Mode]:
    rule = next((rule for rule in built_in_rules() if rule.id == rule_id), None)
    if not rule:
        return [mode for mode in Mode if mode in (FILES_ONLY if rule_id.startswith("suppression/") else ALL_MODES)]
    return [mode for mode in Mode if mode in rule.modes and rule.needs <= _AVAILABLE[mode]]
