"""The webhook's chart and image."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from chartlint import __version__
from tests.support import cli
from tests.support.changes import claim, deployment
from tests.support.flux_examples import flux_object
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.webhook import CHART, CONFIGURATION, Server, Webhook, review_of

ROOT = CHART.parents[1]
EVERYTHING = "autoscaling.enabled=true,serviceMonitor.enabled=true,rights.readReleases=true,failurePolicy=Fail"


@pytest.mark.parametrize("values", ["mode=warn", EVERYTHING, "certManager.enabled=true", "config=version: 1"])
def test_the_chart_passes_chartlint(helm, values):
    report = cli.check(ROOT, CHART, "--namespace=chartlint", "--set", values, "--kube-version=1.34")

    assert report.summary.releases == 1
    assert report.findings == []


def test_the_chart_is_of_this_version():
    assert f'appVersion: "{__version__}"' in (CHART / "Chart.yaml").read_text()


@pytest.mark.parametrize("values", ["mode=deny", "replica=3", "timeoutSeconds=31"])
def test_the_schema_refuses_a_wrong_value(values):
    assert cli.check(ROOT, CHART, "--set", values).of("chart/values-schema")


def test_the_certificate_lasts_through_an_upgrade(plane, helm):
    def deploy(*flags):
        done = plane.helm(helm, "upgrade", "-i", "chartlint", CHART, "-n", "chartlint", "--create-namespace", *flags)
        assert done.returncode == 0, done.stderr
        bundles = {each["clientConfig"]["caBundle"] for each in plane.get(CONFIGURATION)["webhooks"]}
        return plane.get("/api/v1/namespaces/chartlint/secrets/chartlint-tls")["data"], bundles

    pair, bundles = deploy()
    try:
        assert bundles == {pair["ca.crt"]}
        # With no replica to answer, its own namespace being exempt is what lets the last one through.
        assert deploy("--set", "failurePolicy=Fail") == deploy("--set", "mode=enforce") == (pair, bundles)
    finally:
        plane.helm(helm, "uninstall", "chartlint", "-n", "chartlint")


def test_without_the_right_to_read_releases_it_does_what_it_can(plane, helm3, tmp_path):
    def deploy(*objects):
        return site.deploy(Example(cli.chart({"templates/all.yaml": "---\n".join(objects)})))

    with Webhook(plane, tmp_path / "pod", mode="enforce"), Site(plane, helm3, tmp_path) as site:
        assert "error[chart/invalid-field]" in deploy(deployment(name="Web")).output
        assert deploy(deployment(), claim()).succeeded

        blind = deploy(deployment())

        assert blind.succeeded and "it was not compared with its last revision" in blind.output


def test_the_dockerfiles_steps_give_a_server(tmp_path):
    """No container engine is needed: `tmp_path` stands for the image's root."""
    steps = re.findall(r"^([A-Z]+) (.*)$", (ROOT / "webhook/Dockerfile").read_text(), re.M)

    def rooted(words):
        return [re.sub(r"^/", f"{tmp_path}/", word) for word in words]

    for verb, rest in steps:
        words = rooted(shlex.split(rest))
        if verb == "COPY" and not rest.startswith("--from"):
            (tmp_path / "source").mkdir(exist_ok=True)
            for source in (ROOT / each for each in words[:-1]):
                (shutil.copytree if source.is_dir() else shutil.copy)(source, words[-1])
        elif verb == "RUN":
            command = [sys.executable if word == "python" else word for word in words]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
    shutil.rmtree(tmp_path / "source")
    last = dict(steps)
    subcommand, *options = json.loads(last["CMD"])

    # The last --host counts, and that is loopback.
    with Server(
        tmp_path, *(x.replace("=/", f"={tmp_path}/") for x in options), command=rooted(json.loads(last["ENTRYPOINT"]))
    ) as server:
        response = server.review(review_of(flux_object("HelmRelease", dependsOn=[{"name": "web"}])))

    assert "release/dependency-cycle" in response["warnings"][0]
    assert (subcommand, last["USER"]) == ("serve", "65532:65532")
