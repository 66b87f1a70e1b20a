"""What the rules on rights predict is what real Helm, kubectl and the API server do."""

import json
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from chartlint.analysis.rbac.kubectl import commands_in
from chartlint.documents.reader import read_all
from chartlint.kube.rbac.bindings import account_user
from chartlint.kube.rbac.rules import GROUP
from chartlint.kube.workloads import workloads_of
from chartlint.model.access import Access
from chartlint.model.unknown import UNKNOWN
from chartlint.system.install import CondaBuild
from tests.support import cli, oracle, pages, programs, rbac
from tests.support.control_plane import ControlPlane
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.rbac import Body, account, binding, hook, role, rule, thing, workload

RECORDS = rule("core", "secrets", "get list create update delete")
LIFE = "get create patch delete"
SETTINGS = thing("v1", "ConfigMap", "settings")


@pytest.mark.parametrize("name", ["rbac/installer-rights", "rbac/escalation"])
def test_the_installer_is_refused(name: str, control_plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
    page = pages.page(name)
    with Site(control_plane, helm, tmp_path) as site, prepared(site, page.failing) as example:
        site.assert_fails(site.deploy(example), site.predict(example).only(name).outcome)
    with Site(control_plane, helm, tmp_path) as site, prepared(site, page.fixed) as example:
        assert site.deploy(example).succeeded


def test_a_record_that_cannot_be_updated_stays_pending(
    control_plane: ControlPlane, helm4: Path, tmp_path: Path
) -> None:
    rules = [rule("core", "secrets configmaps", f"list {LIFE}")]
    with Site(control_plane, helm4, tmp_path) as site, prepared(site, installed_with(rules, SETTINGS)) as example:
        assert site.deploy(example).succeeded
        site.assert_fails(site.deploy(example), site.predict(example).only("rbac/installer-rights").outcome)


def test_a_binding_before_its_role_is_refused(control_plane: ControlPlane, helm3: Path, tmp_path: Path) -> None:
    rules = [RECORDS, rule(GROUP, "roles rolebindings", LIFE)]
    early = hook(binding("app", "shop", "Role/app", account("", "app")), "pre-install")
    with (
        Site(control_plane, helm3, tmp_path) as site,
        prepared(site, installed_with(rules, early, role("app", "shop"))) as example,
    ):
        site.assert_fails(site.deploy(example), site.predict(example).only("rbac/escalation").outcome)


def test_a_post_delete_hook_has_lost_its_account(control_plane: ControlPlane, helm3: Path, tmp_path: Path) -> None:
    job = hook(workload("Job", "tidy", account="app"), "post-delete")
    example = Example(chart_of(job, thing("v1", "ServiceAccount", "app")))
    with Site(control_plane, helm3, tmp_path) as site:
        assert site.deploy(example).succeeded
        attempt = site.helm("uninstall", site.release, "--timeout", "2s")
        site.assert_fails(attempt, site.predict(example).only("rbac/hook-account").outcome)


def test_a_pod_without_its_account_is_refused(control_plane: ControlPlane, helm3: Path, tmp_path: Path) -> None:
    oracle.prove("rbac/missing-account", control_plane, helm3, tmp_path)


@pytest.mark.parametrize(
    ("name", "runs_as", "access", "is_cured_by_permissions"),
    [
        ("dead-rule", "default", ("list", "networking.k8s.io", "ingresses", True), True),
        ("missing-role", "default", ("list", "", "pods", True), True),
        ("stray-subject", "scaler", ("list", "", "pods", True), True),
        ("kubectl", "default", ("patch", "apps", "deployments", True), True),
        ("tiller", "tiller", ("list", "", "configmaps", True), True),
        ("shared-service", "default", ("list", "", "configmaps", True), False),
        ("watch-scope", "default", ("list", "", "pods", False), False),
        ("helm-operator", "default", ("list", "", "secrets", False), False),
    ],
)
def test_the_install_works_and_the_pod_is_refused(
    name: str,
    runs_as: str,
    access: tuple[str, str, str, bool],
    is_cured_by_permissions: bool,
    control_plane: ControlPlane,
    helm4: Path,
    tmp_path: Path,
) -> None:
    """The other cures stop the program from asking."""
    page = pages.page(f"rbac/{name}")
    with Site(control_plane, helm4, tmp_path) as site:
        if name == "dead-rule":
            rbac.apply(control_plane, [binding("router", site.namespace, "Role/router", account("", "default"))])
        request = Access(*access[:3], site.namespace * access[3])
        for example, is_allowed in ((page.failing, False), (page.fixed, is_cured_by_permissions)):
            assert site.deploy(example).succeeded
            rbac.settle(control_plane)
            assert rbac.allows(control_plane, account_user(site.namespace, runs_as), request) == is_allowed


def test_the_printed_roles_last_a_whole_life(control_plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
    names = {"plural": "geese", "kind": "Goose"}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    with Site(control_plane, helm, tmp_path) as site:
        group, user = f"{site.namespace}.example.com", account_user(site.namespace, "deployer")
        crd = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"geese.{group}")
        crd["spec"] = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
        files = chart_of(
            thing(f"{group}/v1", "Goose", "gus"),
            role("app", site.namespace, rule("core", "pods", "*")),
            binding("app", site.namespace, "Role/app", account("", "default")),
            binding("view", site.namespace, "ClusterRole/view", account("", "default")),
            hook(workload("Job", "migrate"), "pre-upgrade"),
            hook(thing("v1", "ConfigMap", "probe"), "test"),
        )
        files["web/crds/geese.yaml"] = json.dumps(crd)
        files["web/templates/NOTES.txt"] = '{{ lookup "v1" "Namespace" "" "kube-system" | len }}'
        root = cli.write(tmp_path / "tree", files)
        major = "4.2" if "4." in helm.parts[-3] else "3.19"
        printed = cli.run(root, "rbac", "--wait", "--test", "-n", site.namespace, "--as", user, "--helm-version", major)
        objects = [each.value for each in read_all(printed.stdout) if each.value]
        rbac.apply(control_plane, objects)

        for step in (
            "install web web --wait",
            "test web",
            "upgrade web web --wait",
            "rollback web",
            "uninstall web --wait",
        ):
            attempt = site.helm(*step.split(), "--kube-as-user", user, cwd=root)
            assert attempt.succeeded, attempt.output
        rbac.remove(control_plane, [crd, *objects])


@pytest.mark.parametrize(
    "command",
    [
        "get deploy",
        "label deployment/web tier=front",
        "rollout restart deploy -l app=web",
        "scale deploy web --replicas 2",
        "wait deploy/web --for jsonpath={.kind}=Deployment --timeout 2s",
        "delete deploy -l app=web",
    ],
)
def test_kubectl_needs_each_request_and_no_other(command: str, control_plane: ControlPlane) -> None:
    kubectl = programs.program(CondaBuild("kubectl", "kubernetes-client", programs.KUBERNETES))
    namespace = control_plane.new_namespace()
    (job,) = workloads_of(rbac.release_of(workload("Job", "tidy", command=["kubectl", *shlex.split(command)])))
    (parsed,) = commands_in(next(job.containers()), namespace, rbac.MINOR)
    web = workload("Deployment", "web", namespace)
    web["metadata"]["labels"] = {"app": "web"}
    # One user for each request that is left out, and last one who lacks none.
    users = {f"{namespace}-{index}": left_out for index, left_out in enumerate([*parsed.requests, None])}
    objects = [web]
    for user, left_out in users.items():
        held = (request for request in parsed.requests if request != left_out)
        rules = [rule(each.group, each.resource, each.verb, each.name.replace(UNKNOWN, "")) for each in held]
        objects += [
            role(user, namespace, *rules),
            binding(user, namespace, f"Role/{user}", {"kind": "User", "name": user}),
        ]
    rbac.apply(control_plane, objects)

    for user, left_out in users.items():
        options = ["--kubeconfig", control_plane.kubeconfig, "--as", user, "-n", namespace]
        home = {"HOME": str(control_plane.kubeconfig.parent)}
        done = subprocess.run(
            [kubectl, *options, *shlex.split(command)], env=home, capture_output=True, text=True, timeout=120
        )
        assert (done.returncode == 0) == (left_out is None), (left_out, done.stderr)


def chart_of(*bodies: Body) -> dict[str, str]:
    return cli.chart({f"templates/{index}.yaml": json.dumps(body) for index, body in enumerate(bodies)}, at="web")


def installed_with(rules: list[Body], *bodies: Body) -> Example:
    tenant = [role("deployer", "shop", *rules), binding("deployer", "shop", "Role/deployer", account("", "deployer"))]
    files = chart_of(*bodies) | {f"cluster/{index}.yaml": json.dumps(each) for index, each in enumerate(tenant)}
    return Example(files, ("--as", account_user("shop", "deployer")))


@contextmanager
def prepared(site: Site, example: Example) -> Iterator[Example]:
    """Moved from the namespace `shop` to the site's, and with its `cluster/` applied."""
    files = {name: text.replace("shop", site.namespace) for name, text in example.files.items()}
    objects = [each.value for name, text in files.items() if name.startswith("cluster/") for each in read_all(text)]
    rbac.apply(site.plane, objects)
    yield Example(files, tuple(argument.replace("shop", site.namespace) for argument in example.arguments))
    rbac.remove(site.plane, objects)
