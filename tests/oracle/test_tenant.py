"""A tenant that has exactly the output of `chartlint rbac` can apply its folder and install its release."""

from tests.support import cli, rbac
from tests.support.control_plane import ControlPlane
from tests.support.flux import cluster_set, config_map, joined, release, yaml
from tests.support.flux_crds import install_flux
from tests.support.rbac import account, binding, role, rule, thing, workload

USER = "system:serviceaccount:shop:tenant"
ONBOARDING = (thing("v1", "Namespace", "shop"), thing("v1", "ServiceAccount", "tenant", "shop"))
FOLDER = joined(
    config_map("settings", "shop", color="blue"),
    yaml(workload("Deployment", "worker", "shop")),
    yaml(role("reader", "shop", rule("core", "endpoints", "get"))),
    yaml(binding("reader", "shop", "Role/reader", account("shop", "default"))),
    release("web", "shop", serviceAccountName="tenant"),
)


def repository(root):
    files = {
        "clusters/prod/onboarding.yaml": yaml(*ONBOARDING),
        "apps/all.yaml": FOLDER,
        "charts/web/templates/web.yaml": yaml(workload("StatefulSet", "web")),
    }
    return cluster_set(root, files, namespace="shop", serviceAccountName="tenant")


def test_the_printed_roles_are_enough(tmp_path, helm4):
    root = repository(tmp_path)
    roles = cli.run(root, "rbac", "--offline", "--flux-version=2.9").stdout
    apply = ("apply", "--server-side", "--as", USER, "--filename", root / "apps")
    upgrade = ("upgrade", "--install", "web", root / "charts/web", "--namespace=shop", "--kube-as-user", USER)

    with ControlPlane() as plane:
        install_flux(plane, 9)
        rbac.apply(plane, ONBOARDING)
        assert plane.kubectl(*apply).stderr.count("Forbidden") == 5

        plane.kubectl("apply", "--filename=-", stdin=roles).check_returncode()
        rbac.settle(plane)
        steps = [plane.kubectl(*apply), plane.helm(helm4, *upgrade), plane.helm(helm4, *upgrade)]
        steps.append(plane.kubectl("delete", "--wait=false", *apply[2:]))
        assert [step.stderr for step in steps if step.returncode] == []

    assert cli.check(cli.write(root, {"clusters/prod/roles.yaml": roles}), "--flux-version=2.9").of("rbac/") == []
