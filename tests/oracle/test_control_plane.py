import json
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest

from tests.support import programs
from tests.support.control_plane import ApiError, ControlPlane

WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"


def test_runs_the_pinned_kubernetes(control_plane: ControlPlane) -> None:
    assert control_plane.version.startswith("v1.34.3")


def test_helm_installs_into_it_whatever_the_environment_says(
    control_plane: ControlPlane, helm: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("HELM_DRIVER", "memory")
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.0.0}")
    (tmp_path / "templates/map.yaml").write_text(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"
        "data:\n  kube: {{ .Capabilities.KubeVersion.Minor | quote }}"
    )
    namespace = control_plane.new_namespace()

    result = control_plane.helm(helm, "install", "web", ".", "--namespace", namespace, cwd=tmp_path)

    assert result.returncode == 0, result.stderr
    assert control_plane.get(f"/api/v1/namespaces/{namespace}/configmaps/web")["data"] == {"kube": "34"}
    records = control_plane.get(f"/api/v1/namespaces/{namespace}/secrets")["items"]
    assert [record["metadata"]["name"] for record in records] == ["sh.helm.release.v1.web.v1"]


def test_a_refusal_carries_its_status_and_reason(control_plane: ControlPlane) -> None:
    maps = f"/api/v1/namespaces/{control_plane.new_namespace()}/configmaps"
    control_plane.request("POST", maps, {"metadata": {"name": "fixed"}, "immutable": True})

    with pytest.raises(ApiError, match="field is immutable") as rejection:
        control_plane.request("PATCH", f"{maps}/fixed", {"data": {"a": "b"}})

    assert rejection.value.status == 422


@pytest.mark.parametrize(("role", "allowed"), [("admin", True), ("view", False)])
def test_enforces_aggregated_roles(control_plane: ControlPlane, role: str, allowed: bool) -> None:
    namespace = control_plane.new_namespace()
    binding = {
        "metadata": {"name": "deployer"},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "User", "name": "deployer"}],
    }
    control_plane.request("POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings", binding)

    def may(verb: str) -> bool:
        attributes = {"namespace": namespace, "verb": verb, "resource": "configmaps"}
        review = {"spec": {"user": "deployer", "resourceAttributes": attributes}}
        answer = control_plane.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return bool(answer["status"]["allowed"])

    control_plane.wait_for("the binding", lambda: may("get"))
    assert may("create") is allowed


def test_a_job_creates_a_pod_that_stays_pending(control_plane: ControlPlane) -> None:
    namespace = control_plane.new_namespace()
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]}}
    job = {"metadata": {"name": "migrate"}, "spec": {"template": pod}}
    pods = f"/api/v1/namespaces/{namespace}/pods"

    control_plane.request("POST", f"/apis/batch/v1/namespaces/{namespace}/jobs", job)

    control_plane.wait_for("the Job's Pod", lambda: control_plane.get(pods)["items"])
    assert [pod["status"]["phase"] for pod in control_plane.get(pods)["items"]] == ["Pending"]


def test_a_webhook_service_is_reached_only_through_endpoints(control_plane: ControlPlane) -> None:
    namespace = control_plane.new_namespace()
    # Headless, so that there is no address to dial even if the guard is lost.
    service = {"metadata": {"name": "hook"}, "spec": {"clusterIP": "None", "ports": [{"port": 443}]}}
    control_plane.request("POST", f"/api/v1/namespaces/{namespace}/services", service)
    client = {"service": {"namespace": namespace, "name": "hook"}}

    # The server takes a moment to learn of a new Service.
    rejections = (webhook_rejection(control_plane, namespace, client) for _ in range(20))
    assert "no endpoints available" in next(text for text in rejections if "not found" not in text)


def test_a_webhook_url_is_not_dialled(control_plane: ControlPlane) -> None:
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        # Go does not count 0.0.0.0 as loopback, yet without the guard it would only lead to the socket above.
        url = f"https://0.0.0.0:{own.getsockname()[1]}"
        rejection = webhook_rejection(control_plane, control_plane.new_namespace(), {"url": url})

    assert "proxyconnect" in rejection


def test_another_version_runs_beside_it_and_is_torn_down(control_plane: ControlPlane) -> None:
    with ControlPlane("1.25.3") as other:
        assert other.version.startswith("v1.25.")
        port = port_of(other.kubeconfig)
        assert port != port_of(control_plane.kubeconfig)

    assert not other.kubeconfig.parent.exists()
    assert not is_listening(port)


def test_the_servers_end_when_their_owner_is_killed(tmp_path: Path, request: pytest.FixtureRequest) -> None:
    script = f"""
import pathlib, sys, tempfile
from tests.support import control_plane, programs
tempfile.tempdir, programs.DIRECTORY = {str(tmp_path)!r}, pathlib.Path({str(programs.DIRECTORY)!r})
with control_plane.ControlPlane() as plane:
    print(plane.kubeconfig, flush=True)
    sys.stdin.read()
"""
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=request.config.rootpath, stdin=pipe, stdout=pipe, text=True) as owner:
        assert owner.stdout
        port = port_of(Path(owner.stdout.readline().strip()))
        assert is_listening(port)
        owner.kill()

    deadline = time.monotonic() + 10
    while is_listening(port) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_listening(port)


def webhook_rejection(plane: ControlPlane, namespace: str, client: dict[str, Any]) -> str:
    """What the server says when a ConfigMap has to pass a webhook that is reached through `client`."""
    webhook = {
        "name": "hook.chartlint.test",
        "clientConfig": client,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    plane.request("POST", WEBHOOKS, {"metadata": {"name": namespace}, "webhooks": [webhook]})
    try:
        with pytest.raises(ApiError, match="failed calling webhook") as rejection:
            # The server takes a moment to learn of a new webhook.
            for _ in range(200):
                plane.request("POST", f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"generateName": "a"}})
                time.sleep(0.05)
    finally:
        plane.request("DELETE", f"{WEBHOOKS}/{namespace}")
    return str(rejection.value)


def port_of(kubeconfig: Path) -> int | None:
    server: str = json.loads(kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
    return urlsplit(server).port


def is_listening(port: int | None) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
