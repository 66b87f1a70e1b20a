"""The webhook's chart and image."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from chartlint import __version__
from tests.support import cli, rbac
from tests.support.changes import KEEP, claim, deployment, manifest
from tests.support.flux_examples import flux_object
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.webhook import CHART, CONFIGURATION, Server, Webhook, review_of

ROOT = CHART.parents[1]
ENFORCE = "mode=enforce,rights.readReleases=false"
NETWORK_POLICY = "networkPolicy.enabled=true,networkPolicy.from[0].ipBlock.cidr=10.0.0.0/28"
EVERYTHING_BUILT_IN = f"autoscaling.enabled=true,rights.readReleases=true,failurePolicy=Fail,{NETWORK_POLICY}"
EVERYTHING = f"{EVERYTHING_BUILT_IN},serviceMonitor.enabled=true"


@pytest.mark.parametrize("values", ["mode=warn", EVERYTHING, "certManager.enabled=true", "config=version: 1"])
def test_the_chart_passes_chartlint(values):
    report = cli.check(ROOT, CHART, "--namespace=chartlint", "--set", values, "--kube-version=1.34")

    assert report.summary.releases == 1
    assert report.findings == []


def test_the_chart_is_of_this_version():
    assert f'appVersion: "{__version__}"' in (CHART / "Chart.yaml").read_text()


@pytest.mark.parametrize("values", ["mode=deny", "replica=3", "timeoutSeconds=31"])
def test_the_schema_rejects_a_wrong_value(values):
    assert cli.check(ROOT, CHART, "--set", values).of("chart/values-schema")


def installed(plane, helm, values):
    return plane.helm(helm, "install", "chartlint", CHART, "--dry-run=client", "--set", values)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [("mode=enforce", "needs rights.readReleases"), ("networkPolicy.enabled=true", "needs networkPolicy.from")],
)
def test_a_choice_that_is_left_open_is_rejected(plane, helm, values, complaint):
    assert complaint in installed(plane, helm, values).stderr


@pytest.mark.parametrize(("choice", "note"), [("true", "may read every Secret"), ("false", "CAN DELETE A PVC")])
def test_the_notes_say_what_reading_releases_means(plane, helm, choice, note):
    notes = installed(plane, helm, f"mode=enforce,rights.readReleases={choice}").stdout.partition("NOTES:")[2]

    assert f"rights.readReleases is {choice}" in notes and note in notes


def test_a_render_without_a_cluster_has_a_new_secret_path_unless_one_is_given(plane, helm3):
    def path(values="mode=warn"):
        return re.search(r"path: /validate/(\w+)", installed(plane, helm3, values).stdout)[1]

    assert path() != path()
    assert path(f"pathSecret={'a' * 32}") == "a" * 32


def test_the_certificate_and_the_secret_path_last_through_an_upgrade(plane, helm):
    def deploy(*flags):
        done = plane.helm(helm, "upgrade", "-i", "chartlint", CHART, "-n", "chartlint", "--create-namespace", *flags)
        assert done.returncode == 0, done.stderr
        bundles = {webhook["clientConfig"]["caBundle"] for webhook in plane.get(CONFIGURATION)["webhooks"]}
        paths = {webhook["clientConfig"]["service"]["path"] for webhook in plane.get(CONFIGURATION)["webhooks"]}
        return plane.get("/api/v1/namespaces/chartlint/secrets/chartlint-tls")["data"], bundles, paths

    pair, bundles, (path,) = deploy()
    try:
        assert bundles == {pair["ca.crt"]}
        # With no replica to answer, its own namespace being exempt is what lets the last one through.
        assert deploy("--set", EVERYTHING_BUILT_IN) == deploy("--set", ENFORCE) == (pair, bundles, {path})
        assert re.fullmatch("/validate/[a-z0-9]{48}", path)
    finally:
        plane.helm(helm, "uninstall", "chartlint", "-n", "chartlint")


def test_without_the_permission_to_read_releases_it_does_what_it_can(plane, helm3, tmp_path):
    def deploy(*objects, flags=()):
        return site.deploy(Example(cli.chart({"templates/all.yaml": "---\n".join(objects)})), *flags)

    with Webhook(plane, tmp_path / "pod", mode="enforce", rights={"readReleases": False}) as webhook:
        site = Site(plane, helm3, tmp_path)
        assert "error[chart/invalid-field]" in deploy(deployment(name="Web")).output
        assert deploy(deployment(), claim()).succeeded

        upgrades = [deploy(deployment()), deploy(deployment())]

        assert [(upgrade.succeeded, "chartlint" in upgrade.output) for upgrade in upgrades] == [(True, False)] * 2
        assert webhook.log.count("no permission to list Secrets") == 1

        # It cannot see that the object exists, so it cannot know that the installer needs to create it.
        site = Site(plane, helm3, tmp_path)
        rules = rbac.rule("core", "secrets", "*"), rbac.rule("core", "configmaps", "get patch")
        binding = rbac.binding("deployer", site.namespace, "Role/deployer", {"kind": "User", "name": "deployer"})
        existing = rbac.thing("v1", "ConfigMap", "settings", site.namespace)
        rbac.apply(plane, [rbac.role("deployer", site.namespace, *rules), binding, existing])
        adoption = deploy(manifest("ConfigMap", "settings"), flags=["--take-ownership", "--kube-as-user=deployer"])
        assert adoption.succeeded, adoption.output


def test_a_broken_rollback_is_denied_where_the_config_makes_it_an_error(plane, helm3, helm4, tmp_path):
    config = "version: 1\nrules: {keep/dropped-object: error}\n"
    with Webhook(plane, tmp_path / "pod", mode="enforce", rights={"readReleases": True}, config=config):
        for helm in (helm3, helm4):
            site = Site(plane, helm, tmp_path)
            assert site.deploy(Example(cli.chart({"templates/all.yaml": claim(metadata=KEEP)}))).succeeded

            upgrade = site.deploy(Example(cli.chart({"templates/all.yaml": deployment()})))

            assert not upgrade.succeeded and "error[keep/dropped-object]" in upgrade.output


def test_the_dockerfiles_steps_give_a_server(tmp_path):
    """No container engine is needed: `tmp_path` stands for the image's root."""
    steps = re.findall(r"^([A-Z]+) (.*)$", (ROOT / "webhook/Dockerfile").read_text(), re.M)

    def rooted(words):
        return [re.sub(r"^/", f"{tmp_path}/", word) for word in words]

    for verb, rest in steps:
        words = rooted(shlex.split(rest))
        if verb == "COPY" and not rest.startswith("--from"):
            (tmp_path / "source").mkdir(exist_ok=True)
            for source in (ROOT / word for word in words[:-1]):
                (shutil.copytree if source.is_dir() else shutil.copy)(source, words[-1])
        elif verb == "RUN":
            command = [sys.executable if word == "python" else word for word in words]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
    shutil.rmtree(tmp_path / "source")
    last = dict(steps)
    subcommand, *options = json.loads(last["CMD"])

    # The last --host counts, and that is loopback.
    options = [option.replace("=/", f"={tmp_path}/") for option in options]
    with Server(tmp_path, *options, command=rooted(json.loads(last["ENTRYPOINT"]))) as server:
        response = server.review(review_of(flux_object("HelmRelease", dependsOn=[{"name": "web"}])))

    assert "release/dependency-cycle" in response["warnings"][0]
    assert (subcommand, last["USER"]) == ("serve", "65532:65532")
