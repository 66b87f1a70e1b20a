"""Seeded random Pods go to chartlint and to a real API server, under random policies. Both must reject the same."""

import random
import re

import pytest

from chartlint.checks.policy import invalid_level, limit_range, pod_security, quota
from tests.support.control_plane import ApiError
from tests.support.examples import SCALE, tally
from tests.support.rbac import cluster_of, path_of, release_of, thing

LEVEL = "pod-security.kubernetes.io/enforce"
RULES = (pod_security.check, limit_range.check, quota.check)
HARDENED = {
    "allowPrivilegeEscalation": False,
    "runAsNonRoot": True,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
IN_ANY_CONTEXT = [
    *({"runAsNonRoot": value} for value in (None, True, False)),
    *({"runAsUser": user} for user in (0, 1000)),
    *({"seccompProfile": value} for value in (None, {"type": "Unconfined"}, {"type": "RuntimeDefault"})),
    *({"appArmorProfile": {"type": name}} for name in ("Unconfined", "RuntimeDefault")),
    *({"seLinuxOptions": {"type": name}} for name in ("spc_t", "container_t", "container_engine_t")),
    *({"seLinuxOptions": {key: "s0"}} for key in ("user", "role", "level")),
]
IN_CONTAINER_CONTEXT = [
    {"privileged": True, "allowPrivilegeEscalation": True},
    {"privileged": False},
    {"allowPrivilegeEscalation": None},
    {"procMount": "Default"},
    {"capabilities": {"drop": ["all"]}},
    *({"capabilities": {"drop": ["ALL"], "add": [name]}} for name in ("NET_BIND_SERVICE", "CHOWN", "NET_ADMIN")),
]
IN_CONTAINER = [
    *({"ports": [{"containerPort": 80, "hostPort": port}]} for port in (0, 80)),
    *({"readinessProbe": {"tcpSocket": {"port": 80, "host": host}}} for host in ("", "example.com")),
    {"lifecycle": {"preStop": {"httpGet": {"port": 80, "host": "example.com"}}}},
]
SYSCTLS = ("net.ipv4.tcp_syncookies", "net.ipv4.tcp_rmem", "net.ipv4.tcp_fin_timeout", "net.core.somaxconn")
VOLUMES = ({"hostPath": {"path": "/"}}, {"emptyDir": {}}, {"nfs": {"server": "nas", "path": "/"}}, {})
IN_POD = [
    *({key: True} for key in ("hostNetwork", "hostPID", "hostIPC")),
    {"hostUsers": False},
    *({"volumes": [{"name": "data", **source}]} for source in VOLUMES),
    *({"securityContext": {"sysctls": [{"name": name, "value": "1"}]}} for name in SYSCTLS),
    *({"securityContext": context} for context in IN_ANY_CONTEXT),
]
AMOUNTS = {"cpu": ["100m", "500m", 1, "2"], "memory": ["64Mi", "0.25Gi", "1Gi", "2G"]}


def pod_of(spec):
    return thing("v1", "Pod", "web") | {"spec": spec}


def container(name, **fields):
    return {"name": name, "image": "web", **fields}


def secured_pod(rng):
    def changed(body, changes):
        return body | rng.choice(changes) if rng.random() < 0.3 else body

    def secured(name):
        return container(name, securityContext=changed(HARDENED, IN_ANY_CONTEXT + IN_CONTAINER_CONTEXT * 2))

    spec = {"containers": [changed(secured("web"), IN_CONTAINER)], "initContainers": [secured("init")]}
    return pod_of(changed(changed(spec, IN_POD), IN_POD))


def ordered_amounts(rng, keys, share):
    """For each resource, amounts that do not decrease from the first key to the last."""
    chosen = {}
    for name, amounts in AMOUNTS.items():
        for key, index in zip(keys, sorted(rng.randrange(len(amounts)) for _ in keys), strict=True):
            if rng.random() < share:
                chosen.setdefault(key, {})[name] = amounts[index]
    return chosen


def sized_pod(rng):
    def sized(name, **fields):
        return container(name, resources=ordered_amounts(rng, ("requests", "limits"), 0.7), **fields)

    init = [sized("sidecar", restartPolicy="Always"), sized("init")]
    spec = {"containers": [sized("web"), sized("log")][: rng.randint(1, 2)], "initContainers": init}
    spec["initContainers"] = rng.sample(init, rng.randint(0, 2))
    return pod_of(spec | rng.choice([{}, {"activeDeadlineSeconds": 60}]))


def random_policies(rng, namespace):
    limit = {"type": "Container", **ordered_amounts(rng, ("min", "defaultRequest", "default", "max"), 0.25)}
    if not limit.get("max") and rng.random() < 0.2:
        limit["maxLimitRequestRatio"] = {"cpu": 4}
    of_pod = {"type": "Pod", **ordered_amounts(rng, ("min", "max"), 0.3)}
    if not of_pod.get("max") and rng.random() < 0.2:
        of_pod["maxLimitRequestRatio"] = {"memory": 4}
    limits = [limit, of_pod] if rng.random() < 0.3 else [limit]
    keys = rng.sample([f"{side}{name}" for side in ("", "requests.", "limits.") for name in AMOUNTS], rng.randint(0, 2))
    hard = {key: rng.choice(["2", "4"] if "cpu" in key else ["2Gi", "4Gi"]) for key in keys} | {"pods": "5"}
    scopes = rng.choice([[], [], ["Terminating"], ["NotTerminating"], ["NotBestEffort"]])
    return [
        thing("v1", "LimitRange", "limits", namespace) | {"spec": {"limits": limits}},
        thing("v1", "ResourceQuota", "compute", namespace) | {"spec": {"hard": hard, "scopes": scopes}},
    ]


def answer(plane, namespace, pod):
    try:
        plane.request("POST", f"{path_of(plane, pod, namespace).rpartition('/')[0]}?dryRun=All", pod)
    except ApiError as error:
        return str(error).replace('\\"', '"')
    return ""


def predicts(problem, rejection):
    return re.search(".*".join(map(re.escape, problem.outcome.split("…"))), rejection)


def compare(subject, plane, namespace, policies, pods):
    """Gives the number of Pods that both reject."""
    cluster, rejected = cluster_of(policies), 0
    for pod in pods:
        rejection = answer(plane, namespace, pod)
        release = release_of(pod, namespace=namespace)
        problems = [problem for rule in RULES for problem in rule.check(release, cluster)]
        if "is invalid" in rejection and "less than or equal" not in rejection:
            continue  # two of the random fields conflict
        assert all(problem.is_certain for problem in problems) or pod["kind"] != "Pod"
        assert bool(problems) == bool(rejection), (pod, policies, rejection, problems)
        assert not problems or any(predicts(problem, rejection) for problem in problems), (rejection, problems)
        rejected += bool(rejection)
        tally(subject, rejection)
    return rejected


@pytest.mark.parametrize("level", ["baseline", "restricted"])
@pytest.mark.parametrize("version", ["latest", "v1.21", "v1.28", "v1.99"])
def test_pod_security(control_plane, level, version):
    rng, name = random.Random(level + version), control_plane.new_namespace()
    labels = {LEVEL: level, f"{LEVEL}-version": version}
    namespace = control_plane.request("PATCH", f"/api/v1/namespaces/{name}", {"metadata": {"labels": labels}})
    forbidden = pod_of({"hostPID": True, "containers": [container("web")]})
    control_plane.wait_for("the label", lambda: answer(control_plane, name, forbidden))

    pods = [secured_pod(rng) for _ in range(80 * SCALE)]
    assert 10 < compare("Pod Security", control_plane, name, [namespace], pods) / SCALE < 70


def test_quotas_and_limit_ranges(control_plane):
    rng, set_ups = random.Random(1), {}
    for _ in range(25 * SCALE):
        name = control_plane.new_namespace()
        limits, compute = set_ups[name] = random_policies(rng, name)
        control_plane.request("POST", f"/api/v1/namespaces/{name}/limitranges", limits)
        control_plane.request("POST", f"/api/v1/namespaces/{name}/resourcequotas", compute)
        set_status(control_plane, name, compute)
    # The admission plugin watches all quotas in order, so once it knows the last one it knows the rest.
    last = control_plane.new_namespace()
    marker = thing("v1", "ResourceQuota", "compute") | {"spec": {"hard": {"pods": "0"}}}
    control_plane.request("POST", f"/api/v1/namespaces/{last}/resourcequotas", marker)
    set_status(control_plane, last, marker)
    control_plane.wait_for("the quotas", lambda: "exceeded" in answer(control_plane, last, sized_pod(random.Random(0))))

    counts = [
        compare("quotas and LimitRanges", control_plane, name, policies, [sized_pod(rng) for _ in range(16)])
        for name, policies in set_ups.items()
    ]

    assert 100 < sum(counts) / SCALE < 350


def test_objects_under_quotas_and_limit_ranges(control_plane):
    rng, name = random.Random(3), control_plane.new_namespace()
    limit = {"type": "PersistentVolumeClaim", "min": {"storage": "1Gi"}, "max": {"storage": "20Gi"}}
    hard = {"requests.storage": "10Gi", "fast.storageclass.storage.k8s.io/requests.storage": "2Gi"}
    hard |= {"services.nodeports": "1", "services.loadbalancers": "0"}
    policies = [
        thing("v1", "LimitRange", "limits", name) | {"spec": {"limits": [limit]}},
        thing("v1", "ResourceQuota", "compute", name) | {"spec": {"hard": hard}},
    ]
    for body in policies:
        control_plane.request("POST", path_of(control_plane, body).rpartition("/")[0], body)
    set_status(control_plane, name, policies[1])
    control_plane.wait_for("the quota", lambda: answer(control_plane, name, service_of("LoadBalancer", 1)))
    sizes, classes = ("500Mi", "1Gi", "2Gi", "3G", "10Gi", "11Gi", "1Ti"), ("fast", "slow")
    claims = [claim_of(rng.choice(sizes), rng.choice(classes)) for _ in range(20)]
    services = [service_of(kind, ports) for kind in ("ClusterIP", "NodePort", "LoadBalancer") for ports in (1, 2)]

    assert 8 < compare("quotas and LimitRanges", control_plane, name, policies, [*claims, *services]) < 22


def claim_of(size, storage_class):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return thing("v1", "PersistentVolumeClaim", "data") | {"spec": spec | {"storageClassName": storage_class}}


def service_of(kind, count):
    ports = [{"name": f"port-{index}", "port": 80 + index} for index in range(count)]
    return thing("v1", "Service", "web") | {"spec": {"type": kind, "ports": ports}}


def set_status(plane, namespace, resource_quota):
    """As the quota controller would, in an empty namespace."""
    hard = resource_quota["spec"]["hard"]
    status = {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}}
    plane.request("PATCH", f"/api/v1/namespaces/{namespace}/resourcequotas/compute/status", status)


@pytest.mark.parametrize("suffix", ["enforce", "audit", "warn-version", "enforce-version", "other"])
@pytest.mark.parametrize("value", ["restricted", "Baseline", "", "latest", "v1.30", "v1.030", "1.30"])
def test_labels_of_a_namespace(control_plane, suffix, value):
    namespace = thing("v1", "Namespace", "labelled")
    namespace["metadata"]["labels"] = {f"pod-security.kubernetes.io/{suffix}": value}
    problems = list(invalid_level.check.check(release_of(namespace), cluster_of()))

    if not problems:
        control_plane.request("POST", "/api/v1/namespaces?dryRun=All", namespace)
        return
    with pytest.raises(ApiError) as error:
        control_plane.request("POST", "/api/v1/namespaces?dryRun=All", namespace)
    assert predicts(problems[0], str(error.value).replace('\\"', '"'))
