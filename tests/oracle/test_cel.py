"""Seeded random objects go to chartlint and to a real API server, under CRD rules and admission policies."""

import json
import random
import re

import pytest

from chartlint.checks.policy import admission_policy
from chartlint.checks.skew import custom_resource
from chartlint.kube import cel, transitions
from chartlint.model.rule import Problem
from chartlint.model.unknown import UNKNOWN
from tests.support import rbac
from tests.support.control_plane import ApiError
from tests.support.examples import SCALE, tally
from tests.support.rbac import cluster_of, release_of, thing, workload

ADMISSION = "admissionregistration.k8s.io/v1"
TEXT, NUMBER = {"type": "string", "maxLength": 40}, {"type": "integer"}
FIELDS = {
    "min": (NUMBER | {"default": 1}, [0, 1, 5]),
    "max": (NUMBER | {"default": 3}, [1, 4, 9]),
    "ratio": ({"type": "number"}, [1, 0.5, 2.5]),
    "host": (TEXT, ["10.0.0.1", "::1", "01.2.3.4", "example.com", "::ffff:1.2.3.4"]),
    "range": (TEXT, ["10.0.0.0/8", "10.0.0.1/8", "10.0.0.0/33", "10.0.0.0", "fd00::/64"]),
    "url": (TEXT, ["https://example.com/a", "http://example.com:8080", "/a", "example.com"]),
    "address": (TEXT | {"format": "ipv4"}, ["10.0.0.1"] * 12 + ["010.0.0.1", "::ffff:1.2.3.4", "::1", "1.2.3"]),
    "mode": (TEXT | {"not": {"enum": ["off"]}}, ["on"] * 9 + ["off"]),
    "version": (TEXT, ["1.2.3", "1.10.0", "1.10.0-rc.1", "1.10.0+a", "v2.0.0", "1.2", "01.2.3"]),
    "size": (TEXT, ["1Gi", "1024Mi", "2G", "500M"]),
    "namespace": (TEXT, ["shop", "kube-system"]),
    "max-age": (NUMBER, [1, 100]),
    "owner": (TEXT | {"nullable": True}, ["a", None]),
    "ports": ({"type": "array", "maxItems": 5, "items": NUMBER}, [[], [1, 2], [2, 1], [2, 2], [90, 20]]),
    "tags": (
        {"type": "array", "maxItems": 5, "items": TEXT, "x-kubernetes-list-type": "set"},
        [["a", "b"], ["b", "a"]],
    ),
    "env": ({"type": "object", "maxProperties": 5, "additionalProperties": TEXT}, [{"A": "1"}, {"a-b": ""}]),
}
RULES = [
    "self.min <= self.max",
    "!has(self.ratio) || self.ratio + 0.5 <= 2.0",
    "!has(self.host) || isIP(self.host)",
    "!has(self.range) || isCIDR(self.range)",
    "!has(self.url) || isURL(self.url)",
    "!has(self.size) || !quantity(self.size).isGreaterThan(quantity('1Gi'))",
    "!has(self.size) || quantity(self.size).add(quantity('1Gi')).compareTo(quantity('2Gi')) != 0",
    "!has(self.__namespace__) || !self.__namespace__.startsWith('kube-')",
    "self.?max__dash__age.orValue(0) < 50",
    "has(self.owner) == has(self.url)",
    "!has(self.ports) || (self.ports.isSorted() && self.ports.sum() < 100)",
    "!has(self.ports) || self.ports.all(port, self.ports.exists_one(other, other == port))",
    "!has(self.env) || self.env.all(name, name.matches('^[A-Z]+$') && self.env[name].size() > 0)",
    "!has(self.host) || !isIP(self.host) || (ip(self.host).family() == 4 && !ip(self.host).isLoopback())",
    "!has(self.range) || !isCIDR(self.range) || cidr(self.range).containsIP('10.1.2.3')",
    "!has(self.range) || !isCIDR(self.range) || cidr(self.range) == cidr(self.range).masked()",
    "!has(self.range) || !isCIDR(self.range) || cidr('10.0.0.0/7').containsCIDR(self.range)",
    "!has(self.url) || !isURL(self.url) || url(self.url).getScheme() == 'https' || url(self.url).getPort() == '8080'",
    "!has(self.url) || !isURL(self.url) || url(self.url).getHost() == 'example.com'",
    "!has(self.version) || (isSemver(self.version) && semver(self.version).isLessThan(semver('1.10.0')))",
    "!has(self.version) || self.version.findAll('[0-9]+').size() == 3 && self.version.find('[0-9]+') == '1'",
    "!has(self.ratio) || self.max__dash__age > 0",  # it fails if that field is missing
]
BY_SCHEMA = r"spec.address in body must be of type ipv4|must not validate the schema \(not\)"
TRANSITIONS = [
    "self.max >= oldSelf.max",
    "has(self.host) || !has(oldSelf.host)",
    "!has(self.tags) || !has(oldSelf.tags) || self.tags == oldSelf.tags",
]


