"""A baseline entry for one missing permission does not hide another at the same place."""

from chartlint.checks.rbac import hook_account, installer_rights
from chartlint.model.release import Operation
from tests.support.rbac import account, binding, cluster_of, hook, release_of, role, rule, thing, workload


def problem_with(verbs: str):
    release = release_of(thing("v1", "ConfigMap", "settings"), installer="system:serviceaccount:shop:deployer")
    own = role("deployer", "shop", rule("core", "secrets", "*"), rule("core", "configmaps", verbs))
    cluster = cluster_of([own, binding("deployer", "shop", "Role/deployer", account("", "deployer"))], helm="3.19")
    (problem,) = installer_rights.check.check(release, cluster)
    return problem


def test_each_missing_permission_has_its_own_key() -> None:
    no_patch, no_delete = problem_with("get create delete"), problem_with("get create patch")

    assert no_patch.at.path == no_delete.at.path
    assert no_patch.key != no_delete.key
    assert (no_patch.operation, no_delete.operation) == (Operation.UPGRADE, Operation.UNINSTALL)


def test_a_hook_fails_at_the_first_of_its_operations() -> None:
    def operation(events: str) -> Operation | None:
        job = hook(workload("Job", "clean", account="cleaner"), events)
        (problem,) = hook_account.check.check(release_of(thing("v1", "ServiceAccount", "cleaner"), job), cluster_of())
        return problem.operation

    assert operation("post-delete") is Operation.UNINSTALL
    assert operation("post-delete,pre-install") is Operation.INSTALL
