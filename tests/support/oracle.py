"""Deploying an example with real helm on the control plane, to hold a finding's `outcome` against what happens.

A rule whose page fails at the install, or with `## Before` at the upgrade, needs one line:

    def test_my_rule(control_plane, helm, tmp_path):
        oracle.prove("family/name", control_plane, helm, tmp_path)

Anything else takes its own steps in a `Site`, as tests/oracle/test_first_rules.py does for a rollback.
"""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

from tests.support import cli, pages
from tests.support.control_plane import ApiError, ControlPlane
from tests.support.pages import Example

# The options of `chartlint check` that mean the same to helm.
_FOR_HELM = {"--values": "--values", "-f": "--values", "--set": "--set", "--as": "--kube-as-user"}


@dataclass(frozen=True)
class Attempt:
    succeeded: bool
    output: str


class Site:
    """One release in a namespace of its own, which is uninstalled at the end of the `with` block."""

    def __init__(self, plane: ControlPlane, helm: Path, directory: Path, release: str = "web") -> None:
        self.plane, self.release = plane, release
        self.namespace = plane.new_namespace()
        self._helm, self._directory = helm, directory

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.helm("uninstall", self.release, "--no-hooks")

    def predict(self, example: Example, *more: str) -> cli.Report:
        """What chartlint says of the example for this cluster, Helm, namespace and release name."""
        helm = subprocess.check_output([self._helm, "version", "--template", "{{.Version}}"], text=True)
        target = ("--kube-version", self.plane.version.partition("-")[0], "--helm-version", helm)
        names = ("--namespace", self.namespace, "--release-name", self.release)
        return example.check(self._new_directory(), *target, *names, *more)

    def deploy(self, example: Example, *more: str) -> Attempt:
        """`helm upgrade --install` of the example's outermost chart, with the values and user of its command."""
        root = cli.write(self._new_directory(), {name: text.encode() for name, text in example.files.items()})
        chart = min((file.parent for file in root.rglob("Chart.yaml")), key=lambda directory: len(directory.parts))
        pairs = zip(example.arguments, example.arguments[1:], strict=False)
        options = [word for option, value in pairs if option in _FOR_HELM for word in (_FOR_HELM[option], value)]
        return self.helm("upgrade", "--install", self.release, chart, *options, *more, cwd=root)

    def helm(self, *args: str | Path, cwd: Path | None = None) -> Attempt:
        """Any helm command in this namespace. Meanwhile the Pods of hooks succeed, as if a node ran them."""
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self.plane.helm, self._helm, *args, "--namespace", self.namespace, cwd=cwd)
            while not wait([running], timeout=0.3).done:
                self._finish_pods()
        done = running.result()
        return Attempt(done.returncode == 0, done.stderr + done.stdout)

    def assert_fails(self, attempt: Attempt, outcome: str) -> None:
        """`outcome`, in which `…` is any text, must be in helm's error or, if that is a timeout, in an event."""
        assert outcome, "the finding predicts no outcome"
        assert not attempt.succeeded, attempt.output
        words = re.compile(".*".join(map(re.escape, outcome.split("…"))), re.S)
        if not words.search(attempt.output):
            assert re.search("timed out|deadline exceeded", attempt.output), f"{outcome!r} is not in: {attempt.output}"
            self.plane.wait_for(f"an event with {outcome!r}", lambda: any(map(words.search, self.events())))

    def events(self) -> list[str]:
        return [each["message"] for each in self.plane.get(f"/api/v1/namespaces/{self.namespace}/events")["items"]]

    def _finish_pods(self) -> None:
        pods = f"/api/v1/namespaces/{self.namespace}/pods"
        for pod in self.plane.get(pods)["items"]:
            if pod["spec"]["restartPolicy"] != "Always" and pod["status"]["phase"] == "Pending":
                with suppress(ApiError):  # it may be gone by now
                    status = {"status": {"phase": "Succeeded"}}
                    self.plane.request("PATCH", f"{pods}/{pod['metadata']['name']}/status", status)

    def _new_directory(self) -> Path:
        return Path(mkdtemp(dir=self._directory))


def prove(
    rule: str, plane: ControlPlane, helm: Path, directory: Path, *, outcome: str = "", hangs: bool = False
) -> None:
    """The failing example of the rule's page fails as its finding predicts, and the mended one deploys.

    `outcome` stands in for the finding's own. `hangs` is for a fault that helm only waits on, and cuts that short.
    """
    page = pages.page(rule)
    with Site(plane, helm, directory) as site:
        findings = site.predict(page.failing).of(rule)
        assert findings, f"the failing example gives no {rule} on this cluster and Helm"
        attempt = _deploy_over_before(site, page.failing, *(["--timeout", "3s"] if hangs else []))
        site.assert_fails(attempt, outcome or findings[0].outcome)
    with Site(plane, helm, directory) as site:
        attempt = _deploy_over_before(site, page.fixed)
        assert attempt.succeeded, attempt.output


def _deploy_over_before(site: Site, example: Example, *more: str) -> Attempt:
    if example.before:
        first = site.deploy(Example(example.before.files, example.arguments))
        assert first.succeeded, first.output
    return site.deploy(example, *more)
