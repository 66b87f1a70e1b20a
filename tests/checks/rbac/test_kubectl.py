"""What the kubectl commands of a container ask for, and when that is a finding."""

import pytest

from chartlint.analysis.rbac.kubectl import commands_in
from chartlint.checks.rbac import kubectl
from chartlint.kube.workloads import workloads_of
from chartlint.model.unknown import UNKNOWN
from tests.support.rbac import Body, account, binding, cluster_of, release_of, role, rule, thing, verdicts, workload

APP = thing("v1", "ServiceAccount", "app")
BOUND = binding("app", "shop", "Role/app", account("", "app"))
MANIFEST = "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: a\n  namespace: far\n"
APPLY = "kubectl create secret generic a --dry-run=client -o yaml | kubectl apply -f -"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("kubectl get po", ["list pods shop"]),
        ("kubectl -n far get cm/a -o name > /tmp/a 2>&1", ["get configmaps far a"]),
        ("kubectl get pods,nodes -A", ["list pods", "list nodes"]),
        ("kubectl delete job -l app=web --wait", ["list jobs shop", "delete jobs shop ?"]),
        ("set -e\n# kubectl get secrets; it's off\nkubectl delete \\\n  ns old", ["delete namespaces old old"]),
        ('if kubectl get secret "$NAME"; then exit; fi', ["get secrets shop ?"]),
        ("A=$(kubectl get svc web -o jsonpath='{.spec.clusterIP}')", ["get services shop web"]),
        ("kubectl scale sts db --replicas 0", ["get statefulsets shop db", "patch statefulsets/scale shop db"]),
        ("kubectl label node a tier=x old-", ["get nodes a", "patch nodes a"]),
        ("kubectl create secret generic a --from-literal b=c", ["create secrets shop"]),
        (
            "kubectl create cm a --dry-run=client -o yaml | kubectl apply -f -",
            ["get configmaps shop ?", "create configmaps shop"],
        ),
        (
            f"cat <<'END' | kubectl apply --server-side -f -\n{MANIFEST}END\nkubectl get po",
            ["patch jobs far a", "list pods shop"],
        ),
        (f"kubectl create -f - <<-END\n{MANIFEST}END", ["create jobs far"]),
        ("kubectl apply -f /etc/a.yaml; cat /etc/a.yaml | kubectl apply -f -", []),
        ("kubectl get pods > /tmp/pods 2> /dev/null", ["list pods shop"]),
        ("mapfile -t PODS < <(kubectl get pods)", ["list pods shop"]),
        ("kubectl get pods --chunk-size 10", ["list pods shop"]),
        ('A="x$(kubectl get secret a -o "name")"; B=`kubectl get cm`', ["get secrets shop a", "list configmaps shop"]),
        ("kubectl get pods -l a=$(hostname) -n far", ["list pods far"]),
        ("echo a # don't\nkubectl get pods", ["list pods shop"]),
        ('export NS=far; kubectl -n "${NS}" get pods', ["list pods far"]),
        ("NS=a; if true; then NS=b; fi; kubectl -n $NS get pods", ["list pods ?"]),
        ("NS=a; for NS in b c; do kubectl -n $NS get pods; done", ["list pods ?"]),
        ("kubectl -n $(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace) get pods", ["list pods shop"]),
        (
            "timeout 60 kubectl get pods -o name |\n xargs -r kubectl delete pod",
            ["list pods shop", "delete pods shop ?"],
        ),
        ("kubectl delete pod a >/dev/null 2>&1 || true", []),
        ("kubectl get pods | grep a || echo none", []),
        ("kubectl get pods || { echo failed; exit 1; }", ["list pods shop"]),
        ("aws eks update-kubeconfig --name far; kubectl get pods", []),
        ("$(" * 500 + "kubectl get pods", []),
        ("kubectl delete pod a || true", []),
        ("cat <<EOF\nkubectl get pods\nEOF", []),
        ("echo 'run kubectl get pods'; kubectl get dashboards; kubectl get $KIND", []),
        ("kubectl --kubeconfig /etc/far get pods", []),
        ("kubectl get 'pods", []),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_the_requests_of_a_script(script: str, expected: list[str]) -> None:
    (job,) = workloads_of(release_of(workload("Job", "tidy", command=["/bin/sh", "-ec", script])))
    requests = [request for command in commands_in(next(job.containers()), "shop", 34) for request in command.requests]

    parts = ((request.verb, request.resource, request.namespace, request.name) for request in requests)
    assert [" ".join(filter(None, words)).replace(UNKNOWN, "?") for words in parts] == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"value": "far"}, "far"),
        ({"valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}, "shop"),
        ({"valueFrom": {"configMapKeyRef": {"name": "a", "key": "b"}}}, UNKNOWN),
    ],
)
@pytest.mark.parametrize(
    "command", [["kubectl", "get", "pods", "-n", "$(NS)"], ["sh", "-c", "kubectl get pods -n $NS"]]
)
def test_a_namespace_from_the_environment(command: list[str], source: Body, expected: str) -> None:
    (job,) = workloads_of(release_of(workload("Job", "tidy", command=command, env=[{"name": "NS"} | source])))
    (found,) = commands_in(next(job.containers()), "shop", 34)

    assert [request.namespace for request in found.requests] == [expected]


@pytest.mark.parametrize(
    ("script", "verbs", "lack"),
    [
        ("kubectl get secrets $SELECTOR", "list", ""),
        ("kubectl get secrets $NAME", "get", ""),
        ('kubectl get secrets "$NAME"', "list", "get secrets in namespace shop"),
        ("kubectl -n $NS get secrets", "list", ""),
        ("kubectl -n $NS get secrets", "get", "list secrets in any namespace"),
        (APPLY, "get create", ""),
        (APPLY, "get patch", ""),
        (APPLY, "create patch", "get secrets in namespace shop"),
    ],
)
def test_a_command_fails_only_if_each_reading_does(script: str, verbs: str, lack: str) -> None:
    job = workload("Job", "tidy", account="app", command=["sh", "-c", script])
    release = release_of(job, APP, BOUND, role("app", "shop", rule("core", "secrets", verbs)))

    found = verdicts(kubectl.check, release, cluster_of())
    assert [verdict.partition("no permission to ")[2] for verdict in found] == ([lack] if lack else [])


def test_an_account_with_no_binding_is_reported_once_if_the_chart_should_bind_it() -> None:
    def found(name: str, *more: Body, **values: Body) -> list[str]:
        job = workload("Job", "tidy", account=name, command=["sh", "-c", "kubectl get pods; kubectl get secrets"])
        return verdicts(kubectl.check, release_of(job, *more, values=values), cluster_of())

    assert found("") == [
        "warning: Job tidy runs `kubectl get` as ServiceAccount shop/default, "
        "which has no permission to list pods (unless the account is bound elsewhere)"
    ]
    assert len(found("app", APP)) == 1
    assert found("app", APP, rbac={"create": False}) == found("other", APP) == []