def rejection(send):
    try:
        send()
    except ApiError as error:
        return json.loads(str(error).partition(": ")[2])["message"]
    return ""


def predicts(outcome, error):
    return re.search(".*".join(map(re.escape, outcome.split("…"))), error, re.S)


@pytest.fixture(scope="module")
def widgets(control_plane):
    """Gives a function that installs a CRD with the rules, and returns it with the path of its objects."""
    namespace, installed = control_plane.new_namespace(), []

    def install(rules, of_root=()):
        group = f"cel{len(installed)}.example.com"
        spec = {"type": "object", "properties": {name: schema for name, (schema, _) in FIELDS.items()}}
        spec["x-kubernetes-validations"] = [
            {"rule": rule, "message": f"rule {n} fails"} for n, rule in enumerate(rules)
        ]
        schema = {"type": "object", "properties": {"spec": spec}}
        schema["x-kubernetes-validations"] = [{"rule": rule, "message": "the root's rule fails"} for rule in of_root]
        version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
        names = {"kind": "Widget", "plural": "widgets"}
        crd = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}")
        installed.append(crd | {"spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}})
        control_plane.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", installed[-1])
        path = f"/apis/{group}/v1/namespaces/{namespace}/widgets"
        control_plane.wait_for("the CRD", lambda: control_plane.get(path))
        return installed[-1], path

    yield install
    rbac.remove(control_plane, installed)


def random_widget(rng, crd, name="a", share=0.25):
    spec = {field: rng.choice(values) for field, (_, values) in FIELDS.items() if rng.random() < share}
    return thing(f"{crd['spec']['group']}/v1", "Widget", name) | {"spec": spec}


def test_rules_of_a_crd(control_plane, widgets):
    rng, (crd, path), seen = random.Random(1), widgets(RULES), set()
    cluster = cluster_of([crd], helm="3.19")
    for widget in (random_widget(rng, crd) for _ in range(300 * SCALE)):
        error = rejection(lambda widget=widget: control_plane.request("POST", f"{path}?dryRun=All", widget))
        outcomes = {problem.outcome for problem in custom_resource.check.check(release_of(widget), cluster)}
        assert outcomes == set(re.findall(BY_SCHEMA, error) or re.findall(r"rule \d+ fails", error)), (widget, error)
        seen |= outcomes
        tally("rules of a CRD", error)
    assert len(seen) == len(RULES) + 2


def test_transition_rules(control_plane, widgets):
    rng, (crd, path), rejected = (
        random.Random(2),
        widgets(TRANSITIONS, ["self.spec.min != 0 || oldSelf.spec.min != 5"]),
        0,
    )
    for name in map(str, range(60 * SCALE)):
        old, new = (random_widget(rng, crd, name, share=0.6) for _ in range(2))
        for widget in (old, new):
            widget["spec"] |= {"address": "10.0.0.1", "mode": "on"}
        stored = control_plane.request("POST", path, old)
        update = stored | {"spec": new["spec"]}
        error = rejection(lambda: control_plane.request("PUT", f"{path}/{name}?dryRun=All", update))  # noqa: B023
        then, now, definition = release_of(old, new, crd).resources
        found = list(transitions.rejections(transitions.schema_in(definition, now), then, now, rbac.MINOR))
        assert bool(found) == bool(error) and all(entry.error in error for entry in found), (old, new, error)
        rejected += bool(error)
        tally("transition rules", error)
    assert 10 < rejected / SCALE < 55


# `POD` stands for the spec of the Pod. Each policy is tried on Deployments, and on the Pods that they get.
ON_PODS = [
    "!has(POD.hostNetwork)",
    "POD.?hostPID.orValue(false) == false",
    "variables.containers.all(c, !c.image.endsWith(':latest'))",
    "variables.containers.all(c, has(c.resources.limits) && 'memory' in c.resources.limits)",
    "variables.containers.all(c, quantity(c.resources.?limits.?cpu.orValue('0')).isLessThan(quantity('2')))",
    "variables.containers.all(c, c.resources.limits.cpu in ['1', '500m'])",
    "variables.containers.all(c, c.resources.?requests.?memory.orValue('') == '1Gi')",
    "variables.containers.all(c, !has(c.ports))",
    "has(object.metadata.labels) && 'team' in object.metadata.labels",
    "object.metadata.labels.team == params.data.team",
    "!has(POD.securityContext.runAsUser) || POD.securityContext.runAsUser != 0",
    "!has(POD.volumes) || POD.volumes.all(v, !has(v.hostPath))",
]
ON_DEPLOYMENTS = [
    "object.metadata.name.size() <= int(params.data.longest)",
    "namespaceObject.metadata.labels.tier != 'free' || request.name != 'website'",
]
# These read what the server or a deployer may add, so chartlint has a result only where the object decides it.
UNDECIDED = [
    ("deployments", "object.spec.replicas >= 2"),
    ("deployments", "variables.containers.all(c, has(c.imagePullPolicy))"),
    ("deployments", "has(object.metadata.labels) && size(object.metadata.labels) > 0"),
    ("pods", "has(POD.volumes) && variables.containers.all(c, has(c.volumeMounts))"),
    ("pods", "size(object.metadata.labels) > 1 && object.metadata.name != ''"),
]
POLICIES = [
    *((plural, expression) for plural in ("deployments", "pods") for expression in ON_PODS),
    *(("deployments", expression) for expression in ON_DEPLOYMENTS),
    *UNDECIDED,
]


def random_deployment(rng):
    amounts = {"memory": rng.choice(["1Gi", "1024Mi", "1G"]), "cpu": rng.choice([1, "1000m", "2", 0.5, "500m"])}
    resources = rng.choice([{}, {"limits": {}}, {"limits": amounts}, {"limits": amounts, "requests": amounts}])
    ports = rng.choice([[], [{"containerPort": 80}]])
    body = workload("Deployment", rng.choice(["web", "website"]), image=rng.choice(["a:1", "a:latest"]))
    pod = body["spec"]["template"]["spec"]
    pod["containers"][0] |= {"resources": resources, "ports": ports}
    pod |= {key: rng.random() < 0.5 for key in ("hostNetwork", "hostPID") if rng.random() < 0.7}
    pod |= rng.choice([{}, {"securityContext": {"runAsUser": rng.choice([0, 1])}}])
    pod |= rng.choice(
        [{}, {"volumes": [{"name": "data", **rng.choice([{"emptyDir": {}}, {"hostPath": {"path": "/"}}])}]}]
    )
    body["spec"] |= rng.choice([{}, {"replicas": 1}, {"replicas": 2}])
    labels = rng.choice([{}, {"team": "a"}, {"team": "b"}, {"team": "b", "exempt": "true"}])
    body["metadata"]["labels"] = labels
    body["spec"]["template"]["metadata"] = {"labels": body["spec"]["selector"]["matchLabels"] | labels}
    return body


def as_sent(deployment, plural):
    """With what Helm adds to the Deployment, or its controllers to a Pod."""
    if plural == "deployments":
        labels = deployment["metadata"].get("labels", {}) | {"app.kubernetes.io/managed-by": "Helm"}
        return deployment | {"metadata": deployment["metadata"] | {"labels": labels}}
    template = deployment["spec"]["template"]
    labels = template["metadata"]["labels"] | {"pod-template-hash": "abc"}
    metadata = {"generateName": f"{deployment['metadata']['name']}-", "labels": labels}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


@pytest.fixture(scope="module")
def policies(control_plane):
    """By resource and expression: a namespace, and all the objects that put it under that policy."""
    found = {}
    for plural, expression in POLICIES:
        name, pod = control_plane.new_namespace(), "object.spec" + ".template.spec" * (plural != "pods")
        namespace = control_plane.request(
            "PATCH", f"/api/v1/namespaces/{name}", {"metadata": {"labels": {"tier": "free"}}}
        )
        rule = {"apiGroups": ["", "apps"], "apiVersions": ["*"], "operations": ["*"], "resources": [plural]}
        probe = "variables.containers[0].image != 'probe'"
        policy = {
            "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
            "matchConstraints": {"resourceRules": [rule]},
            "variables": [{"name": "containers", "expression": f"{pod}.containers"}],
            "validations": [{"expression": probe}, {"expression": expression.replace("POD", pod)}],
        }
        match = {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            "objectSelector": {"matchExpressions": [{"key": "exempt", "operator": "DoesNotExist"}]},
        }
        parameters = {"name": "limits", "parameterNotFoundAction": "Deny"}
        binding = {"policyName": name, "validationActions": ["Deny"], "matchResources": match, "paramRef": parameters}
        objects = [
            thing("v1", "ConfigMap", "limits", name) | {"data": {"longest": "4", "team": "a"}},
            thing(ADMISSION, "ValidatingAdmissionPolicy", name) | {"spec": policy},
            thing(ADMISSION, "ValidatingAdmissionPolicyBinding", name) | {"spec": binding},
        ]
        for body in objects:
            control_plane.request("POST", rbac.path_of(control_plane, body).rpartition("/")[0], body)
        found[plural, expression] = name, [namespace, *objects]
    yield found
    rbac.remove(control_plane, [body for _, objects in found.values() for body in objects[2:]])


@pytest.mark.parametrize(("plural", "expression"), POLICIES)
def test_admission_policies(control_plane, policies, plural, expression):
    rng, (namespace, objects), denied = random.Random(expression), policies[plural, expression], 0

    def answer(body):
        path = f"/{'api' if plural == 'pods' else 'apis/apps'}/v1/namespaces/{namespace}/{plural}?dryRun=All"
        return rejection(lambda: control_plane.request("POST", path, as_sent(body, plural)))

    control_plane.wait_for("the policy", lambda: "!= 'probe'" in answer(workload("Deployment", "a", image="probe")))
    cluster, may_be_undecided = cluster_of(objects), (plural, expression) in UNDECIDED
    for body in (random_deployment(rng) for _ in range(20 * SCALE)):
        results, error = (
            list(admission_policy.check.check(release_of(body, namespace=namespace), cluster)),
            answer(body),
        )
        problems = [result for result in results if isinstance(result, Problem)]
        assert all(predicts(problem.outcome, error) for problem in problems), (body, error, problems)
        if results == problems:
            assert bool(problems) == bool(error), (body, error)
            tally("admission policies", error)
        else:
            assert may_be_undecided, body
            tally("admission policies, said to be not checked", error)
        denied += bool(problems)
    assert denied or may_be_undecided


@pytest.mark.parametrize(
    ("expression", "value", "result"),
    [
        ("self.a == 'x'", {"a": UNKNOWN}, None),
        ("self.b == 'x'", {"a": UNKNOWN, "b": "y"}, False),
        ("self.items.all(item, item.startsWith('x'))", {"items": [UNKNOWN]}, None),
        ("self.one != self.other", {"one": {"a": UNKNOWN}, "other": {"a": UNKNOWN}}, None),
        ("self == 'x'", UNKNOWN, None),
        ("self.absent == 1", {}, None),
        ("authorizer.allowed()", {}, None),
        ("self.all(a, self.all(b, a + b >= 0))", list(range(10_000)), None),
    ],
)
def test_only_a_certain_result_counts(expression, value, result):
    assert cel.evaluate(expression, {"self": value}) is result
