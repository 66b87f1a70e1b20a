"""`chartlint rbac`, and the rules on installers from files to findings."""

import json
from pathlib import Path
from textwrap import dedent

from chartlint.analysis.rbac.least_privilege import least_permissions, least_rules
from chartlint.deployers.interface import Flags
from chartlint.documents.reader import read_all
from chartlint.report import roles
from tests.support import cli, pages
from tests.support.rbac import Body, account, binding, cluster_of, release_of, role, rule, thing, workload

AS = ("--namespace", "shop", "--as", "system:serviceaccount:shop:deployer")


def rules_for(*bodies: Body) -> list[tuple[str, ...]]:
    rules = least_rules(least_permissions(release_of(*bodies), cluster_of(helm="3.19"), Flags()))
    return [
        (least.namespace, " ".join(least.resources + least.names + least.urls), " ".join(least.verbs))
        for least in rules[1:]
    ]


def flux_tree(*plain: Body, **spec: object) -> dict[str, str | bytes | None]:
    source = thing("source.toolkit.fluxcd.io/v1", "GitRepository", "apps", "shop")
    source["spec"] = {"interval": "10m", "url": "https://git.example.com/apps"}
    chart = {"spec": {"chart": "./web", "sourceRef": {"kind": "GitRepository", "name": "apps"}}}
    release = thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "shop")
    release["spec"] = {"interval": "10m", "chart": chart, **spec}
    files = {
        f"cluster/{index}.yaml": json.dumps(body, indent=1) for index, body in enumerate([source, release, *plain])
    }
    return cli.chart({"templates/web.yaml": json.dumps(workload("Deployment", "web"))}, at="web") | files


def test_missing_prints_what_fixes_the_finding(tmp_path: Path) -> None:
    pages.page("rbac/installer-rights").failing.write(tmp_path)

    printed = cli.run(tmp_path, "rbac", "--missing", *AS)

    assert (printed.code, printed.stderr) == (0, "")
    assert printed.stdout == dedent("""\
        # What ServiceAccount shop/deployer lacks for web, with Helm 3 and Helm 4.
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata:
          name: shop-web-installer-extra
          namespace: shop
        rules:
          # to manage ConfigMap settings
          - apiGroups: [""]
            resources: [configmaps]
            verbs: [get]
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata:
          name: shop-web-installer-extra
          namespace: shop
        roleRef:
          apiGroup: rbac.authorization.k8s.io
          kind: Role
          name: shop-web-installer-extra
        subjects:
          - kind: ServiceAccount
            name: deployer
            namespace: shop
        """)
    cli.write(tmp_path, {"cluster/extra.yaml": printed.stdout})
    assert cli.check(tmp_path, *AS).findings == []
    assert cli.run(tmp_path, "rbac", "--missing", *AS).stdout.endswith("# Nothing is missing.\n")


def test_stock_flux_gets_an_account_proposed_that_then_suffices(tmp_path: Path) -> None:
    printed = cli.run(cli.write(tmp_path, flux_tree()), "rbac", "--offline", "--flux-version", "2.7").stdout

    assert "`serviceAccountName: web-installer`" in printed
    cli.write(tmp_path, flux_tree(serviceAccountName="web-installer") | {"cluster/roles.yaml": printed})
    report = cli.check(tmp_path, "--flux-version", "2.7")
    assert (report.of("rbac/"), report.unchecked) == ([], [])
    cli.write(tmp_path, {"cluster/roles.yaml": printed.replace("replicasets", "daemonsets")})
    finding = cli.check(tmp_path, "--flux-version", "2.7").only("rbac/installer-rights")
    assert (finding.level, finding.file) == ("error", "web/templates/web.yaml")
    assert "has no permission to list replicasets.apps in namespace shop" in finding.message
    assert {other.file for other in finding.related} == {"cluster/roles.yaml", "cluster/1.yaml"}


def test_what_only_an_upgrade_renders_counts(tmp_path: Path) -> None:
    late = "{{ if .Release.IsUpgrade }}\n" + json.dumps(thing("v1", "Service", "late")) + "\n{{ end }}"
    cli.write(pages.page("rbac/installer-rights").fixed.write(tmp_path), {"web/templates/late.yaml": late})

    finding = cli.check(tmp_path, *AS).only("rbac/installer-rights")

    assert finding.file == "web/templates/late.yaml"
    assert finding.message.endswith("services in namespace shop, so the upgrade fails")


def test_a_chart_that_does_not_render_is_left_out(tmp_path: Path) -> None:
    printed = cli.run(cli.write(tmp_path, cli.chart({"templates/a.yaml": "{{ fail `no` }}"})), "rbac")

    assert (printed.code, printed.stdout) == (1, "")
    assert " is left out: " in printed.stderr


def test_own_roles_are_held_and_foreign_ones_bound() -> None:
    app = account("shop", "app")
    bindings = [binding("a", "shop", "ClusterRole/app", app), binding("b", "shop", "ClusterRole/view", app)]

    assert rules_for(role("app", "", rule("core", "pods", "*"), rule("core", "pods", "get", "a")), *bindings) == [
        ("", "clusterroles", "get create patch delete"),
        ("shop", "rolebindings", "get create patch delete"),
        ("", "pods", "*"),
        ("shop", "clusterroles view", "bind"),
    ]


def test_no_role_waits_in_a_namespace_that_the_chart_creates() -> None:
    assert rules_for(thing("v1", "Namespace", "new"), thing("v1", "ConfigMap", "a", "new")) == [
        ("", "namespaces new", "get patch delete"),
        ("", "namespaces", "create"),
        ("", "configmaps", "get create patch delete"),
    ]


def test_names_stay_text() -> None:
    odd = ["no", "1e3", "a: b\n- c", "#\x1b[31m", "é😀"]
    hostile = role("x\nkind: Secret", "shop", rule("core", "pods", "get") | {"resourceNames": odd})
    rules = least_rules(least_permissions(release_of(hostile), cluster_of(), Flags()))

    text = roles.write("on", "a\nb", rules, ["c\nd: e"], with_account=False)

    new_role, new_binding = (document.value for document in read_all(text) if document.value)
    assert (new_role["kind"], new_role["metadata"]["name"], new_binding["subjects"][0]["name"]) == (
        "Role",
        "on",
        "a\nb",
    )
    assert sorted(name for entry in new_role["rules"] for name in entry.get("resourceNames", ())) == sorted(odd)
