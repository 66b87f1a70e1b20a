"""Predictions under Argo CD, against its helm command line and kubectl's apply on a real API server."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import cli, pages
from tests.support.argocd import marks, runner, syncing
from tests.support.changes import manifest, only_if
from tests.support.control_plane import ControlPlane

SERVER_SIDE = "ServerSideApply=true"
BUDGET = manifest("PodDisruptionBudget", "a", rest="spec: {minAvailable: 1}", api_version="policy/v1beta1")
RECREATE = runner("Deployment").replace("  replicas", "  strategy: {type: Recreate}\n  replicas")


@dataclass
class Sync:
    """One Application of a chart with one template."""

    plane: ControlPlane
    helm: Path
    root: Path
    namespace: str
    apis: list[str]

    def predict(self, template: str, *options: str) -> cli.Report:
        """Compares with the template of the call before."""
        base = ("--base", "HEAD") if (self.root / ".git").exists() else ()
        cli.write(self.root, syncing("web", *options) | cli.chart({"templates/a.yaml": template}, "web"))
        report = cli.check(self.root, "--kube-version", self._version, "--jobs", "1", *base)
        cli.commit(self.root)
        return report

    def run(self, *flags: str) -> subprocess.CompletedProcess[str]:
        """Argo CD's client-side apply leaves field validation to the server's default, which only warns."""
        names = ("--name-template", "web", "--namespace", self.namespace)
        apis = (word for api in self.apis for word in ("--api-versions", api))
        arguments = ("template", ".", *names, "--kube-version", self._version, *apis, "--include-crds")
        rendered = self.plane.helm(self.helm, *arguments, cwd=self.root / "web")
        assert rendered.returncode == 0, rendered.stderr
        return self.kubectl("apply", "--validate=warn", *flags, "-f", "-", stdin=rendered.stdout)

    def assert_fails(self, outcome: str, *flags: str) -> None:
        done = self.run(*flags)
        assert done.returncode and outcome and all(part.strip() in done.stderr for part in outcome.split("…")), done

    def kubectl(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return self.plane.kubectl(*args, "--namespace", self.namespace, stdin=stdin)

    def field(self, name: str, path: str) -> str:
        return self.kubectl("get", name, "-o", f"jsonpath={{{path}}}").stdout

    @property
    def _version(self) -> str:
        return self.plane.version.partition("-")[0].removeprefix("v")


@pytest.fixture(scope="module")
def apis(control_plane: ControlPlane) -> list[str]:
    groups = control_plane.get("/apis")["groups"]
    versions = ["v1", *(version["groupVersion"] for group in groups for version in group["versions"])]
    listed = {version: control_plane.get(f"/api{'s' * ('/' in version)}/{version}") for version in versions}
    return [*versions, *(f"{version}/{api['kind']}" for version in versions for api in listed[version]["resources"])]


@pytest.fixture
def sync(control_plane: ControlPlane, helm4: Path, tmp_path: Path, apis: list[str]) -> Sync:
    return Sync(control_plane, helm4, tmp_path, control_plane.new_namespace(), apis)


def test_a_guard_must_name_the_kind(sync: Sync) -> None:
    found = sync.predict(only_if('.Capabilities.APIVersions.Has "policy/v1beta1"', BUDGET)).only("skew/removed-api")
    assert found.help.startswith('test for "policy/v1beta1/PodDisruptionBudget"')
    sync.assert_fails("no matches for kind")

    guarded = only_if('.Capabilities.APIVersions.Has "policy/v1beta1/PodDisruptionBudget"', BUDGET)
    assert sync.predict(manifest("Secret", "a") + "---\n" + guarded).findings == []
    assert sync.run().returncode == 0


def test_lookup_guards_no_password(sync: Sync) -> None:
    guarded = pages.page("upgrade/regenerated-secret").fixed.files["templates/secret.yaml"]
    assert "`lookup` finds nothing" in sync.predict(guarded).only("upgrade/regenerated-secret").label

    passwords = {sync.run().returncode or sync.field("secret/db-auth", ".data.password") for _ in range(2)}

    assert len(passwords) == 2


@pytest.mark.parametrize(("size", "fits"), [(261_800, True), (262_100, False)])
def test_the_limit_of_client_side_apply(sync: Sync, size: int, fits: bool) -> None:
    report = sync.predict(
        manifest("ConfigMap", "a", rest=f'data: {{a: "{{{{ repeat {size - 600} "x" }}}}{"<" * 100}"}}')
    )

    if fits:
        assert (report.findings, sync.run().returncode) == ([], 0)
    else:
        sync.assert_fails(report.only("chart/too-large-to-apply").outcome)
        assert sync.run("--server-side").returncode == 0


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        ("skew/unknown-field", "", runner("Deployment", spec="hostNetwerk: true")),
        ("chart/duplicate-entry", "", runner("Deployment", container="env: [{name: A}, {name: A}]")),
        ("upgrade/recreate-strategy", runner("Deployment"), RECREATE),
    ],
    ids=["field", "entry", "strategy"],
)
@pytest.mark.parametrize("options", [(), (SERVER_SIDE,)])
def test_what_only_server_side_apply_rejects(
    sync: Sync, rule: str, before: str, after: str, options: tuple[str, ...]
) -> None:
    flags = ("--server-side", "--force-conflicts") if options else ()
    if before:
        sync.predict(before, *options)
        assert sync.run(*flags).returncode == 0

    errors = [finding for finding in sync.predict(after, *options).findings if finding.level == "error"]

    assert [error.rule for error in errors] == [rule] * len(options)
    if errors:
        sync.assert_fails(errors[0].outcome, *flags)
    else:
        assert sync.run().returncode == 0


def test_a_nameless_entry_blocks_the_second_sync(sync: Sync) -> None:
    finding = sync.predict(runner("Deployment", spec='imagePullSecrets: [{name: ""}]')).only("upgrade/nameless-entry")

    assert (finding.level, sync.run().returncode) == ("error", 0)
    sync.assert_fails(finding.outcome)


def test_the_revision_renames_no_job(sync: Sync) -> None:
    def job(image: str, metadata: str = "") -> str:
        return runner("Job", metadata, image).replace("name: job", "name: job-{{ .Release.Revision }}")

    sync.predict(job("a"))
    assert sync.run().returncode == 0
    sync.assert_fails(sync.predict(job("b")).only("upgrade/immutable-field").outcome)

    assert sync.predict(job("c", marks(sync_options="Force=true"))).findings == []
    assert sync.run("--force").returncode == 0


def test_a_sync_resets_the_replicas(sync: Sync) -> None:
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "deployment"}
    spec = f"spec: {json.dumps({'maxReplicas': 5, 'scaleTargetRef': target})}"
    scaler = manifest("HorizontalPodAutoscaler", "a", rest=spec, api_version="autoscaling/v2")
    finding = sync.predict(f"{runner('Deployment')}---\n{scaler}").only("upgrade/replicas-conflict")
    assert finding.message.endswith("each sync resets the replicas")

    steps = [sync.run(), sync.kubectl("scale", "deployment/deployment", "--replicas=4"), sync.run()]

    assert [step.returncode for step in steps] == [0, 0, 0]
    assert sync.field("deployment/deployment", ".spec.replicas") == "2"
