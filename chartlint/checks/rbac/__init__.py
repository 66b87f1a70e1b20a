"""Accounts and rights that are missing when they are needed."""

from chartlint.checks.rbac import (
    dead_rule,
    escalation,
    hook_account,
    installer_rights,
    pod_rights,
    references,
    tiller,
)
from chartlint.model.rule import ReleaseRule, Rule

RULES: tuple[Rule, ...] = (
    ReleaseRule("rbac/dead-rule", dead_rule.check),
    ReleaseRule("rbac/escalation", escalation.check),
    ReleaseRule("rbac/helm-operator", pod_rights.helm_operator),
    ReleaseRule("rbac/hook-account", hook_account.check),
    ReleaseRule("rbac/installer-rights", installer_rights.check),
    ReleaseRule("rbac/kubectl", pod_rights.kubectl_rights),
    ReleaseRule("rbac/missing-account", references.missing_account),
    ReleaseRule("rbac/missing-role", references.missing_role),
    ReleaseRule("rbac/shared-service", tiller.shared_service),
    ReleaseRule("rbac/stray-subject", references.stray_subject),
    ReleaseRule("rbac/tiller", tiller.tiller),
    ReleaseRule("rbac/watch-scope", pod_rights.watch_scope),
)
